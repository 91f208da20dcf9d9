"""Captions for `snakemake --report`, which takes each from a file of its own."""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

# Marks that reStructuredText or Jinja would act on.
MARKUP = re.compile(r"[^\w\s]|_")


@cache
def caption_file(text: str, store: Path) -> str:
    content = MARKUP.sub(r"\\\g<0>", " ".join(text.replace("`", "").split())).encode() + b"\n"
    file = store / f"{hashlib.sha256(content).hexdigest()[:16]}.rst"
    # Only `--report` reads the file, so a folder that cannot be written must not stop a run.
    with suppress(OSError):
        if not file.exists() or file.stat().st_size != len(content):
            store.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    return str(file)
