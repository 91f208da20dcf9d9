"""Steps from elsewhere, checked and put into the table's own form."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.trajectories.memory import variant
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS, COLOURS, OBJECTS, STATES

ROWS_PER_SHARD = 2**16
CELL_PARTS = {"object": len(OBJECTS), "colour": len(COLOURS), "state": len(STATES)}


class Recording(NamedTuple):
    """Whole episodes. Arrays are indexed by step."""

    lengths: NDArray[Any]  # by episode
    seeds: list[int | None]  # likewise
    observation: NDArray[Any]  # flattened
    action: NDArray[Any]
    reward: NDArray[Any]
    terminated: NDArray[Any]
    truncated: NDArray[Any]
    place: Callable[[int], str]  # where a step lies in the user's file
    return_to_go: NDArray[Any] | None = None
    route: pa.Array | None = None


def refuse_any(wrong: NDArray[Any], place: Callable[[int], str], why: Callable[[int], str]) -> None:
    for row in np.flatnonzero(wrong)[:1].tolist():
        raise GridlensError(f"{place(row)}: {why(row)}")


def not_below(values: NDArray[Any], limit: int) -> NDArray[Any]:
    """Where the values are not whole numbers from 0 to `limit` - 1."""
    outside = (values < 0) | (values >= limit)
    return outside | (values != np.floor(values)) if values.dtype.kind == "f" else outside


def check_values(recording: Recording, last: NDArray[Any]) -> None:
    place, action, reward = recording.place, recording.action, recording.reward
    cells = recording.observation.reshape(len(action), -1, 3)
    for index, (part, limit) in enumerate(CELL_PARTS.items()):
        wrong = not_below(cells[..., index], limit)
        for row, cell in np.argwhere(wrong)[:1].tolist():
            raise GridlensError(
                f"{place(row)}: the observation holds {part} {cells[row, cell, index]}, and "
                f"minigrid's are 0 to {limit - 1}; expected its view, indexed [x, y, channel]"
            )
    refuse_any(
        not_below(action, len(ACTIONS)),
        place,
        lambda row: f"action {action[row]} is not one of minigrid's, 0 to {len(ACTIONS) - 1}",
    )
    refuse_any(~np.isfinite(reward), place, lambda row: f"the reward is {reward[row]}")
    ended = recording.terminated | recording.truncated
    refuse_any(ended & ~last, place, lambda _: "the episode has ended, but more steps follow")


def returns_to_go(recording: Recording, ends: NDArray[Any]) -> NDArray[np.float32]:
    returns = recording.reward.astype(np.float32)
    # Summed within each episode, so that equal episodes have exactly equal returns.
    for back in range(2, recording.lengths.max() + 1):
        rows = ends[recording.lengths >= back] - back
        returns[rows] += returns[rows + 1]
    if (given := recording.return_to_go) is not None:
        refuse_any(
            ~np.isclose(given, returns, rtol=1e-3, atol=1e-4),
            recording.place,
            lambda row: (
                f"return_to_go is {given[row]:g}, but the rewards from there sum to "
                f"{returns[row]:g}; leave the column out to have it computed"
            ),
        )
    return returns


def as_shards(recordings: Iterable[Recording], task: Task) -> Iterator[pa.Table]:
    env, done, doubted = make_env(task), 0, 0

    @lru_cache(2**16)
    def start(seed: int) -> tuple[bytes, int]:
        return env.reset(seed=seed)[0]["image"].tobytes(), variant(env)

    for recording in recordings:
        lengths, ends = recording.lengths, recording.lengths.cumsum()
        episode = np.arange(len(lengths)).repeat(lengths)
        step = np.arange(len(episode)) - (ends - lengths)[episode]
        last = step == lengths[episode] - 1
        check_values(recording, last)
        frames = np.ascontiguousarray(recording.observation, np.uint8)
        # A seed is kept only if it does give the episode's first view.
        seeds = [
            seed if seed is not None and seed >= 0 and start(seed)[0] == first.tobytes() else None
            for seed, first in zip(recording.seeds, frames[step == 0], strict=True)
        ]
        doubted += seeds.count(None) - recording.seeds.count(None)
        variants = np.array([0 if seed is None else start(seed)[1] for seed in seeds], np.int32)
        observation = pa.FixedSizeBinaryArray.from_buffers(
            pa.binary(frames.shape[1]), len(frames), [None, pa.py_buffer(frames)]
        )
        route = pa.repeat("recorded", len(step)) if recording.route is None else recording.route
        yield pa.table(
            {
                "episode": (done + episode).astype(np.int32),
                "step": step.astype(np.int32),
                "observation": observation.cast(pa.binary()).dictionary_encode(),
                "action": recording.action.astype(np.int8),
                "reward": recording.reward.astype(np.float32),
                "return_to_go": returns_to_go(recording, ends),
                "terminated": recording.terminated,
                # An episode that just stops was cut short.
                "truncated": recording.truncated | (last & ~recording.terminated),
                "seed": pa.array(seeds, pa.uint64()).take(episode),
                "variant": variants[episode],
                "route": route.dictionary_encode(),
            }
        )
        done += len(lengths)
    if doubted:
        logging.getLogger("gridlens").warning(
            f"Warning: in {doubted:,} of {done:,} episodes the seed does not give the first "
            f"observation in {task.task}. Is that the task, with the right options?"
        )
