"""A cue's values in frames, whether they are objects, colours or states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlens.studies.settings import Study, part_of
from gridlens.trajectories.frames import COLOURLESS, KEEP, Frames, shows
from gridlens.trajectories.vocabulary import CHANNEL_OFFSETS, CHANNELS, COLOURS, OBJECTS, STATES


def channel_edit(*channels: str) -> NDArray[Any]:
    """The numbers that set these channels of a cell, and keep the rest."""
    numbers = np.full(len(CHANNEL_OFFSETS), KEEP)
    for name in channels:
        numbers[part_of(name)] = CHANNELS.index(name) - CHANNEL_OFFSETS[part_of(name)]
    return numbers


def decoy_edit(study: Study, name: str, on_object: bool = False) -> NDArray[Any]:
    """The numbers that put one of the study's decoys on a free cell, or on a real object."""
    if not study.carrier or (on_object and part_of(name)):
        return channel_edit(name)
    # What is left where an object was has no state, and floor has no colour.
    cleared = {"empty": [COLOURS[0], STATES[0]], "wall": [STATES[0]]}.get(name, [])
    return channel_edit(*study.carrier, *cleared, name)


def has_channel(frames: Frames, name: str) -> NDArray[np.bool_]:
    """Where frames show it. minigrid gives what has no colour or state the first of each."""
    part = part_of(name)
    bearers = [OBJECTS, [each for each in OBJECTS if each not in COLOURLESS], ["door"]][part]
    return (frames[..., part] == channel_edit(name)[part]) & shows(frames, bearers)


def channels_of(cell: NDArray[Any]) -> list[str]:
    """The object, colour and, for a door, state that a cell's numbers stand for."""
    names = [CHANNELS[at] for at in cell + np.array(CHANNEL_OFFSETS)]
    return names if names[0] == "door" else names[:2]
