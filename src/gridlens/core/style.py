"""One look for every figure. Importing this module applies it."""

from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from gridlens.core.files import atomic

matplotlib.style.use(Path(__file__).with_name("style.mplstyle"))

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = (f"C{index}" for index in range(7))
GREY = "#8a8a8a"
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"
FULL_WIDTH = 7.0  # inches: the text width of a two-column paper


def panels(
    rows: int = 1, columns: int = 1, *, width: float = FULL_WIDTH, height: float = 3.0, **grid: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them but with no global state."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **grid)


def save(figure: Figure, folder: str | Path, name: str) -> None:
    """Write NAME.png and NAME.pdf, the same bytes for the same figure."""
    with atomic(Path(folder, f"{name}.png")) as partial:
        figure.savefig(partial, pil_kwargs={"compress_level": 3})
    # The first save solved the layout, which is a third of the work.
    figure.set_layout_engine("none")
    with atomic(Path(folder, f"{name}.pdf")) as partial:
        figure.savefig(partial, metadata={"CreationDate": None})
