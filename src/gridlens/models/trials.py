"""A trial: a layout with changes to its world, its views, its mission or its return."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from minigrid.core.world_object import WorldObj
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.models.architecture import Card
from gridlens.models.windows import Windows, history_windows
from gridlens.trajectories.frames import Frames, cell_edit, put_decoys
from gridlens.trajectories.vocabulary import COLOURS, OBJECTS

# The outcome when a task's own code raises in an edited world, which it was not written for.
BROKEN = "error"


class Edit(NamedTuple):
    """An object at a cell of the world or, given a `step`, a decoy in that step's view."""

    x: int
    y: int
    object: str
    colour: str | None = None  # a decoy without one changes only the object channel
    step: int | None = None
    state: int = 0  # of a door

    @classmethod
    def in_world(cls, x: int, y: int, numbers: Sequence[int]) -> "Edit":
        """The edit that gives a cell these three numbers."""
        kind, colour, state = map(int, numbers)
        return cls(x, y, OBJECTS[kind], COLOURS[colour], state=state)


class Trial(NamedTuple):
    seed: int  # for `env.reset`
    edits: tuple[Edit, ...] = ()
    mission: str | None = None  # what the model reads, if not the task's own
    rtg: float | None = None
    opening: tuple[int, ...] = ()  # actions that are taken whatever the model chooses
    limit: int | None = None  # of steps

    @property
    def edits_world(self) -> bool:
        return any(edit.step is None for edit in self.edits)

    def with_edits(self, *more: Edit) -> "Trial":
        return self._replace(edits=(*self.edits, *more))


class Played(NamedTuple):
    trial: Trial
    mission: str
    actions: list[int]
    # Before each action.
    frames: list[Frames]
    returns: list[float]
    logits: NDArray[np.float32]
    outcome: str
    reward: float

    @property
    def won(self) -> bool:
        return self.outcome == "success"

    @property
    def replayed(self) -> Trial:
        """The trial that takes just these actions again."""
        return self.trial._replace(opening=tuple(self.actions), limit=len(self.actions))


def windows_of(card: Card, played: Played, steps: Sequence[int]) -> Windows:
    """What the model reads at these steps of an episode."""
    histories = [
        (played.frames[: step + 1], played.actions[:step], played.returns[: step + 1])
        for step in steps
    ]
    frames, actions, returns = zip(*histories, strict=True)
    return history_windows(card, frames, actions, returns, [played.mission] * len(steps), True)


def edit_world(env: MiniGridEnv, trial: Trial) -> list[tuple[int, int]]:
    """Make the trial's edits of the world, and give their cells."""
    in_world = [edit for edit in trial.edits if edit.step is None]
    for edit in in_world:
        kind, colour = OBJECTS.index(edit.object), COLOURS.index(edit.colour or "red")
        env.grid.set(edit.x, edit.y, WorldObj.decode(kind, colour, edit.state))
    return [(edit.x, edit.y) for edit in in_world]


def begin(env: MiniGridEnv, trial: Trial) -> Frames:
    """Reset, make the trial's edits of the world, and give the first view."""
    observation = env.reset(seed=trial.seed)[0]
    return (env.gen_obs() if edit_world(env, trial) else observation)["image"]


def shown(frame: Frames, trial: Trial, step: int) -> Frames:
    for edit in trial.edits:
        if edit.step == step:
            numbers = cell_edit(edit.object, edit.colour)
            numbers[2] = edit.state or numbers[2]
            frame = put_decoys(frame, (edit.x, edit.y), numbers)
    return frame
