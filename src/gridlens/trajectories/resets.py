"""The slowest parts of a reset, done sooner and to the same effect.

They serve only minigrid's own tasks, which are known to take plain integers for numpy's, and to
have a wall all around.
"""

from functools import partial
from typing import Any

from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.minigrid_env import MiniGridEnv

from gridlens.trajectories.views import is_unchanged
from gridlens.trajectories.walking import poses_of

WORD = 2**32


def random_integer(env: MiniGridEnv, low: int, high: int) -> int:
    """The draw that `Generator.integers` makes (Lemire's), without its handling of arrays."""
    if not 1 < (span := int(high) - int(low)) < WORD:
        return int(env.np_random.integers(low, high))
    bits: Any = env.np_random.bit_generator.ctypes
    while (scaled := bits.next_uint32(bits.state) * span) % WORD < WORD % span:
        pass
    return int(low + scaled // WORD)


def check_reachable(env: Any, raise_exc: bool = True) -> bool:
    """minigrid's own search is left only the layouts that it may reject."""
    poses, free, things = poses_of(env.width, env.height), 0, []
    for cell, thing in enumerate(env.grid.grid):
        if thing is None or thing.type == "door":
            free |= 1 << cell
        if thing and thing.type != "wall":
            things.append(cell)
    start = poses.on(1 << int(poses.number(env.agent_pos, 0)))
    reached = sum(poses.frontiers(start, poses.on(free)))
    if all(reached & poses.facing_cell[cell] for cell in things):
        return True
    return bool(RoomGridLevel.check_objs_reachable(env, raise_exc))


def reset_quickly(env: MiniGridEnv) -> None:
    if not type(env).__module__.startswith("minigrid."):
        return
    if is_unchanged(env, MiniGridEnv, ["_rand_int"]):
        vars(env)["_rand_int"] = partial(random_integer, env)
    is_level = isinstance(env, RoomGridLevel)
    if is_level and is_unchanged(env, RoomGridLevel, ["check_objs_reachable"]):
        vars(env)["check_objs_reachable"] = partial(check_reachable, env)
