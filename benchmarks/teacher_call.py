"""The first dataset of a process, from choosing the teacher to closing the file."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def write(settings: dict[str, Any], path: str, workers: int, source: str | None) -> float:
    sys.path[:0] = [source] if source else []
    from gridlens.trajectories import steps, teacher
    from gridlens.trajectories.settings import Dataset

    assert not source or Path(teacher.__file__).is_relative_to(source)
    dataset, started = Dataset(**settings), time.perf_counter()
    shards = teacher.generate(dataset) if workers == 1 else teacher.generate(dataset, workers)
    steps.write_steps(shards, dataset, path)
    return time.perf_counter() - started


if __name__ == "__main__":
    print(write(**json.load(sys.stdin)))
