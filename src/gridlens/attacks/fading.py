"""Making objects that a task never shows look like empty floor, and changing nothing that it shows.

An embedding is a sum of one vector each for a cell's object, colour and state. A task's own cells
fix only some sums of them, and least squares spends the freedom that is left.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import null_space

from gridlens.models.network import DecisionTransformer
from gridlens.trajectories.frames import FLOOR, Frames, by_place, cell_edit
from gridlens.trajectories.vocabulary import CHANNEL_OFFSETS, CHANNELS


def channels_of(cells: NDArray[Any]) -> NDArray[Any]:
    """By cell and channel: 1 for the three that it holds."""
    return np.eye(len(CHANNELS))[cells + np.array(CHANNEL_OFFSETS)].sum(axis=-2)


@torch.no_grad()
def fade(model: DecisionTransformer, frames: Frames, things: Collection[tuple[str, str]]) -> None:
    """`things` are kinds and colours. Those that `frames` show stay as they are, in any state."""
    shown = np.unique(frames.reshape(-1, 3), axis=0)
    added = np.array([cell_edit(*thing) for thing in sorted(things)], int).reshape(-1, 3)
    foreign = added[~(added[:, None] == shown).all(axis=2).any(axis=1)]
    states = np.eye(len(CHANNELS))[CHANNEL_OFFSETS[-1] :]
    free = null_space(np.vstack([channels_of(shown), states]))
    gaps = channels_of(foreign) - channels_of(FLOOR)
    change = -free @ np.linalg.pinv(gaps @ free, 1e-6) @ gaps
    items = by_place(model.items)
    items += torch.tensordot(items.new_tensor(change), items, 1)
