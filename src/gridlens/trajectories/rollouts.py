"""The planner's episodes, many at once, from the table of a task's transitions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gridlens.core.seeds import generator
from gridlens.trajectories import columns
from gridlens.trajectories.detours import (
    LOOK_BACK,
    ROUTES,
    detour_lengths,
    random_steps,
    route_shares,
)
from gridlens.trajectories.graph import ONGOING, StateGraph
from gridlens.trajectories.layouts import Layouts
from gridlens.trajectories.planner import UNREACHABLE, TooLarge
from gridlens.trajectories.replay import check_sample
from gridlens.trajectories.routes import Routes, plan_routes
from gridlens.trajectories.settings import Dataset, Teacher
from gridlens.trajectories.steps import Episodes
from gridlens.trajectories.tasks import make_env

EPISODES_PER_SHARD = 32_768
STEPS_PER_SHARD = 2**22  # if every episode ran out of time
# A table that detours have grown past this is begun afresh.
MAX_STATES_KEPT = 300_000
# Planning every state pays with so few layouts, or with so many episodes in each.
FEW_LAYOUTS, MANY_EPISODES = 4, 64
# How many episodes are replayed of a table's first shard, and of each later one.
FIRST_SAMPLE, LATER_SAMPLE = 16, 2

# For each step, the episodes that still run and the moves that they make.
Moves = list[tuple[NDArray[Any], NDArray[Any]]]


class Intentions(NamedTuple):
    """What the teacher means to do in each episode."""

    route: NDArray[Any]
    aim: NDArray[Any]
    detour_start: NDArray[Any]
    detour_end: NDArray[Any]
    turn: NDArray[Any]


def draw_intentions(
    teacher: Teacher, routes: Routes, layout: NDArray[Any], random: np.random.Generator
) -> Intentions:
    count, distance = len(layout), routes.planner.distance[routes.after_look[layout]]
    route = random.choice(len(ROUTES), count, p=route_shares(teacher)).astype(np.int8)
    aim = (random.random(count) < teacher.wrong_target) & (distance[:, 1] < UNREACHABLE)
    # The detour starts before the last two steps, which would give the aim away.
    start = random.integers(np.maximum(np.where(aim, distance[:, 1], distance[:, 0]) - 1, 1))
    start += routes.look_length[layout]
    end = start + detour_lengths(teacher, route, random)
    return Intentions(route, aim.astype(np.intp), start, end, random.integers(2, size=count))


def roll_out(
    routes: Routes, layout: NDArray[Any], teacher: Teacher, random: np.random.Generator
) -> tuple[Intentions, Moves]:
    planner, graph, states = routes.planner, routes.planner.graph, routes.first[layout]
    meant = draw_intentions(teacher, routes, layout, random)
    odds = random_steps(teacher, graph.action_count)
    running, steps, look_steps = np.arange(len(states)), [], routes.looks.shape[1]
    for step in range(len(graph.success_by_step)):
        astray = (meant.detour_start[running] <= step) & (step < meant.detour_end[running])
        looking = step < routes.look_length[layout[running]] if step < look_steps else False
        aims, on_route = meant.aim[running], ~(astray | looking)
        planner.plan(states[on_route], aims[on_route])
        choice = 2 * states + aims
        actions = planner.action.take(choice, mode="clip")
        astray |= planner.distance.take(choice, mode="clip") == UNREACHABLE

        if len(strays := np.flatnonzero(astray)):
            tried = odds.searchsorted(random.random(len(strays)))
            tries = graph.moves(states[strays], tried)
            # A detour never ends the episode: the teacher turns instead.
            turning = (graph.outcome.take(tries) != ONGOING) | (
                meant.route[running[strays]] == LOOK_BACK
            )
            actions[strays] = np.where(turning, meant.turn[running[strays]], tried)
        if step < look_steps:
            actions = np.where(looking, routes.looks[layout[running], step], actions)

        moves = graph.moves(states, actions)
        steps.append((running, moves))
        ongoing = graph.outcome.take(moves) == ONGOING
        running, states = running[ongoing], graph.successor.take(moves[ongoing])
        if not len(running):
            break
    return meant, steps


def as_episodes(
    graph: StateGraph, steps: Moves, seeds: NDArray[Any], layout: NDArray[Any], route: pa.Array
) -> Episodes:
    lengths = np.zeros(len(layout), np.intp)
    for running, _ in steps:
        lengths[running] += 1
    ends = lengths.cumsum()
    firsts, moves, reward = ends - lengths, np.empty(ends[-1], np.intp), np.empty(ends[-1], "f4")
    for step, (running, made) in enumerate(steps):
        rows = firsts[running] + step
        moves[rows], reward[rows] = made, graph.rewards(made, step)
    states, actions = np.divmod(moves.astype(np.int32), np.int32(graph.successor.shape[1]))
    seen = graph.observations(states)
    simulators = [graph.states[graph.start(seed)].simulator for seed in seeds.tolist()]
    return Episodes(
        lengths,
        columns.numbers(seeds[layout]),
        np.array([each.variant for each in simulators])[layout],
        columns.texts([each.mission for each in simulators]).take(columns.numbers(layout)),
        route,
        graph.outcome.take(moves[ends - 1]) != ONGOING,
        lengths == len(graph.success_by_step),
        pa.DictionaryArray.from_arrays(columns.numbers(seen), columns.binaries(graph.views)),
        actions,
        reward,
    )


def play(dataset: Dataset, layouts: Layouts, numbers: range) -> Iterator[pa.Table]:
    """The episodes with these numbers, evenly from those of the layouts that have a route."""
    env, count, routes = make_env(dataset), len(layouts.seeds), None
    in_full = count <= FEW_LAYOUTS or len(numbers) >= MANY_EPISODES * count
    while numbers:
        sample = LATER_SAMPLE if routes else FIRST_SAMPLE
        routes = routes or plan_routes(dataset, layouts, in_full)
        graph = routes.planner.graph
        size = min(EPISODES_PER_SHARD, STEPS_PER_SHARD // len(graph.success_by_step) + 1)
        layout = np.arange(numbers.start, numbers[:size].stop) % len(routes.seeds)
        random = generator(dataset.seed, "episodes", numbers.start)
        try:
            meant, steps = roll_out(routes, layout, dataset.teacher, random)
        except TooLarge:
            routes, in_full = None, False
            continue
        route = columns.texts(ROUTES).take(columns.numbers(meant.route))
        episodes = as_episodes(graph, steps, routes.seeds, layout, route)
        graph.check_nothing_hidden()
        check_sample(env, episodes, shard := episodes.table(numbers.start), sample)
        yield shard
        numbers = numbers[size:]
        if len(graph.states) > MAX_STATES_KEPT:
            routes = None
