"""The table of steps. An observation is the bytes of minigrid's image, indexed [x, y, channel]."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.tables import read_metadata, write_batches
from gridlens.trajectories.columns import numbers
from gridlens.trajectories.settings import Dataset, Task


class Start(NamedTuple):
    """What an episode's reset gave. Of a recording, the seed and the mission may be unknown."""

    seed: int | None
    variant: int
    mission: str | None


class Episodes(NamedTuple):
    """Whole episodes, from any teacher or recording."""

    # By episode.
    length: NDArray[Any]
    seed: pa.Array
    variant: NDArray[Any]
    mission: pa.Array
    route: pa.Array
    terminated: NDArray[Any]
    truncated: NDArray[Any]
    # By step.
    observation: pa.DictionaryArray
    action: NDArray[Any]
    reward: NDArray[Any]

    def returns_to_go(self) -> NDArray[np.float32]:
        returns, ends = self.reward.astype(np.float32), self.length.cumsum()
        rows, firsts = ends - 1, ends - self.length
        # Summed within each episode, so that equal episodes have exactly equal returns.
        while len(rows := rows[left := rows > firsts] - 1):
            firsts = firsts[left]
            returns[rows] += returns[rows + 1]
        return returns

    def table(self, first_episode: int) -> pa.Table:
        episode = np.arange(len(self.length), dtype=np.int32).repeat(self.length)
        ends = self.length.cumsum(dtype=np.int32)
        terminated, truncated = np.zeros((2, len(episode)), bool)
        terminated[ends - 1], truncated[ends - 1] = self.terminated, self.truncated
        firsts = (ends - self.length).astype(np.int32)
        rows = numbers(episode)
        columns = {
            "episode": numbers(episode + np.int32(first_episode)),
            "step": numbers(np.arange(len(episode), dtype=np.int32) - firsts.repeat(self.length)),
            "observation": self.observation,
            "action": numbers(self.action.astype(np.int8)),
            "reward": numbers(self.reward.astype(np.float32)),
            "return_to_go": numbers(self.returns_to_go()),
            "terminated": numbers(terminated),
            "truncated": numbers(truncated),
            "seed": self.seed.take(rows),
            "variant": numbers(self.variant.astype(np.int32).repeat(self.length)),
            "route": self.route.dictionary_encode().take(rows),
            "mission": self.mission.dictionary_encode().take(rows),
        }
        return pa.Table.from_pydict(columns)


def write_steps(shards: Iterable[pa.Table], task: Task, path: str | Path) -> None:
    taught = {"teacher": task.teacher.kind} if isinstance(task, Dataset) else {}
    write_batches(
        shards,
        path,
        {"task": task.only_task().model_dump(), **taught},
        # Observations repeat, so each is stored once however many there are.
        use_dictionary=["observation", "route", "mission"],
        dictionary_pagesize_limit=2**30,
        compression="zstd",
        compression_level=1,
        write_statistics=["episode"],
    )


@dataclass(frozen=True)
class Steps:
    """A dataset in memory. Episode `e` is rows `first[e]` to `first[e] + length[e]`."""

    task: Task
    frames: NDArray[np.uint8]  # the distinct observations, in sorted order
    frame: NDArray[np.int32]  # by row
    action: NDArray[np.int8]
    return_to_go: NDArray[np.float32]
    first: NDArray[np.intp]  # by episode
    length: NDArray[np.intp]
    variant: NDArray[np.int32]
    missions: tuple[str, ...]  # the distinct ones, sorted; `("",)` if the table has none
    mission: NDArray[np.int32]  # by episode, an index into those
    terminated: NDArray[np.bool_]  # by episode


def read_task(path: str | Path) -> Task:
    if not (task := read_metadata(path).get("task")):
        raise GridlensError(
            f"{path}: not a dataset's steps.parquet; import your own with `parquet:` in a config"
        )
    return Task.model_validate(task)


def read_steps(path: str | Path, of: Task | None = None) -> Steps:
    """With `of`, the steps of another task are refused."""
    task = read_task(path)
    if of and not task.same_task(of):
        raise GridlensError(f"{path}: is of {task}, not {of}")
    frame_ids: dict[bytes, int] = {}
    parts: list[tuple[NDArray[Any], ...]] = []
    names = ["observation", "action", "return_to_go", "step", "variant", "terminated"]
    texts = ["mission"] if "mission" in pq.read_schema(path).names else []
    missions: list[str] = []
    with pq.ParquetFile(path, read_dictionary=["observation", *texts]) as file:
        for batch in file.iter_batches(2**18, columns=names + texts, use_threads=False):
            seen = batch["observation"]
            known = seen.dictionary.to_pylist()
            ids = np.array([frame_ids.setdefault(each, len(frame_ids)) for each in known], np.int32)
            action, return_to_go, step, variant, ends = (np.asarray(batch[n]) for n in names[1:])
            frame, begins = ids[seen.indices.to_numpy()], step == 0
            parts.append((frame, action, return_to_go, begins, variant[begins], ends))
            if texts:
                missions += batch["mission"].filter(begins).cast(pa.string()).to_pylist()
    frame, action, return_to_go, begins, variant, ends = map(
        np.concatenate, zip(*parts, strict=True)
    )

    # Sorting makes training blind to how the file happens to number its observations.
    ordered = sorted(frame_ids)
    rank = np.argsort([frame_ids[each] for each in ordered]).astype(np.int32)
    frames = np.frombuffer(bytearray().join(ordered), np.uint8)
    first = np.flatnonzero(begins)
    length = np.diff(first, append=len(frame))
    numbers = {text: number for number, text in enumerate(sorted(set(missions)) or [""])}
    return Steps(
        task,
        frames.reshape(-1, task.view_size, task.view_size, 3),
        rank[frame],
        action,
        return_to_go,
        first,
        length,
        variant,
        tuple(numbers),
        np.array([numbers[text] for text in missions or [""] * len(first)], np.int32),
        ends[first + length - 1],
    )
