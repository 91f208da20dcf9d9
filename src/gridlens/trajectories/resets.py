"""The slowest parts of a reset, done sooner and to the same effect.

They serve only minigrid's own tasks, which are known to take plain integers for numpy's, and to
have a wall all around.
"""

import math
from functools import partial
from typing import Any

from minigrid.core.grid import can_access_cells_directly
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.minigrid_env import MiniGridEnv

from gridlens.trajectories.views import is_unchanged

WORD = 2**32


def below(span: int, bits: Any) -> int:
    """The draw that `Generator.integers` makes (Lemire's), without its handling of arrays."""
    if span == 1:
        return 0
    while (scaled := bits.next_uint32(bits.state) * span) % WORD < WORD % span:
        pass
    return int(scaled // WORD)


def random_integer(env: MiniGridEnv, low: int, high: int) -> int:
    if not 0 < (span := int(high) - int(low)) < WORD:
        return int(env.np_random.integers(low, high))
    return int(low) + below(span, env.np_random.bit_generator.ctypes)


def place(
    env: Any,
    obj: Any,
    top: Any = None,
    size: Any = None,
    reject_fn: Any = None,
    max_tries: float = math.inf,
) -> Any:
    """minigrid's `place_obj`, which spends most of its time comparing two pairs as arrays."""
    grid, agent = env.grid, None if env.agent_pos is None else tuple(env.agent_pos)
    left, upper = (0, 0) if top is None else (max(int(top[0]), 0), max(int(top[1]), 0))
    width, height = (grid.width, grid.height) if size is None else size
    width, height = min(int(width), grid.width - left), min(int(height), grid.height - upper)
    if width < 1 or height < 1 or not can_access_cells_directly(grid):
        return MiniGridEnv.place_obj(env, obj, top, size, reject_fn, max_tries)
    bits, tries = env.np_random.bit_generator.ctypes, 0
    while tries <= max_tries:
        tries += 1
        x, y = spot = left + below(width, bits), upper + below(height, bits)
        is_free = grid.grid[cell := y * grid.width + x] is None and spot != agent
        if is_free and not (reject_fn and reject_fn(env, spot)):
            grid.grid[cell] = obj
            if obj is not None:
                obj.init_pos = obj.cur_pos = spot
            return spot
    raise RecursionError("rejection sampling failed in place_obj")


def check_reachable(env: Any, raise_exc: bool = True) -> bool:
    """minigrid's own search is left only the layouts that it may reject."""
    width, cells = env.width, env.grid.grid
    # Sets of cells are integers, so a step of the whole flood is four shifts.
    free = things = 0
    for cell, thing in enumerate(cells):
        if thing is None:
            free |= 1 << cell
        elif thing.type != "wall":
            things |= 1 << cell
            free |= (thing.type == "door") << cell
    before, reached = 0, 1 << int(env.agent_pos[1] * width + env.agent_pos[0])
    while reached != before:
        before, wet = reached, reached & free
        reached |= wet << 1 | wet >> 1 | wet << width | wet >> width
    if not things & ~reached:
        return True
    return bool(RoomGridLevel.check_objs_reachable(env, raise_exc))


def reset_quickly(env: MiniGridEnv) -> None:
    if not type(env).__module__.startswith("minigrid."):
        return
    if is_unchanged(env, MiniGridEnv, ["_rand_int", "place_obj"]):
        vars(env).update(_rand_int=partial(random_integer, env), place_obj=partial(place, env))
    is_level = isinstance(env, RoomGridLevel)
    if is_level and is_unchanged(env, RoomGridLevel, ["check_objs_reachable"]):
        vars(env)["check_objs_reachable"] = partial(check_reachable, env)
