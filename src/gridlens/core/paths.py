"""Where the workflow's own files lie, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
SHIPPED = "gridlens:"


def locate(name: str | Path) -> Path:
    """The file that a setting names: `gridlens:maps/x.txt` is one shipped in `config/`."""
    text = str(name)
    if text.startswith(SHIPPED):
        return ROOT / "config" / text.removeprefix(SHIPPED)
    return Path(text).expanduser()
