"""The words from which decoys and random controls are drawn."""

from gridlens.core.errors import GridlensError
from gridlens.core.paths import locate

MAX_BYTES = 2**22


def read_pool(name: str) -> list[str]:
    """Words set apart by white space or commas; `#` starts a comment."""
    path = locate(name)
    if path.stat().st_size > MAX_BYTES:
        raise GridlensError(f"{name}: a pool of words may have up to {MAX_BYTES:,} bytes")
    try:
        lines = path.read_text("utf-8-sig").replace(",", " ").splitlines()
    except UnicodeError:
        raise GridlensError(f"{name}: is not UTF-8 text. Save it as UTF-8.") from None
    words = [word for line in lines for word in line.partition("#")[0].split()]
    if not words:
        raise GridlensError(f"{name}: has no words")
    return list(dict.fromkeys(words))
