"""From a task's name to its environment."""

import difflib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.own_code import import_module
from gridlens.trajectories.memory import MEMORY_ID
from gridlens.trajectories.resets import reset_quickly
from gridlens.trajectories.settings import Task
from gridlens.trajectories.views import draw_quickly
from gridlens.trajectories.vocabulary import ACTIONS, CELL_PARTS

if TYPE_CHECKING:
    import pyarrow as pa


class CannotTeach(Exception):
    """Why a teacher cannot play. Its message completes the sentence "The task ..."."""


class NoRoute(CannotTeach):
    """No layout that a teacher was given has a route to a success."""


@contextmanager
def blamed_on(task: Task) -> Iterator[None]:
    """Report whatever a task's code raises as the user's to mend, with its line."""
    try:
        yield
    except (GridlensError, CannotTeach):
        raise
    except Exception as error:
        own = [
            f" ({Path(frame.filename).name}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if Path(frame.filename).stem == task.task.partition(":")[0].rpartition(".")[2]
        ]
        cause = "".join([f"{type(error).__name__}: {error}", *own[-1:]])
        raise GridlensError(f"cannot make the task {task.task!r}: {cause}") from None


def find_spec(name: str) -> EnvSpec:
    module_name, _, name = (MEMORY_ID if name == "memory" else name).rpartition(":")
    if module_name:
        if "/" in module_name or module_name.endswith(".py"):
            meant = module_name.removesuffix(".py").strip("./").replace("/", ".")
            raise GridlensError(f"task: name a module, not a file, as in {meant}:{name}")
        module = import_module(module_name)
        if hasattr(module, name):
            return EnvSpec(f"{name}-v0", f"{module_name}:{name}")
        if name not in gymnasium.registry:
            raise GridlensError(f"task: {module.__file__} neither defines nor registers {name!r}")
    if name not in gymnasium.registry:
        known = {each.lower(): each for each in ["memory", *gymnasium.registry]}
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {known[close[0]]!r}?" if close else "give an id or `module:Class`"
        raise GridlensError(f"unknown task {name!r}; {hint}")
    return gymnasium.spec(name)


def stock_env(task: Task) -> MiniGridEnv:
    """The environment just as gymnasium makes it."""
    with blamed_on(task):
        spec = replace(find_spec(task.task), disable_env_checker=True, order_enforce=False)
        options: dict[str, Any] = task.options
        env = gymnasium.make(spec, **options)
        if not isinstance(env.unwrapped, MiniGridEnv):
            raise GridlensError(f"the task {task.task!r} is not a MiniGrid environment")
        if not isinstance(env, MiniGridEnv):
            raise GridlensError(
                f"the task {task.task!r} comes wrapped in {type(env).__name__}, which Gridlens "
                "would not run; make that change in a subclass of the environment"
            )
        if env.agent_view_size == task.view_size:
            return env
        with suppress(TypeError):
            resized = gymnasium.make(spec, **options, agent_view_size=task.view_size)
            if isinstance(resized, MiniGridEnv) and resized.agent_view_size == task.view_size:
                return resized
    raise GridlensError(
        f"the task {task.task!r} has a view of {env.agent_view_size}, not {task.view_size}; set "
        f"`view_size: {env.agent_view_size}`, or let it pass `agent_view_size` on to MiniGridEnv"
    )


def make_env(task: Task) -> MiniGridEnv:
    """It does all that the stock one does, but sooner."""
    env = stock_env(task)
    draw_quickly(env)
    reset_quickly(env)
    return env


def action_count(env: MiniGridEnv) -> int:
    """How many of minigrid's actions the task allows, from the first."""
    return min(int(cast(gymnasium.spaces.Discrete, env.action_space).n), len(ACTIONS))


def task_mission(env: MiniGridEnv) -> str | None:
    """The mission of every episode, or None if it varies."""
    missions = {env.reset(seed=seed)[0]["mission"] for seed in range(64)}
    return missions.pop() if len(missions) == 1 else None


def check_cells(task: Task, cells: NDArray[np.uint8]) -> None:
    """Refuse a grid or views with an object, colour or state that minigrid itself lacks."""
    highest = cells.reshape(-1, 3).max(axis=0).tolist()
    tables = (OBJECT_TO_IDX, COLOR_TO_IDX, STATE_TO_IDX)
    for (part, known), found, table in zip(CELL_PARTS.items(), highest, tables, strict=True):
        if found >= len(known):
            name = "".join(f" ({name})" for name, index in table.items() if index == found)
            raise GridlensError(
                f"the task {task.task} has {part} {found}{name}, and models have channels only "
                f"for minigrid's own, 0 to {len(known) - 1}. Let it `encode` as one of those "
                f"that the task does not use otherwise: {', '.join(known)}."
            )


def check_views(task: Task, views: "pa.DictionaryArray") -> None:
    check_cells(task, np.frombuffer(b"".join(views.dictionary.to_pylist()), np.uint8))


def reset_env(task: Task, seed: int) -> MiniGridEnv:
    """An environment of its own, since a copy of another may share that one's state."""
    env = make_env(task)
    with blamed_on(task):
        env.reset(seed=seed)
    return env
