"""How the planner and the bot stray from their routes, to give a spread of returns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlens.trajectories.settings import Teacher

ROUTES = ("direct", "wander", "look_back", "time_out")
DIRECT, WANDER, LOOK_BACK, TIME_OUT = range(len(ROUTES))
FOR_EVER = 2**30


def route_shares(teacher: Teacher) -> NDArray[Any]:
    weights = np.array([getattr(teacher, route) for route in ROUTES])
    return weights / weights.sum()


def detour_lengths(
    teacher: Teacher, route: NDArray[Any], random: np.random.Generator
) -> NDArray[Any]:
    lengths = random.integers(1, teacher.max_wander + 1, len(route))
    return np.where(route == TIME_OUT, FOR_EVER, lengths * (route != DIRECT))


def random_steps(teacher: Teacher, actions: int) -> NDArray[Any]:
    """Thresholds whose `searchsorted` turns a uniform draw into one of the task's actions."""
    walking, handling = 1 - teacher.move_objects, teacher.move_objects
    odds = np.array(
        [*np.multiply([0.3, 0.3, 0.4], walking), *np.multiply([0.4, 0.4, 0.1, 0.1], handling)]
    )
    if actions < len(odds):
        odds = odds[:actions] + 1e-9
        odds /= odds.sum()
    return odds.cumsum()[:-1]
