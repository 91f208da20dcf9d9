"""Files that are either whole or absent."""

import glob
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in final.parent.glob(f".partial-????????-{glob.escape(final.name)}"):
        abandoned.unlink(missing_ok=True)
    # Two writers never share a file. The suffix stays last, since libraries choose formats by it.
    partial = final.with_name(f".partial-{os.urandom(4).hex()}-{final.name}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def sha256(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
