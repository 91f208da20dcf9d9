"""The planner's routes through some of a task's layouts."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.trajectories import search
from gridlens.trajectories.disambiguation import look_first
from gridlens.trajectories.graph import Ids, StateGraph
from gridlens.trajectories.layouts import Layouts
from gridlens.trajectories.planner import TO_FAILURE, TO_SUCCESS, UNREACHABLE, Planner, TooLarge
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import CannotTeach, NoRoute

MAX_RIVALS = 64


class Routes(NamedTuple):
    """Arrays are indexed by layout, and hold only the layouts that have a route."""

    planner: Planner
    seeds: NDArray[np.int32]
    first: Ids
    looks: NDArray[np.int8]  # by layout and step: the actions that come before the route
    look_length: NDArray[np.intp]
    after_look: Ids


def solved(graph: StateGraph, first: Ids, in_full: bool) -> Planner:
    if in_full:
        planner = Planner(graph)
        with suppress(TooLarge):
            # One layout shows soon enough whether the task is too large, or needs other actions.
            planner.solve(first[:1])
            if planner.distance[first[0], TO_SUCCESS] < UNREACHABLE:
                planner.solve(first)
                if (planner.distance[first, TO_SUCCESS] < UNREACHABLE).all():
                    return planner
    planner = search.Searcher(graph)
    try:
        planner.solve(first)
    except TooLarge:
        raise CannotTeach(
            f"is too large for the planner, which found no route in "
            f"{search.MAX_STATES_FROM_START:,} states"
        ) from None
    return planner


def states_a_layout(task: Task, seeds: list[int]) -> float:
    """How much searching the task takes."""
    graph = StateGraph(task)
    solved(graph, np.array([graph.start(seed) for seed in seeds], np.int32), in_full=False)
    return len(graph.states) / len(seeds)


def solve_layouts(
    task: Task, seeds: list[int], in_full: bool
) -> tuple[Planner, Ids, NDArray[np.bool_]]:
    """The planner, each layout's first state, and whether a success can be reached in time."""
    graph = StateGraph(task)
    first = np.array([graph.start(seed) for seed in seeds], np.int32)
    planner = solved(graph, first, in_full)
    return planner, first, planner.distance[first, TO_SUCCESS] <= len(graph.success_by_step)


def has_route(task: Task, seed: int) -> bool:
    _, _, in_time = solve_layouts(task, [seed], in_full=False)
    return bool(in_time[0])


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """A search keeps nearly all that it makes, and looking through it took a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@no_garbage_collection()
def plan_routes(task: Task, layouts: Layouts, in_full: bool) -> Routes:
    """With `in_full`, every state gets its shortest route, if the task is small enough."""
    planner, first, in_time = solve_layouts(task, layouts.seeds, in_full)
    graph = planner.graph
    if not in_time.any():
        graph.check_nothing_hidden()
        raise NoRoute

    looks, after_look = [], []
    for state in first[in_time].tolist():
        simulator, rivals = graph.states[state].simulator, []
        if planner.distance[state, TO_FAILURE] < UNREACHABLE:
            rivals = layouts.alike.get((simulator.view, simulator.mission), [])[:MAX_RIVALS]
        look, state = look_first(planner, state, [graph.start(seed) for seed in rivals])
        looks.append(look)
        after_look.append(state)
    lengths = np.array([len(look) for look in looks])
    return Routes(
        planner,
        np.array(layouts.seeds, np.int32)[in_time],
        first[in_time],
        np.array([look + [0] * (lengths.max() - len(look)) for look in looks], np.int8),
        lengths,
        np.array(after_look, np.int32),
    )
