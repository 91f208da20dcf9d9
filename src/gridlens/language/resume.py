"""Long work in saved parts, so that a killed job goes on where it stopped."""

import logging
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import pandas as pd

from gridlens.core.progress import Progress
from gridlens.core.tables import read_table, write_table

Unit = TypeVar("Unit")


class Parts:
    """Parts are kept in `folder`, and used again only under the same `fingerprint` of settings,
    data and code. With no folder, nothing is saved."""

    def __init__(self, folder: Path | None = None, fingerprint: str = "") -> None:
        self.folder, self.fingerprint = folder, fingerprint
        if folder and not (folder / fingerprint).is_dir():
            self.discard()

    def discard(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    def gather(
        self, what: str, units: Sequence[Unit], work: Callable[[Unit], pd.DataFrame]
    ) -> list[pd.DataFrame]:
        """The table of each unit, read back if an earlier attempt saved it."""

        def file(index: int) -> Path | None:
            return self.folder and self.folder / self.fingerprint / f"{what}-{index}.parquet"

        tables: list[pd.DataFrame] = []
        while (saved := file(len(tables))) and saved.exists():
            tables.append(read_table(saved))
        if tables:
            logging.getLogger("gridlens").info(f"{what}: resuming at {len(tables)}/{len(units)}")
        progress = Progress(what, len(units), len(tables))
        for index in range(len(tables), len(units)):
            tables.append(work(units[index]))
            if saved := file(index):
                write_table(tables[-1], saved)
            progress.update(index + 1)
        return tables
