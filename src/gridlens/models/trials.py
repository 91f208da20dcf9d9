"""A trial: a layout with changes to its world, its views, its mission or its return."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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


def windows_of(card: Card, moments: Iterable[tuple[Played, int]]) -> Windows:
    """What the model reads at each of these episodes' steps."""
    histories = [
        (each.frames[: step + 1], each.actions[:step], each.returns[: step + 1], each.mission)
        for each, step in moments
    ]
    frames, actions, returns, missions = zip(*histories, strict=True)
    return history_windows(card, frames, actions, returns, missions, mark_unknown=True)


def edit_world(env: MiniGridEnv, trial: Trial) -> None:
    for edit in trial.edits:
        if edit.step is None:
            kind, colour = OBJECTS.index(edit.object), COLOURS.index(edit.colour or "red")
            env.grid.set(edit.x, edit.y, WorldObj.decode(kind, colour, edit.state))


def begin(env: Any, trial: Trial) -> Frames:
    """Reset, make the trial's edits of the world, and give the first view.

    That view is the reset's own, since a task may alter it there, or draw random numbers for it.
    So the edits show while it is drawn, but the rest of the reset does not meet them.
    """
    if not trial.edits_world:
        return env.reset(seed=trial.seed)[0]["image"]
    draw = env.gen_obs

    def with_edits() -> Any:
        cells = list(env.grid.grid)
        # minigrid sets the count once the layout is made.
        if env.step_count == 0:
            edit_world(env, trial)
        observation = draw()
        env.grid.grid[:] = cells
        return observation

    env.gen_obs, env.step_count = with_edits, -1
    try:
        observation = env.reset(seed=trial.seed)[0]
    finally:
        env.gen_obs = draw
    edit_world(env, trial)
    return observation["image"]


def shown(frame: Frames, trial: Trial, step: int) -> Frames:
    for edit in trial.edits:
        if edit.step == step:
            numbers = cell_edit(edit.object, edit.colour)
            numbers[2] = edit.state or numbers[2]
            frame = put_decoys(frame, (edit.x, edit.y), numbers)
    return frame
