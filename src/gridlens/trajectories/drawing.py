"""MiniGrid frames and worlds as vector drawings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from gridlens.core.style import BLUE, GREEN, GREY, PURPLE, RED, YELLOW
from gridlens.trajectories.vocabulary import OBJECTS

GROUNDS = {
    "unseen": "#d5d8dc",
    "wall": "#5d6670",
    "goal": "#9fdcc4",
    "lava": "#f3a46b",
    "floor": "#dbe9f6",
}
GROUND_COLOURS = np.array([to_rgb(GROUNDS.get(name, "white")) for name in OBJECTS])
PAINTS = (RED, GREEN, BLUE, PURPLE, YELLOW, GREY)  # in minigrid's order


def polygon(*corners: tuple[float, float]) -> Path:
    return Path([*corners, corners[0]], closed=True)


def rectangle(left: float, top: float, right: float, bottom: float) -> Path:
    return polygon((left, top), (right, top), (right, bottom), (left, bottom))


def hollow(outline: Path, scale: float, centre: tuple[float, float] = (0, 0)) -> Path:
    # Mirroring reverses the inner outline, which makes it a hole.
    inner = outline.transformed(Affine2D().scale(-scale, scale))
    return Path.make_compound_path(outline, inner).transformed(Affine2D().translate(*centre))


# Within a cell that spans -0.5 to 0.5, with y pointing down.
SHAPES = {
    "ball": Path.circle(radius=0.33),
    "key": Path.make_compound_path(
        hollow(Path.circle(radius=0.21), 0.42, (0, -0.21)),
        rectangle(-0.06, -0.03, 0.06, 0.42),
        rectangle(0.06, 0.14, 0.23, 0.23),
        rectangle(0.06, 0.33, 0.23, 0.42),
    ),
    "box": hollow(rectangle(-0.33, -0.33, 0.33, 0.33), 0.65),
    "door": hollow(rectangle(-0.48, -0.48, 0.48, 0.48), 0.8),
    "agent": polygon((0.36, 0), (-0.3, 0.3), (-0.3, -0.3)),
}
DOOR_LEAF = rectangle(-0.3, -0.3, 0.3, 0.3)
FACING_UP = 3


def place(axes: Axes, shape: Path, x: int, y: int, colour: str, turns: int = 0) -> None:
    moved = shape.transformed(Affine2D().rotate_deg(90 * turns).translate(x, y))
    axes.add_artist(PathPatch(moved, facecolor=colour, linewidth=0, zorder=3, in_layout=False))


def draw_grid(
    axes: Axes,
    cells: NDArray[Any],
    pose: tuple[int, int, int] | None = None,
    added: Iterable[tuple[int, int]] = (),
    keep_colours: bool = False,
) -> None:
    """Draw minigrid's encoding of a world with the agent's `pose`, or without one of a view.

    Objects at the `added` cells are drawn in red, or else those cells are outlined in it.
    """
    width, height = cells.shape[:2]
    edges = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    axes.pcolormesh(*edges, GROUND_COLOURS[cells[..., 0].T], snap=False)
    lines = [[(x, -0.5), (x, height - 0.5)] for x in edges[0]]
    lines += [[(-0.5, y), (width - 0.5, y)] for y in edges[1]]
    axes.add_collection(LineCollection(lines, colors="#aab0b6", linewidths=0.4, clip_on=False))
    x, y, direction = pose or (width // 2, height - 1, FACING_UP)
    place(axes, SHAPES["agent"], x, y, "black", direction)
    changed = set(added)
    for x, y in np.ndindex(width, height):
        kind, paint, state = cells[x, y]
        if (x, y) in changed and (keep_colours or OBJECTS[kind] not in SHAPES):
            outline(axes, x, y, RED)
        if OBJECTS[kind] == "goal" and PAINTS[paint] != GREEN:
            place(axes, DOOR_LEAF, x, y, PAINTS[paint])
        if OBJECTS[kind] in SHAPES:
            colour = RED if (x, y) in changed and not keep_colours else PAINTS[paint]
            place(axes, SHAPES[OBJECTS[kind]], x, y, colour)
            if OBJECTS[kind] == "door" and state:
                place(axes, DOOR_LEAF, x, y, colour)
    axes.set(
        xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect="equal", xticks=[], yticks=[]
    )
    axes.spines[:].set_visible(False)


def number_cells(axes: Axes, size: int) -> None:
    axes.set(xticks=range(size), yticks=range(size))
    axes.tick_params(length=0, pad=2)


def outline(axes: Axes, x: int, y: int, colour: str, label: str | None = None) -> Rectangle:
    box = Rectangle(
        (x - 0.5, y - 0.5), 1, 1, fill=False, edgecolor=colour, linewidth=1.5, label=label
    )
    axes.add_artist(box).set(zorder=4, clip_on=False, in_layout=False)
    return box
