"""Many episodes of a task at once, on its transition table or in minigrid itself."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.trajectories.graph import ONGOING, SUCCESS, StateGraph
from gridlens.trajectories.layouts import Layouts, layout_id
from gridlens.trajectories.memory import variant
from gridlens.trajectories.outcomes import succeeded
from gridlens.trajectories.replay import check_sample
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import Episodes, Start
from gridlens.trajectories.tasks import action_count, blamed_on, check_views, make_env

# With more layouts, too few transitions repeat for a table to pay.
MAX_TABLE_LAYOUTS = 256
MAX_STATES_KEPT = 300_000


class Step(NamedTuple):
    """Arrays are indexed like the episodes that were stepped."""

    reward: NDArray[Any]
    terminated: NDArray[Any]
    truncated: NDArray[Any]
    won: NDArray[Any]


class TableEnvs:
    at_once = 4096  # episodes, in sampling
    epochs = 1  # new steps cost less than learning from old ones again

    def __init__(self, dataset: Dataset, layouts: Layouts) -> None:
        self.dataset, self.seeds, self.env = dataset, layouts.seeds, make_env(dataset)
        self.graph, self.actions = StateGraph(dataset), action_count(self.env)

    def reset(self, count: int, random: np.random.Generator) -> list[Start]:
        if len(self.graph.states) > MAX_STATES_KEPT:
            self.graph = StateGraph(self.dataset)
        graph = self.graph
        seeds = np.resize(random.permutation(self.seeds), count).tolist()
        self.states = np.array([graph.start(seed) for seed in seeds], np.int32)
        simulators = (graph.states[state].simulator for state in self.states.tolist())
        return [
            Start(seed, each.variant, each.mission)
            for seed, each in zip(seeds, simulators, strict=True)
        ]

    def views(self, running: NDArray[Any]) -> list[bytes]:
        seen = self.graph.observations(self.states[running])
        return [self.graph.views[index] for index in seen.tolist()]

    def places(self, running: NDArray[Any]) -> list[Any]:
        states = (self.graph.states[index] for index in self.states[running].tolist())
        return [(*state.position, not state.carrying) for state in states]

    def step(self, running: NDArray[Any], actions: NDArray[Any], step: int) -> Step:
        graph = self.graph
        with blamed_on(self.dataset):
            moves = graph.moves(self.states[running], actions)
        self.states[running], outcome = graph.successor.take(moves), graph.outcome.take(moves)
        out_of_time = np.full(len(moves), step + 1 == len(graph.success_by_step))
        return Step(graph.rewards(moves, step), outcome != ONGOING, out_of_time, outcome == SUCCESS)

    def check(self, episodes: Episodes) -> None:
        """Raises CannotTeach if the table does not do what the task does."""
        check_views(self.dataset, episodes.observation)
        self.graph.check_nothing_hidden()
        check_sample(self.env, episodes, episodes.table(0), 2)


class LiveEnvs:
    at_once, epochs = 256, 2

    def __init__(self, dataset: Dataset, layouts: Layouts) -> None:
        self.dataset, self.layouts, self.envs = dataset, layouts, [make_env(dataset)]
        self.actions = action_count(self.envs[0])

    def seeds(self, random: np.random.Generator) -> Iterator[int]:
        # A seed also fixes a stochastic task's luck, so each episode has its own by default.
        while True:
            if self.dataset.layouts:
                yield self.layouts.seeds[random.integers(len(self.layouts.seeds))]
            else:
                yield int(random.integers(2**31))

    def start(self, env: MiniGridEnv, seeds: Iterator[int]) -> Start:
        while True:
            view = env.reset(seed=(seed := next(seeds)))[0]["image"]
            if not self.layouts.held_out or layout_id(env) not in self.layouts.held_out:
                self.seen.append(view.tobytes())
                return Start(seed, variant(env), env.mission)

    def reset(self, count: int, random: np.random.Generator) -> list[Start]:
        self.envs += [make_env(self.dataset) for _ in range(count - len(self.envs))]
        self.seen: list[bytes] = []
        seeds = self.seeds(random)
        with blamed_on(self.dataset):
            return [self.start(env, seeds) for env in self.envs[:count]]

    def views(self, running: NDArray[Any]) -> list[bytes]:
        return [self.seen[index] for index in running.tolist()]

    def places(self, running: NDArray[Any]) -> list[Any]:
        envs = (self.envs[index] for index in running.tolist())
        return [(*env.agent_pos, not env.carrying) for env in envs]

    def step(self, running: NDArray[Any], actions: NDArray[Any], step: int) -> Step:
        rows = []
        with blamed_on(self.dataset):
            for index, action in zip(running.tolist(), actions.tolist(), strict=True):
                env = self.envs[index]
                observation, reward, terminated, truncated, _ = env.step(action)
                self.seen[index] = observation["image"].tobytes()
                won = terminated and succeeded(self.dataset, env, reward)
                rows.append((float(reward), bool(terminated), bool(truncated), bool(won)))
        return Step(*map(np.array, zip(*rows, strict=True)))

    def check(self, episodes: Episodes) -> None:
        check_views(self.dataset, episodes.observation)


Envs = TableEnvs | LiveEnvs
