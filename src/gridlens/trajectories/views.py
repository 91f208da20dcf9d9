"""The agent's view, as minigrid's `gen_obs` gives it, in a fraction of the time.

Only geometry is remembered: which cells a pose looks at, and which of them show past given
obstacles. Objects are asked afresh each time, so a task may change them as it likes.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

import numpy as np
from minigrid.core.constants import DIR_TO_VEC, OBJECT_TO_IDX
from minigrid.core.grid import Grid, can_access_cells_directly
from minigrid.core.world_object import Wall
from minigrid.minigrid_env import MiniGridEnv

AHEAD = {direction: (int(x), int(y)) for direction, (x, y) in enumerate(DIR_TO_VEC)}
OUTSIDE = Wall()
OUTSIDE_CODE = OUTSIDE.encode()
EMPTY, UNSEEN = (bytes([OBJECT_TO_IDX[name], 0, 0]) for name in ("empty", "unseen"))
ENV_DRAWING = ("gen_obs", "gen_obs_grid", "get_view_exts")
GRID_DRAWING = {
    Grid: ("slice", "rotate_left", "process_vis", "encode"),
    Wall: ("see_behind", "encode"),
}


def is_unchanged(owner: Any, base: type, names: Iterable[str]) -> bool:
    """Whether these methods are still those that minigrid wrote in the module of `base`."""
    scopes = (getattr(getattr(owner, name), "__globals__", {}) for name in names)
    return all(scope.get("__name__") == base.__module__ for scope in scopes)


@lru_cache(2**14)
def window(
    width: int, height: int, size: int, x: int, y: int, direction: int
) -> Callable[[list[Any]], tuple[Any, ...]]:
    """Picks a view's cells, by x and then y, from a grid's. The last stands for all outside."""
    assert direction in AHEAD, "invalid agent direction"
    (east, south), x, y = AHEAD[direction], int(x), int(y)
    places = [
        (x + east * ahead - south * aside, y + south * ahead + east * aside)
        for aside in range(-(size // 2), size - size // 2)
        for ahead in reversed(range(size))
    ]
    return itemgetter(
        *(y * width + x if 0 <= x < width and 0 <= y < height else -1 for x, y in places)
    )


@lru_cache(2**14)
def sweep(lit: bytes, opaque: bytes) -> tuple[bytes, bytes]:
    """What shows of a row, and where it lights the next. Light spreads right, and then left."""
    seen, beyond, last = bytearray(lit), bytearray(len(lit)), len(lit) - 1
    for step, places in ((1, range(last)), (-1, range(last, 0, -1))):
        for x in places:
            if seen[x] and not opaque[x]:
                seen[x + step] = beyond[x] = beyond[x + step] = True
    return bytes(seen), bytes(beyond)


@lru_cache(2**12)
def empty_view(seen: bytes) -> tuple[list[int], bytes]:
    """The places that show, and their image with nothing in them."""
    places = [place for place, shows in enumerate(seen) if shows]
    return places, b"".join([EMPTY if shows else UNSEEN for shows in seen])


@lru_cache(2**12)
def in_sight(opaque: bytes, size: int) -> tuple[list[int], bytes]:
    seen, lit = bytearray(size**2), b"\1".center(size, b"\0")
    for y in reversed(range(size)):
        seen[y::size], lit = sweep(lit, opaque[y::size])
    return empty_view(bytes(seen))


def observe(env: MiniGridEnv) -> dict[str, Any]:
    grid, size = env.grid, env.agent_view_size
    if not can_access_cells_directly(grid):
        return dict(MiniGridEnv.gen_obs(env))
    x, y = env.agent_pos
    cells = [*window(grid.width, grid.height, size, x, y, env.agent_dir)([*grid.grid, OUTSIDE])]
    if env.see_through_walls:
        places, blank = empty_view(b"\1" * size**2)
    else:
        opaque = [(each is OUTSIDE or not each.see_behind()) if each else 0 for each in cells]
        places, blank = in_sight(bytes(opaque), size)
    cells[size // 2 * size + size - 1] = env.carrying or None
    image = bytearray(blank)
    for place in places:
        if (thing := cells[place]) is not None:
            at, code = 3 * place, OUTSIDE_CODE if thing is OUTSIDE else thing.encode()
            image[at], image[at + 1], image[at + 2] = code
    view = np.ndarray((size, size, 3), np.uint8, image)
    return {"image": view, "direction": env.agent_dir, "mission": env.mission}


def draw_quickly(env: MiniGridEnv) -> None:
    """A task that has its own way to draw keeps it."""
    is_stock = all(is_unchanged(kind, kind, names) for kind, names in GRID_DRAWING.items())
    if is_stock and is_unchanged(env, MiniGridEnv, ENV_DRAWING):
        vars(env)["gen_obs"] = partial(observe, env)
