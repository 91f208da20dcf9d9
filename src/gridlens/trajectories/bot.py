"""Episodes of minigrid's own BabyAI bot, with detours."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pyarrow as pa
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel

from gridlens.core.seeds import generator
from gridlens.trajectories import columns
from gridlens.trajectories.detours import (
    DIRECT,
    FOR_EVER,
    LOOK_BACK,
    ROUTES,
    detour_lengths,
    random_steps,
    route_shares,
)
from gridlens.trajectories.layouts import Layouts
from gridlens.trajectories.outcomes import succeeded
from gridlens.trajectories.quick_bot import Bot
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import Episodes
from gridlens.trajectories.tasks import CannotTeach, NoRoute, action_count, blamed_on, make_env

EPISODES_PER_SHARD = 2048


@dataclass
class Episode:
    seed: int
    mission: str
    route: int = DIRECT
    views: list[bytes] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False


class Player:
    def __init__(self, dataset: Dataset, random: np.random.Generator) -> None:
        self.dataset, self.random, self.env = dataset, random, make_env(dataset)
        if not isinstance(self.env, RoomGridLevel):
            raise CannotTeach("is not a BabyAI level, and the bot plays no other")
        self.odds = random_steps(dataset.teacher, action_count(self.env))
        self.shares, self.played = route_shares(dataset.teacher), np.zeros(len(ROUTES))
        self.planned_steps = 0

    def attempt(self, seed: int, route: int, detour: range) -> Episode | None:
        """None if the bot is at a loss, or fails with no detour to blame."""
        env, turn, action = self.env, int(self.random.random() < 0.5), None
        view = env.reset(seed=seed)[0]["image"]
        bot, episode = Bot(env), Episode(seed, env.mission)
        while not (episode.terminated or episode.truncated):
            step = len(episode.actions)
            if detour.stop < FOR_EVER or step < detour.start:
                action = bot.decide(view, action)
            if step in detour:
                episode.route = route
                drawn = int(self.odds.searchsorted(self.random.random()))
                action = turn if route == LOOK_BACK else drawn
            elif action is None:
                return None
            observation, reward, episode.terminated, episode.truncated, _ = env.step(action)
            episode.views.append(view.tobytes())
            episode.actions.append(action)
            episode.rewards.append(float(reward))
            view = observation["image"]
        won = episode.terminated and succeeded(self.dataset, env, reward)
        return episode if won or episode.route != DIRECT else None

    def play(self, seed: int) -> Episode | None:
        """None if the bot cannot solve this layout."""
        # An episode may end before its detour begins, so the route is the one that lags the most.
        route = int((self.shares * ((done := self.played.sum()) + 1) - self.played).argmax())
        # The bot's route is not known beforehand, but those of earlier episodes are.
        start = int(self.random.random() * self.planned_steps / max(done, 1))
        (length,) = detour_lengths(self.dataset.teacher, np.array([route]), self.random).tolist()
        episode = self.attempt(seed, route, detour := range(start, start + length))
        if episode is None and detour:
            episode = self.attempt(seed, DIRECT, detour := range(0))
        if episode:
            self.played[episode.route] += 1
            self.planned_steps += sum(step not in detour for step in range(len(episode.actions)))
        return episode


def as_episodes(played: list[Episode]) -> Episodes:
    return Episodes(
        np.array([len(each.actions) for each in played]),
        columns.numbers(np.array([each.seed for each in played], np.int32)),
        np.zeros(len(played)),
        columns.texts([each.mission for each in played]),
        columns.texts([ROUTES[each.route] for each in played]),
        np.array([each.terminated for each in played]),
        np.array([each.truncated for each in played]),
        columns.binaries([view for each in played for view in each.views]).dictionary_encode(),
        np.concatenate([each.actions for each in played]),
        np.concatenate([each.rewards for each in played]),
    )


def play(dataset: Dataset, layouts: Layouts, numbers: range) -> Iterator[pa.Table]:
    """The episodes with these numbers, evenly from those of the layouts that the bot solves."""
    player = Player(dataset, generator(dataset.seed, "episodes", numbers.start))
    seeds, unsolved = cycle(layouts.seeds), set[int]()
    for first in numbers[::EPISODES_PER_SHARD]:
        played: list[Episode] = []
        while len(played) < min(EPISODES_PER_SHARD, numbers.stop - first):
            if (seed := next(seeds)) in unsolved:
                if unsolved.issuperset(layouts.seeds):
                    raise NoRoute
                continue
            with blamed_on(dataset):
                episode = player.play(seed)
            if episode:
                played.append(episode)
            else:
                unsolved.add(seed)
        yield as_episodes(played).table(first)
