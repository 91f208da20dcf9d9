"""The frames of a GIF, from a figure that changes step by step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from gridlens.core.fitting import freeze_layout


def moving_parts(figure: Figure) -> list[Artist]:
    parts = [
        part
        for axes in figure.axes
        for part in [*axes.collections, *axes.patches, *axes.lines, axes.title]
    ]
    return sorted(parts, key=Artist.get_zorder)


def film(
    figure: Figure, show: Callable[[int], Any] = lambda step: None, steps: int = 1
) -> list[Image.Image]:
    """`show` may change the panels' marks and titles. Axes and legends are drawn only once."""
    figure.set_dpi(100)
    canvas: Any = FigureCanvasAgg(figure)
    show(0)
    for part in moving_parts(figure):
        part.set_animated(True)
    canvas.draw()
    freeze_layout(figure)
    background, frames = canvas.copy_from_bbox(figure.bbox), []
    for step in range(steps):
        show(step)
        canvas.restore_region(background)
        for part in moving_parts(figure):
            figure.draw_artist(part)
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(image.quantize(64, Image.Quantize.FASTOCTREE))
    return frames
