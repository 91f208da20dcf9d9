"""From a task's name to its environment."""

from typing import Any

import gymnasium
from minigrid.minigrid_env import MiniGridEnv

from gridlens.core.errors import GridlensError
from gridlens.trajectories.memory import MEMORY_ID
from gridlens.trajectories.settings import Task


def make_env(task: Task) -> MiniGridEnv:
    name = MEMORY_ID if task.task == "memory" else task.task
    options: dict[str, Any] = {"agent_view_size": task.view_size, **task.options}
    try:
        env = gymnasium.make(name, **options).unwrapped
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise GridlensError(f"cannot make the task {task.task!r}: {error}") from None
    if not isinstance(env, MiniGridEnv):
        raise GridlensError(f"the task {task.task!r} is not a MiniGrid environment")
    return env
