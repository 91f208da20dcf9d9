"""A few of a task's layouts, made ready for the teacher: their table, plans and openings."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.trajectories.graph import Ids, StateGraph
from gridlens.trajectories.hidden_state import Untabulable
from gridlens.trajectories.layouts import Start
from gridlens.trajectories.openings import opening
from gridlens.trajectories.planner import TO_FAILURE, TO_SUCCESS, UNREACHABLE, Planner, TooLarge
from gridlens.trajectories.search import Searcher
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import reset_env

MAX_RIVALS = 64


class Course(NamedTuple):
    """Arrays are indexed by layout."""

    planner: Planner
    first: Ids
    openings: NDArray[np.int8]  # by layout and step
    opening_length: NDArray[np.intp]
    opened: Ids  # the state after the opening


def prepare(
    task: Task,
    starts: Sequence[Start],
    by_view: Mapping[bytes, Sequence[Start]],
    kind: type[Planner],
) -> Course:
    """Raises TooLarge if this kind of planner will not do."""
    planner = kind(StateGraph())

    @cache
    def state_of(seed: int) -> int:
        return planner.graph.start(reset_env(task, seed))

    first = np.array([state_of(start.seed) for start in starts], np.int32)
    # One layout shows soon enough whether the task is too large.
    for some in (first[:1], first):
        planner.solve(some)
        for start, distance in zip(starts, planner.distance[some, TO_SUCCESS], strict=False):
            if distance == UNREACHABLE and kind is not Searcher:
                raise TooLarge
            if distance > planner.graph.layouts[0].env.max_steps:
                raise Untabulable(f"has no route to a reward in time from seed {start.seed}")

    looks, opened = [], first.copy()
    for index, (start, state) in enumerate(zip(starts, first.tolist(), strict=True)):
        can_fail = planner.distance[state, TO_FAILURE] < UNREACHABLE
        alike = by_view[start.view][:MAX_RIVALS] if can_fail else []
        rivals = [state_of(each.seed) for each in alike if each.mission == start.mission]
        look, opened[index] = opening(planner, state, rivals)
        looks.append(look)
    lengths = np.array([len(look) for look in looks])
    openings = np.array([look + [0] * (lengths.max() - len(look)) for look in looks], np.int8)
    return Course(planner, first, openings, lengths, opened)
