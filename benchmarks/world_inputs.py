"""Worlds of a given size for the benchmarks."""

import numpy as np

from gridlens.worlds.world import World


def cluttered_world(cells: int, seed: int = 0) -> World:
    """A square with scattered bars of wall; the largest connected part, cut to `cells`."""
    side = int(np.sqrt(cells / 0.8))
    random = np.random.default_rng(seed)
    is_open = np.ones((side, side), bool)
    for y, x, length, upright in random.integers([side, side, 8, 2], size=(side**2 // 28, 4)):
        is_open[y : y + 1 + length * upright, x : x + 1 + length * (1 - upright)] = False
    whole = plain_world(is_open)
    middle = whole.centre if whole.component[whole.centre] == 0 else whole.component.argmin()
    x, y = whole.xy[np.argsort(whole.moves_to(middle), kind="stable")[:cells]].T
    is_open = np.zeros_like(is_open)
    is_open[y, x] = True
    return plain_world(is_open)


def plain_world(is_open: np.ndarray) -> World:
    no_pads = np.zeros((0, 2, 2), np.int32)
    return World(is_open, np.zeros_like(is_open), no_pads, None, None, 0.0, 0.0, 1.0)
