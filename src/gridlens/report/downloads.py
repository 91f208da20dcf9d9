"""The files that pages link to, under names that say whose they are."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from gridlens.report.contents import PAGES


def download(file: str) -> str:
    """For `models/m/figures/f.png`, `index_files/models/m/m.f.png`.

    A browser saves a file from disk under its own name, whatever a link's `download` asks for.
    """
    path = PurePosixPath(file)
    if path.parts[0] == PAGES:
        return file
    entry = path.parts[:-1][:2]
    return str(PurePosixPath(PAGES, *entry, ".".join([*entry[1:], path.name])))


def write_downloads(results: Path, files: Iterable[str]) -> None:
    """As hard links, which take no room, on a file system that has them."""
    for file in files:
        named = results / download(file)
        named.parent.mkdir(parents=True, exist_ok=True)
        named.unlink(missing_ok=True)
        try:
            os.link(results / file, named)
        except OSError:
            shutil.copyfile(results / file, named)
