"""A model playing its task, in minigrid itself."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gridlens.core.seeds import generator
from gridlens.models.architecture import Card
from gridlens.models.network import DecisionTransformer
from gridlens.models.windows import history_windows
from gridlens.trajectories.layouts import layout_id, lookalikes
from gridlens.trajectories.memory import variant
from gridlens.trajectories.tasks import make_env

# Datasets draw their layouts from the seeds below this one.
FIRST_FRESH_SEED = 2**31
# A model that is lost gets this many times the longest episode that it was trained on.
PATIENCE = 4
EPISODES_AT_ONCE = 1024

# Given the episode's index, the step and the frame, returns the frame that the model sees.
Tamper = Callable[[int, int, NDArray[np.uint8]], NDArray[np.uint8]]

SCHEMA = pa.schema(
    {
        "policy": pa.string(),
        "rtg": pa.float64(),
        "layout_seed": pa.int64(),
        "layout": pa.int64(),
        "seen": pa.bool_(),  # whether the layout is in the training data; null if unknown
        "variant": pa.int64(),
        "steps": pa.int64(),
        "reward": pa.float64(),
        "outcome": pa.string(),
    }
)


@dataclass
class Episode:
    variant: int
    returns: list[float]
    frames: list[NDArray[np.uint8]] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    reward: float = 0.0
    outcome: str = "time_out"  # or success, or failure
    layout: int | None = None


def play(
    model: DecisionTransformer,
    seeds: Sequence[int],
    returns: float | Sequence[float],
    random: np.random.Generator | None = None,
    tamper: Tamper = lambda episode, step, frame: frame,
) -> list[Episode]:
    """One episode for each reset seed. Actions are sampled if `random` is given."""
    envs, episodes = [], []
    for index, (seed, wanted) in enumerate(
        zip(seeds, np.broadcast_to(returns, len(seeds)), strict=True)
    ):
        envs.append(env := make_env(model.card.task))
        frame = tamper(index, 0, env.reset(seed=seed)[0]["image"])
        episodes.append(Episode(variant(env), [float(wanted)], [frame], layout=layout_id(env)))

    running = list(range(len(seeds)))
    for step in range(1, PATIENCE * model.card.max_time + 1):
        histories = [
            (episodes[i].frames, episodes[i].actions, episodes[i].returns) for i in running
        ]
        logits = model.decide(history_windows(model.card, *zip(*histories, strict=True))).numpy()
        if random is not None:
            logits = logits + random.gumbel(size=logits.shape)
        choices, running = zip(running, logits.argmax(1).tolist(), strict=True), []
        for index, action in choices:
            episode = episodes[index]
            observation, reward, terminated, truncated, _ = envs[index].step(action)
            episode.actions.append(action)
            episode.reward += float(reward)
            if terminated:
                episode.outcome = "success" if float(reward) > 0 else "failure"
            elif not truncated:
                episode.frames.append(tamper(index, step, observation["image"]))
                episode.returns.append(episode.returns[-1] - float(reward))
                running.append(index)
        if not running:
            break
    return episodes


def known_layouts(
    card: Card, seeds: Sequence[int], trained_on: Collection[int | None]
) -> Iterator[bool | None]:
    """Whether training showed each seed's layout, turned or mirrored; None if nobody can say."""
    env, mirror = make_env(card.task), card.origin.get("recipe", {}).get("mirror", False)
    for seed in seeds:
        env.reset(seed=seed)
        known = any(layout in trained_on for layout in lookalikes(env, mirror))
        yield known or (None if None in trained_on else False)


def evaluate(
    model: DecisionTransformer,
    returns: Sequence[float],
    count: int,
    trained_on: Collection[int | None] = (None,),
) -> pa.Table:
    """`count` episodes from fresh seeds, for each return, greedy and sampled.

    A fresh seed may give a layout that the model knows. `trained_on` holds the ids of those, and
    None if the training data has others that are not known.
    """
    rows: list[Any] = []
    every_seed = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + count)
    seen = dict(zip(every_seed, known_layouts(model.card, every_seed, trained_on), strict=True))
    for policy, random in [("greedy", None), ("sampled", generator(0, "play"))]:
        for wanted in returns:
            for first in range(0, count, EPISODES_AT_ONCE):
                seeds = every_seed[first : first + EPISODES_AT_ONCE]
                rows += [
                    (
                        policy,
                        wanted,
                        seed,
                        each.layout,
                        seen[seed],
                        each.variant,
                        len(each.actions),
                        each.reward,
                        each.outcome,
                    )
                    for seed, each in zip(seeds, play(model, seeds, wanted, random), strict=True)
                ]
    return pa.table(list(zip(*rows, strict=True)), schema=SCHEMA)
