"""One look for every figure. Importing this module applies it."""

from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from gridlens.core.files import atomic

matplotlib.style.use(Path(__file__).with_name("style.mplstyle"))

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = (f"C{index}" for index in range(7))
GREY = "#8a8a8a"
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"
LUMA = (0.299, 0.587, 0.114)  # how bright red, green and blue look
FULL_WIDTH = 7.0  # inches: the text width of a two-column paper


def panels(
    rows: int = 1, columns: int = 1, *, width: float = FULL_WIDTH, height: float = 3.0, **grid: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them but with no global state."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **grid)


def write_values(image: AxesImage, least: float = 0, size: float = 7) -> None:
    """Number the cells of a heat map, except those nearer to zero than `least`."""
    values = np.ma.filled(np.ma.asarray(image.get_array(), np.float64), np.nan)
    light = image.to_rgba(values)[..., :3] @ LUMA > 0.5
    for (row, column), value in np.ndenumerate(values):
        if abs(value) < least:
            continue
        text = "–" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")
        colour = "black" if light[row, column] or np.isnan(value) else "white"
        image.axes.text(
            column, row, text, ha="center", va="center", size=size, color=colour, in_layout=False
        )


def save(figure: Figure, folder: str | Path, name: str) -> None:
    """Write NAME.png and NAME.pdf, the same bytes for the same figure."""
    with atomic(Path(folder, f"{name}.png")) as partial:
        figure.savefig(partial, pil_kwargs={"compress_level": 3})
    # The first save solved the layout, which is a third of the work.
    figure.set_layout_engine("none")
    with atomic(Path(folder, f"{name}.pdf")) as partial:
        figure.savefig(partial, metadata={"CreationDate": None})
