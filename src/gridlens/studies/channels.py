"""A cue's values in frames, whether they are objects, colours or states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlens.studies.settings import part_of
from gridlens.trajectories.frames import COLOURLESS, KEEP, Frames, shows
from gridlens.trajectories.vocabulary import CHANNEL_OFFSETS, CHANNELS, OBJECTS


def channel_edit(*channels: str) -> NDArray[Any]:
    """The numbers that set these channels of a cell, and keep the rest."""
    numbers = np.full(len(CHANNEL_OFFSETS), KEEP)
    for name in channels:
        numbers[part_of(name)] = CHANNELS.index(name) - CHANNEL_OFFSETS[part_of(name)]
    return numbers


def has_channel(frames: Frames, name: str) -> NDArray[np.bool_]:
    """Where frames show it. minigrid gives what has no colour or state the first of each."""
    part = part_of(name)
    bearers = [OBJECTS, [each for each in OBJECTS if each not in COLOURLESS], ["door"]][part]
    return (frames[..., part] == channel_edit(name)[part]) & shows(frames, bearers)


def channels_of(cell: NDArray[Any]) -> list[str]:
    """The object, colour and, for a door, state that a cell's numbers stand for."""
    names = [CHANNELS[at] for at in cell + np.array(CHANNEL_OFFSETS)]
    return names if names[0] == "door" else names[:2]
