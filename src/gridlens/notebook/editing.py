"""Windows with a frame or their mission changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.models.network import DecisionTransformer
from gridlens.models.windows import PADDING, Windows, with_missions
from gridlens.notebook.loading import index_of
from gridlens.studies.settings import Cell
from gridlens.trajectories.frames import cell_edit
from gridlens.trajectories.frames import put as put_edits
from gridlens.trajectories.vocabulary import COLOURS, OBJECTS, STATES


def positions(windows: Windows, step: int) -> NDArray[Any]:
    """Where each window holds a step of its episode; negative steps count back from the last."""
    count = windows.frame.shape[1]
    wanted = windows.time == step if step >= 0 else np.arange(count) == count + step
    holds = wanted & (windows.frame != PADDING)
    if not holds.any(axis=1).all():
        raise GridlensError(f"window {holds.any(axis=1).argmin()} does not hold step {step}")
    return holds.argmax(axis=1)


def edit_frame(
    windows: Windows,
    step: int,
    cell: Cell,
    put: str,
    colour: str | None = None,
    state: str | None = None,
) -> Windows:
    """A copy with an object at a cell of the view. Without `colour`, only its channel changes.

    `state` is a door's: open, closed or locked.
    """
    at = positions(windows, step)
    frames = windows.observed(at)
    if not 0 <= min(cell) <= max(cell) < frames.shape[1]:
        raise GridlensError(f"{cell} is outside a view of size {frames.shape[1]}")
    index_of("object", put, OBJECTS)
    if colour:
        index_of("colour", colour, COLOURS)
    edit = cell_edit(put, colour)
    if state:
        edit[-1] = index_of("state", state, STATES)
    return windows.showing(at, put_edits(frames, (slice(None), *cell), edit))


def swap_mission(
    model: DecisionTransformer, windows: Windows, missions: str | Sequence[str]
) -> Windows:
    """A copy under other missions: one for all windows, or one for each."""
    return with_missions(model.card, windows, missions)
