"""Episodes of minigrid's own BabyAI bot, with detours."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
import pyarrow as pa
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.utils.baby_ai_bot import BabyAIBot
from numpy.typing import NDArray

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
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import Episodes
from gridlens.trajectories.tasks import CannotTeach, NoRoute, action_count, blamed_on, make_env

EPISODES_PER_SHARD = 2048
# The bot can plan in circles. No decision that it does reach takes nearly so many searches.
MAX_SEARCHES = 500

Cell = tuple[int, int]
# The cells queued, each with its heading; the cell that each came from; those that were expanded.
Search = tuple[list[tuple[Cell, int, int]], dict[Cell, Cell | None], set[Cell]]


class Bot(BabyAIBot):
    """It decides as minigrid's does, with its two slowest parts done faster."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.env, self.margin = env, env.agent_view_size
        self.padded = np.zeros([side + 2 * self.margin for side in self.vis_mask.shape], bool)
        self.vis_mask = self.padded[self.margin : -self.margin, self.margin : -self.margin]
        if env.carrying:
            # The object to put somewhere is in hand already.
            del self.stack[-2:]

    def decide(self, view: NDArray[np.uint8], last_action: int | None) -> int | None:
        """None if the bot is at a loss, which it shows by raising almost anything."""
        self.visible, self.bfs_counter = view[..., 0] > 0, 0
        try:
            action = self.replan(last_action)
        except Exception:
            return None
        return int(action) if self.stack else None

    def _process_obs(self) -> None:
        left, top, right, bottom = (edge + self.margin for edge in self.env.get_view_exts())
        seen = self.visible
        turned = (seen.T[::-1], seen[::-1, ::-1], seen.T[:, ::-1], seen)[self.env.agent_dir]
        self.padded[left:right, top:bottom] |= turned
        self.known: list[list[bool]] = self.vis_mask.tolist()
        self.searches: dict[bool, Search] = {}

    def _breadth_first_search(
        self, initial_states: Any, accept_fn: Any, ignore_blockers: bool
    ) -> tuple[list[Cell] | None, Cell | None, dict[Cell, Cell | None]]:
        """It visits cells in minigrid's order, but in plain integers and with each queued once.

        All searches of one decision start alike, so each goes on from where the last one stopped.
        """
        self.bfs_counter += 1
        if self.bfs_counter > MAX_SEARCHES:
            raise RecursionError
        if ignore_blockers not in self.searches:
            starts = [((int(x), int(y)), int(dx), int(dy)) for x, y, dx, dy in initial_states]
            self.searches[ignore_blockers] = starts, {cell: None for cell, _, _ in starts}, set()
        queue, came_from, expanded = self.searches[ignore_blockers]
        things, width, known = self.env.grid.grid, self.env.width, self.known
        for cell, dx, dy in queue:
            x, y = cell
            if accept_fn(cell, thing := things[y * width + x]):
                path = [cell]
                while before := came_from[path[-1]]:
                    path.append(before)
                return path, cell, came_from
            is_passable = thing is None or (
                thing.is_open if thing.type == "door" else ignore_blockers and thing.type != "wall"
            )
            if is_passable and known[x][y] and cell not in expanded:
                expanded.add(cell)
                for east, south in ((dx, dy), (dy, dx), (-dy, -dx), (-dx, -dy)):
                    if (onward := (x + east, y + south)) not in came_from:
                        came_from[onward] = cell
                        queue.append((onward, east, south))
        return None, None, came_from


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
