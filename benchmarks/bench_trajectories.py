"""Memory trajectories written to Parquet, beside minigrid's own stepping."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.harness import Comparison, best_time, peak_mb, run_apart
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.tasks import stock_env
from gridlens.trajectories.teacher import generate

# The table costs the same at every size, so the smallest is given for context.
TARGETS = {30_000: None, 300_000: 100, 1_000_000: 100}
PEER_STEPS = 20_000


def peer_seconds_a_step(path: Path) -> float:
    """minigrid takes the dataset's own actions, and must see the dataset's observations."""
    env = stock_env(Dataset())
    rows = next(pq.ParquetFile(path).iter_batches(PEER_STEPS)).to_pylist()

    def step_through() -> list[Any]:
        images, observation = [], {}
        for row in rows:
            if row["step"] == 0:
                observation = env.reset(seed=row["seed"])[0]
            images.append(observation["image"])
            observation = env.step(row["action"])[0]
        return images

    seconds, images = best_time(step_through, repeats=1)
    assert [image.tobytes() for image in images] == [row["observation"] for row in rows]
    return seconds / len(rows)


def measure(episodes: int) -> dict[str, float]:
    """A first call, as in a job, and all of it: building the table, its checks and the file."""
    dataset = Dataset(episodes=episodes, seed=8)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "steps.parquet")
        seconds, _ = best_time(lambda: write_steps(generate(dataset), dataset, path), repeats=1)
        peak = peak_mb()
        steps = pq.read_metadata(path).num_rows
        return {
            "seconds": seconds,
            "peer_seconds": steps * peer_seconds_a_step(path),
            "steps": steps,
            "peak_mb": peak,
        }


def comparisons() -> Iterator[Comparison]:
    for episodes, target in TARGETS.items():
        found = run_apart(__name__, {"episodes": episodes})
        yield Comparison(
            f"Memory trajectories to Parquet, {episodes:,} episodes",
            "minigrid's own stepping",
            found["seconds"],
            found["peer_seconds"],
            target,
            f"{found['steps'] / found['seconds'] / 1e6:.1f} M steps/s, "
            f"{found['seconds'] / episodes * 1e6:.1f} µs an episode, peak "
            f"{found['peak_mb']:.0f} MB; one thread each; the peer is timed on {PEER_STEPS:,} "
            "steps and writes nothing",
        )


if __name__ == "__main__":
    print(json.dumps(measure(**json.load(sys.stdin))))
