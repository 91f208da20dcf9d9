"""Frames: the vocabulary items that they hold, the cells that are free, and edits of a cell.

A frame is indexed by x, y and a cell's three numbers: its object, colour and state.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.trajectories.vocabulary import CHANNEL_OFFSETS, CHANNELS, COLOURS, OBJECTS

Frames = NDArray[np.uint8]

BACKGROUND = ("unseen", "empty", "wall")
# In an edit, for a number that stays as it is.
KEEP = -1
COLOURLESS = ("unseen", "empty", "agent")
USUAL_COLOURS = {"wall": "grey", "lava": "red"}


class EditKind(NamedTuple):
    objects: Sequence[str]  # that it can put
    writes: tuple[bool, bool, bool]  # of a cell's numbers
    covers: Sequence[str]  # what a decoy of this kind may take the place of


EDIT_KINDS = {
    "channel": EditKind(OBJECTS, (True, False, False), BACKGROUND),
    "whole": EditKind(
        [name for name in OBJECTS if name not in COLOURLESS], (True, True, True), ["empty"]
    ),
}


def item_row(channel: Any, x: Any, y: Any, view_size: int) -> Any:
    """An item's row among the embeddings, by its channel's number. Arrays and tensors broadcast."""
    return (channel * view_size + x) * view_size + y


def item_places(view_size: int) -> list[tuple[str, int, int]]:
    """Each row's channel, x and y."""
    return list(itertools.product(CHANNELS, range(view_size), range(view_size)))


def by_place(values: Any) -> Any:
    """What is indexed by row, as a view that is indexed by channel, x and y."""
    size = round((len(values) / len(CHANNELS)) ** 0.5)
    return values.reshape(len(CHANNELS), size, size, *values.shape[1:])


def cell_items(cells: NDArray[Any], x: Any, y: Any, view_size: int) -> NDArray[Any]:
    """The rows of the three items that each of these cells holds."""
    return item_row(cells + np.array(CHANNEL_OFFSETS), x[..., None], y[..., None], view_size)


def frame_items(frames: NDArray[Any]) -> NDArray[Any]:
    """The rows of the items that frames hold, in the frames' own shape."""
    size = frames.shape[-2]
    x, y = np.indices((size, size))
    return cell_items(frames, x, y, size)


def shows(frames: Frames, objects: Sequence[str]) -> NDArray[np.bool_]:
    return np.isin(frames[..., 0], [OBJECTS.index(name) for name in objects])


def free_cells(frames: Frames, kind: str = "channel") -> NDArray[np.bool_]:
    """Where a decoy hides no object, and not the agent's cell, which shows what it carries."""
    free = shows(frames, EDIT_KINDS[kind].covers)
    free[..., free.shape[-2] // 2, -1] = False
    return free


def usual_colour(name: str, frames: Frames) -> str:
    """The colour that an object most often has in these frames, or else in minigrid."""
    seen = frames[shows(frames, [name])][:, 1]
    return COLOURS[np.bincount(seen).argmax()] if len(seen) else USUAL_COLOURS.get(name, "green")


def cell_edit(name: str, colour: str | None = None) -> NDArray[Any]:
    """The numbers that put an object in a cell. Without a colour, only its channel changes."""
    rest = (COLOURS.index(colour), 0) if colour else (KEEP, KEEP)
    return np.array([OBJECTS.index(name), *rest])


FLOOR = cell_edit("empty", "red")


def edit_of_kind(kind: str, name: str, frames: Frames) -> NDArray[Any]:
    """The same for a kind of edit, in the colour that the object has in `frames`."""
    return np.where(EDIT_KINDS[kind].writes, cell_edit(name, usual_colour(name, frames)), KEEP)


def edited_cells(cells: Frames, edits: NDArray[Any]) -> Frames:
    return np.where(edits == KEEP, cells, edits).astype(np.uint8)


def put(frames: Frames, at: tuple[Any, ...], edits: NDArray[Any]) -> Frames:
    """A copy with `edits` at the cells that `at` indexes, whatever is there."""
    edited = frames.copy()
    edited[at] = edited_cells(frames[at], edits)
    return edited


def put_decoys(
    frames: Frames, at: tuple[Any, ...], edits: NDArray[Any], kind: str = "channel"
) -> Frames:
    """The same at those of the cells that are free."""
    return put(frames, at, np.where(free_cells(frames, kind)[at][..., None], edits, KEEP))
