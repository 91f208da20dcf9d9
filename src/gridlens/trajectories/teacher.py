"""A teacher that plays many episodes at once, well and badly, to give a spread of returns."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.progress import Progress
from gridlens.core.seeds import generator
from gridlens.trajectories.graph import ONGOING, Ids, Layout, StateGraph
from gridlens.trajectories.memory import variant
from gridlens.trajectories.planner import UNREACHABLE, Planner
from gridlens.trajectories.settings import Dataset, Teacher
from gridlens.trajectories.tasks import make_env

ROUTES = ("direct", "wander", "look_back", "time_out")
DIRECT, WANDER, LOOK_BACK, TIME_OUT = range(len(ROUTES))
EPISODES_PER_SHARD = 32_768
LAYOUTS_PER_SHARD = 64


class Start(NamedTuple):
    seed: int  # `env.reset(seed=seed)` gives this layout
    variant: int


class Plans(NamedTuple):
    """What the teacher means to do in each episode."""

    route: NDArray[Any]
    aim: NDArray[Any]
    detour_start: NDArray[Any]
    detour_end: NDArray[Any]
    turn: NDArray[Any]


def layout_key(env: MiniGridEnv) -> tuple[Any, ...]:
    return (env.grid.encode().tobytes(), *map(int, env.agent_pos), env.agent_dir, env.mission)


def distinct_starts(env: MiniGridEnv, dataset: Dataset) -> list[Start]:
    starts: dict[tuple[Any, ...], Start] = {}
    for seed in generator(dataset.seed, "layouts").integers(2**31, size=dataset.layouts).tolist():
        env.reset(seed=seed)
        starts.setdefault(layout_key(env), Start(seed, variant(env)))
    return list(starts.values())


def draw_plans(teacher: Teacher, distance: NDArray[Any], random: np.random.Generator) -> Plans:
    count = len(distance)
    weights = np.array([getattr(teacher, route) for route in ROUTES])
    route = random.choice(len(ROUTES), count, p=weights / weights.sum()).astype(np.int8)
    aim = (random.random(count) < teacher.wrong_target) & (distance[:, 1] < UNREACHABLE)
    # The detour starts before the last two steps, which would give the aim away.
    start = random.integers(np.maximum(np.where(aim, distance[:, 1], distance[:, 0]) - 1, 1))
    length = np.select(
        [route == DIRECT, route == TIME_OUT],
        [0, UNREACHABLE],
        random.integers(1, teacher.max_wander + 1, count),
    )
    return Plans(route, aim.astype(np.intp), start, start + length, random.integers(2, size=count))


def roll_out(
    planner: Planner, states: Ids, teacher: Teacher, max_steps: int, random: np.random.Generator
) -> tuple[Plans, list[tuple[NDArray[Any], NDArray[Any]]]]:
    """The plans, and for each step the episodes that still run and the moves that they make."""
    graph = planner.graph
    plans = draw_plans(teacher, planner.distance[states], random)
    walking, handling = 1 - teacher.move_objects, teacher.move_objects
    odds = np.cumsum(
        [*np.multiply([0.3, 0.3, 0.4], walking), *np.multiply([0.4, 0.4, 0.1], handling)]
    )
    running, steps = np.arange(len(states)), []
    for step in range(max_steps):
        astray = (plans.detour_start[running] <= step) & (step < plans.detour_end[running])
        planner.plan(states[~astray])
        choice = 2 * states + plans.aim[running]
        actions = planner.action.take(choice, mode="clip")
        astray |= planner.distance.take(choice, mode="clip") == UNREACHABLE

        strays = np.flatnonzero(astray)
        turn = plans.turn[running[strays]]
        tried = odds.searchsorted(random.random(len(strays)))
        tries = graph.moves(states[strays], tried)
        # A detour never ends the episode: the teacher turns instead.
        turning = (graph.outcome.take(tries) != ONGOING) | (
            plans.route[running[strays]] == LOOK_BACK
        )
        actions[strays] = np.where(turning, turn, tried)

        moves = graph.moves(states, actions)
        steps.append((running, moves))
        ongoing = graph.outcome.take(moves) == ONGOING
        running, states = running[ongoing], graph.successor.take(moves[ongoing])
        if not len(running):
            break
    return plans, steps


def step_columns(
    graph: StateGraph, steps: list[tuple[NDArray[Any], NDArray[Any]]], rewards: NDArray[Any]
) -> tuple[NDArray[Any], dict[str, Any]]:
    """Each episode's length, and the steps in order of episode. `rewards` is success by step."""
    lengths = np.zeros(len(steps[0][0]), np.intp)
    for running, _ in steps:
        lengths[running] += 1
    firsts = lengths.cumsum() - lengths
    moves, step_of = np.empty(lengths.sum(), np.intp), np.empty(lengths.sum(), np.int32)
    reward, return_to_go = np.empty((2, len(moves)), np.float32)
    to_come = np.zeros(len(lengths), np.float32)
    for step, (running, made) in reversed(list(enumerate(steps))):
        rows = firsts[running] + step
        earned = np.where(graph.timed.take(made), rewards[step], graph.reward.take(made))
        to_come[running] += earned
        moves[rows], step_of[rows] = made, step
        reward[rows], return_to_go[rows] = earned, to_come[running]
    states, actions = np.divmod(moves.astype(np.int32), np.int32(graph.successor.shape[1]))
    seen = graph.observations(states)
    return lengths, {
        "step": step_of,
        "observation": pa.DictionaryArray.from_arrays(seen, list(graph.frames), safe=False),
        "action": actions.astype(np.int8),
        "reward": reward,
        "return_to_go": return_to_go,
        "terminated": graph.outcome.take(moves) != ONGOING,
        "truncated": step_of == len(rewards) - 1,
    }


def compile_starts(env: MiniGridEnv, starts: list[Start], task: str) -> tuple[Planner, Ids]:
    planner, states = Planner(StateGraph()), []
    for start in starts:
        # A reset makes a new grid and new objects, so a shallow copy shares nothing that moves.
        env.reset(seed=start.seed)
        states.append(planner.graph.add(Layout(copy.copy(env)).state()))
    first_states = np.array(states, np.int32)
    planner.plan(first_states)
    for start, distance in zip(starts, planner.distance[first_states, 0], strict=True):
        if distance == UNREACHABLE:
            raise GridlensError(f"the teacher finds no way to solve {task} from seed {start.seed}")
    return planner, first_states


def rewards_by_step(env: MiniGridEnv) -> NDArray[Any]:
    rewards = []
    for step in range(env.max_steps):
        env.step_count = step + 1
        rewards.append(env._reward())
    return np.array(rewards, np.float32)


def generate(dataset: Dataset) -> Iterator[pa.Table]:
    """The dataset's steps, a shard of whole episodes at a time, so that memory stays flat."""
    env = make_env(dataset)
    all_starts = distinct_starts(env, dataset)[: dataset.episodes]
    rewards = rewards_by_step(env)
    progress, done = Progress("episode", dataset.episodes), 0
    for first in range(0, len(all_starts), LAYOUTS_PER_SHARD):
        starts = all_starts[first : first + LAYOUTS_PER_SHARD]
        planner, first_states = compile_starts(env, starts, dataset.task)
        seeds, variants = np.array(starts, np.int32).T
        due = dataset.episodes * (first + len(starts)) // len(all_starts)
        while done < due:
            episodes = np.arange(done, min(due, done + EPISODES_PER_SHARD), dtype=np.int32)
            layout, random = episodes % len(starts), generator(dataset.seed, "episodes", done)
            plans, steps = roll_out(
                planner, first_states[layout], dataset.teacher, len(rewards), random
            )
            lengths, columns = step_columns(planner.graph, steps, rewards)
            yield pa.table(
                {
                    "episode": episodes.repeat(lengths),
                    **columns,
                    "seed": seeds[layout].repeat(lengths),
                    "variant": variants[layout].repeat(lengths),
                    "route": pa.DictionaryArray.from_arrays(plans.route.repeat(lengths), ROUTES),
                }
            )
            done += len(episodes)
            progress.update(done)
