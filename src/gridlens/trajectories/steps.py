"""The table of steps. An observation is the bytes of minigrid's image, indexed [x, y, channel]."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.tables import read_metadata, write_batches
from gridlens.trajectories.settings import Task


def write_steps(shards: Iterable[pa.Table], task: Task, path: str | Path) -> None:
    write_batches(
        shards,
        path,
        {"task": task.only_task().model_dump()},
        # Observations repeat, so each is stored once however many there are.
        use_dictionary=["observation", "route"],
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


def read_task(path: str | Path) -> Task:
    if not (task := read_metadata(path).get("task")):
        raise GridlensError(
            f"{path}: not a dataset's steps.parquet; import your own with `parquet:` in a config"
        )
    return Task.model_validate(task)


def read_steps(path: str | Path) -> Steps:
    task = read_task(path)
    frame_ids: dict[bytes, int] = {}
    parts: list[tuple[NDArray[Any], ...]] = []
    names = ["observation", "action", "return_to_go", "step", "variant"]
    with pq.ParquetFile(path, read_dictionary=["observation"]) as file:
        for batch in file.iter_batches(2**18, columns=names, use_threads=False):
            seen = batch["observation"]
            known = seen.dictionary.to_pylist()
            ids = np.array([frame_ids.setdefault(each, len(frame_ids)) for each in known], np.int32)
            action, return_to_go, step, variant = (batch[name].to_numpy() for name in names[1:])
            parts.append(
                (ids[seen.indices.to_numpy()], action, return_to_go, step == 0, variant[step == 0])
            )
    frame, action, return_to_go, begins, variant = map(np.concatenate, zip(*parts, strict=True))

    # Sorting makes training blind to how the file happens to number its observations.
    ordered = sorted(frame_ids)
    rank = np.argsort([frame_ids[each] for each in ordered]).astype(np.int32)
    frames = np.frombuffer(bytearray().join(ordered), np.uint8)
    first = np.flatnonzero(begins)
    return Steps(
        task,
        frames.reshape(-1, task.view_size, task.view_size, 3),
        rank[frame],
        action,
        return_to_go,
        first,
        np.diff(first, append=len(frame)),
        variant,
    )
