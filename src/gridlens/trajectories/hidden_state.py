"""Signs that a table of states would not do what the task does."""

from collections import deque
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
from minigrid.core.world_object import Door, Wall, WorldObj
from minigrid.minigrid_env import MiniGridEnv

from gridlens.trajectories.tasks import CannotTeach

# What a state holds of every task, and what has no bearing on a step.
KNOWN = {
    *("grid", "agent_pos", "agent_dir", "carrying", "step_count"),
    *("spec", "actions", "action_space", "observation_space", "_np_random", "_np_random_seed"),
    *("render_mode", "render_size", "screen_size", "tile_size", "window", "clock", "gen_obs"),
}
CONSTANTS = {"width", "height", "size", "max_steps", "agent_view_size", "highlight", "agent_pov"}
PLAIN = (int, float, str, np.generic, type(None))
BY_IDENTITY, CONTAINERS = (WorldObj, MiniGridEnv, ModuleType), (dict, list, tuple, set, deque)
MAX_DEPTH = 5
STOCHASTIC = "is stochastic: its `step` draws random numbers"


class NoChance:
    """Stands in for a task's random generator once its layout is drawn."""

    asked = False  # kept, because a task may swallow the error

    def __getattr__(self, name: str) -> NoReturn:
        self.asked = True
        raise CannotTeach(STOCHASTIC)


def own_flags(env: MiniGridEnv) -> list[str]:
    """The attributes in which a task may keep simple state, such as a count of visits."""
    return [
        name
        for name, value in vars(env).items()
        if isinstance(value, PLAIN) and name not in KNOWN and name not in CONSTANTS
    ]


def frozen(value: Any, depth: int = MAX_DEPTH) -> Any:
    """A record of `value` that later changes to it leave alone."""
    if isinstance(value, PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if not depth or isinstance(value, BY_IDENTITY) or callable(value):
        return id(value)
    if isinstance(value, CONTAINERS):
        parts = list(value.items()) if isinstance(value, dict) else value
        return [frozen(part, depth - 1) for part in parts]
    return frozen(vars(value), depth) if hasattr(value, "__dict__") else id(value)


def untracked(env: MiniGridEnv, things: Iterable[WorldObj], flags: Sequence[str]) -> dict[str, Any]:
    """All that a state leaves out of the environment and its objects."""
    skipped = KNOWN.union(flags)
    found = {name: frozen(value) for name, value in vars(env).items() if name not in skipped}
    for thing in things:
        if type(thing) is not Wall:
            held = ("cur_pos", "is_open", "is_locked") if isinstance(thing, Door) else ("cur_pos",)
            for name in vars(thing).keys() - held:
                found.setdefault(f"{type(thing).__name__}.{name}", []).append(
                    frozen(getattr(thing, name))
                )
    return found
