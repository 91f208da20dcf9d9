"""The recurrent agent that PPO trains, and its episodes."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gridlens.trajectories import columns
from gridlens.trajectories.frames import BACKGROUND, frame_items
from gridlens.trajectories.ppo_envs import Envs
from gridlens.trajectories.steps import Episodes
from gridlens.trajectories.vocabulary import CHANNELS

WIDTH = 64
KEEP = 1.0
# A mission is a bag of its words and of its pairs of neighbouring words, hashed to so many rows.
MISSION_ROWS = 256
# Nearly every cell holds only these, and at equal weight they would drown the few objects.
COMMON = (*BACKGROUND, "red", "grey", "open")
COMMON_WEIGHT, OTHER_WEIGHT = 1.0, 8.0


@lru_cache(2**16)
def mission_rows(mission: str) -> list[int]:
    words = mission.lower().replace(",", " ,").split()
    pairs = [" ".join(words[first : first + 2]) for first in range(len(words) - 1)]
    return [zlib.crc32(part.encode()) % MISSION_ROWS for part in words + pairs]


def distinct(values: Sequence[Any]) -> tuple[list[Any], Tensor]:
    """In the order in which they first come, and each value's place among them."""
    places: dict[Any, int] = {}
    found = np.array([places.setdefault(value, len(places)) for value in values], np.int64)
    return list(places), torch.from_numpy(found)


class Agent(nn.Module):
    """A GRU over the view, the mission and the last action, with a policy and a value."""

    def __init__(self, view_size: int, actions: int) -> None:
        super().__init__()
        self.view_size, self.actions = view_size, actions
        self.items = nn.Parameter(torch.randn(len(CHANNELS) * view_size**2, WIDTH) / view_size / 2)
        self.words = nn.Parameter(torch.zeros(MISSION_ROWS, 2 * WIDTH))
        self.last_action = nn.Parameter(torch.zeros(actions + 1, WIDTH))
        self.memory = nn.GRUCell(WIDTH, WIDTH)
        self.hidden = nn.Linear(2 * WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, actions + 1)
        self.head.weight.data *= 0.1
        # The update gate starts out keeping most of the memory.
        self.memory.bias_hh.data[WIDTH : 2 * WIDTH] += KEEP
        weights = [COMMON_WEIGHT if channel in COMMON else OTHER_WEIGHT for channel in CHANNELS]
        self.weight = torch.tensor(weights).repeat_interleave(view_size**2)

    def embed_views(self, views: Sequence[bytes]) -> Tensor:
        frames = np.frombuffer(b"".join(views), np.uint8)
        items = frame_items(frames.reshape(-1, self.view_size, self.view_size, 3))
        rows = torch.from_numpy(items).flatten(1)
        held = torch.zeros(len(rows), len(self.items)).scatter_(1, rows, self.weight.take(rows))
        return held @ self.items

    def embed_missions(self, missions: Sequence[str]) -> Tensor:
        bags = [mission_rows(mission) for mission in missions]
        rows = torch.tensor([row for bag in bags for row in bag], dtype=torch.long)
        firsts = torch.from_numpy(np.cumsum([0, *map(len, bags[:-1])]))
        return nn.functional.embedding_bag(rows, self.words, firsts, mode="sum")

    def inputs(self, views: Tensor, missions: Tensor, last_action: Tensor) -> Tensor:
        gate, shift = missions.chunk(2, dim=1)
        return torch.relu(
            views * (1 + gate) + shift + self.last_action.index_select(0, last_action)
        )

    def outputs(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values."""
        both = self.head(torch.tanh(self.hidden(torch.cat([inputs, memory], 1))))
        return both[:, :-1], both[:, -1]


class Rollout(NamedTuple):
    episodes: Episodes
    won: NDArray[np.bool_]  # by episode
    # By step.
    log_probability: NDArray[Any]
    value: NDArray[Any]
    first_visit: NDArray[Any]  # to a cell, with hands full or empty


@torch.inference_mode()
def roll_out(
    agent: Agent,
    envs: Envs,
    temperatures: NDArray[Any],
    random: np.random.Generator,
    horizon: float = np.inf,
    note_visits: bool = False,
) -> Rollout:
    """A whole episode for each temperature, unless the horizon cuts it short."""
    count = len(temperatures)
    seeds, variants, missions = zip(*envs.reset(count, random), strict=True)
    texts, text = distinct(missions)
    mission = agent.embed_missions(texts)[text]
    running, memory = np.arange(count), torch.zeros(count, WIDTH)
    last_action = torch.full([count], agent.actions)
    ended, all_views = np.zeros((3, count), bool), []
    rows: list[tuple[NDArray[Any], ...]] = []
    visited: set[Any] = set()
    while len(running):
        all_views += (views := envs.views(running))
        seen, view = distinct(views)
        embedded = agent.embed_views(seen).index_select(0, view)
        inputs = agent.inputs(embedded, mission, last_action)
        logits, value = agent.outputs(inputs, memory := agent.memory(inputs, memory))
        policy = logits.log_softmax(1).numpy()
        noise = temperatures[running, None] * random.gumbel(size=policy.shape)
        actions = (policy + noise).argmax(1)
        reward, terminated, truncated, won = envs.step(running, actions, len(rows))
        new = np.zeros(len(running), bool)
        if note_visits:
            places = list(zip(running.tolist(), envs.places(running), strict=True))
            new = np.array([place not in visited for place in places]) & ~terminated
            visited.update(places)
        chosen = policy[np.arange(len(actions)), actions]
        rows.append((running, actions, reward, chosen, value.numpy(), new))
        ended[:, running] = terminated, truncated, won
        going = ~(terminated | truncated) & (len(rows) < horizon)
        running, last_action = running[going], torch.from_numpy(actions[going])
        if len(running) < len(going):
            kept = torch.from_numpy(going.nonzero()[0])
            memory, mission = memory.index_select(0, kept), mission.index_select(0, kept)

    episode, *by_step = map(np.concatenate, zip(*rows, strict=True))
    order = episode.argsort(kind="stable")
    actions, reward, chosen, values, new = (column[order] for column in by_step)
    episodes = Episodes(
        np.bincount(episode),
        columns.numbers(np.array(seeds, np.int32)),
        np.array(variants),
        columns.texts(missions),
        columns.texts([f"temperature {each:g}" for each in temperatures.tolist()]),
        ended[0],
        ended[1],
        columns.binaries(all_views).dictionary_encode().take(columns.numbers(order)),
        actions,
        reward,
    )
    return Rollout(episodes, ended[2], chosen, values, new)
