"""The bot beside minigrid's, the planner beside the release's, and two cores beside one."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gymnasium
import pyarrow as pa
import pyarrow.parquet as pq
from minigrid.utils.baby_ai_bot import BabyAIBot

from benchmarks.bench_startup import output_of
from benchmarks.harness import HERE, Comparison, best_time, run_apart
from gridlens.core.files import sha256

RELEASE, SEED, BOT = "ec8c497", 8, "minigrid's BabyAIBot"
# Only the first level was tuned on.
LEVELS = {"BabyAI-GoToLocal-v0": 1000, "BabyAI-BossLevel-v0": 300}
DEFAULT = {"task": "BabyAI-GoToLocal-v0", "episodes": 30_000, "seed": SEED}
MAZES = ["FourRooms", "MultiRoom-N6", "KeyCorridorS3R3", "DoorKey-16x16"]
FEW, MANY = 100, 1000
PLANNED = {"task": "MiniGrid-FourRooms-v0", "episodes": 8000, "seed": SEED}


class Written(NamedTuple):
    seconds: float
    rows: pa.Table
    sha256: str

    @property
    def seeds(self) -> list[int]:
        return self.rows["seed"].unique().to_pylist()


def written(seconds: float, path: Path) -> Written:
    return Written(seconds, pq.read_table(path, columns=["seed", "action"]), sha256(path))


def write(settings: dict[str, Any], workers: int = 1, source: str | None = None) -> Written:
    with TemporaryDirectory() as folder:
        path = f"{folder}/steps.parquet"
        request = {"settings": settings, "path": path, "workers": workers, "source": source}
        return written(run_apart("benchmarks.teacher_call", request), Path(path))


def through_target(settings: dict[str, Any], cores: int) -> Written:
    """With Snakemake's start, the list of layouts, the summary and its figure."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "mine.yaml").write_text(json.dumps({"datasets": {"mine": settings}}))
        command = [sys.executable, "-m", "snakemake", "trajectories", "--cores", str(cores)]
        command += ["--snakefile", str(HERE.parent / "Snakefile"), "--configfile", "mine.yaml"]
        seconds, _ = best_time(lambda: output_of(command, Path(scratch)), repeats=1)
        return written(seconds, Path(scratch, "results/datasets/mine/steps.parquet"))


def stock_bot_seconds(task: str, ours: Written) -> float:
    """For an episode. It plays our layouts, and must take our actions."""
    env: Any = gymnasium.make(task).unwrapped
    seeds, actions, started = ours.seeds, [], time.perf_counter()
    for seed in seeds:
        env.reset(seed=seed)
        bot, ended = BabyAIBot(env), False
        while not ended:
            actions.append(bot.replan())
            ended = any(env.step(actions[-1])[2:4])
    seconds = time.perf_counter() - started
    assert actions == ours.rows["action"].to_pylist()
    return seconds / len(seeds)


def on_two_cores(work: str, one: Written, two: Written, target: float | None = 1.7) -> Comparison:
    assert one.sha256 == two.sha256
    note = f"{two.seconds:.1f} s against {one.seconds:.1f} s, with equal bytes"
    return Comparison(
        f"{work} on two cores", "itself on one", two.seconds, one.seconds, target, note
    )


def beside_bot(
    work: str, count: int, seconds: float, peer: float, target: float | None
) -> Comparison:
    note = (
        f"{count / seconds:,.0f} episodes/s against {1 / peer:,.0f}, each in a new layout; one "
        "core each; the peer takes no detours and writes nothing"
    )
    return Comparison(f"{work}, {count:,} episodes", BOT, seconds, count * peer, target, note)


def bot_comparisons() -> Iterator[Comparison]:
    peer = {}
    for task, count in LEVELS.items():
        settings = {"task": task, "episodes": count, "seed": SEED}
        direct = write(settings | {"teacher": {"direct": 1, "wander": 0}})
        peer[task] = stock_bot_seconds(task, direct)
        yield beside_bot(f"{task}, no detours", count, direct.seconds, peer[task], 1)
        yield beside_bot(f"{task}, default detours", count, write(settings).seconds, peer[task], 2)
    task, count, whole = DEFAULT["task"], DEFAULT["episodes"], write(DEFAULT)
    yield beside_bot(f"{task}, default settings", count, whole.seconds, peer[task], 2)
    yield on_two_cores(f"{task}, {count:,} episodes", whole, write(DEFAULT, workers=2))
    one, two = (through_target(DEFAULT, cores) for cores in (1, 2))
    yield beside_bot(f"{task}, the whole target", count, one.seconds, peer[task], None)
    yield on_two_cores(f"{task}, the whole target", one, two, None)


def released_source(folder: str) -> str:
    archive = f"{folder}/release.tar"
    subprocess.run(["git", "archive", "-o", archive, RELEASE, "src"], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, folder)
    return f"{folder}/src"


def in_new_layouts(task: str, count: int) -> dict[str, Any]:
    return {"task": task, "episodes": count, "layouts": count, "held_out_layouts": 0, "seed": SEED}


def planner_comparisons(source: str) -> Iterator[Comparison]:
    for maze in MAZES:
        task = f"MiniGrid-{maze}-v0"
        released = write(in_new_layouts(task, FEW), source=source)
        for count in (FEW, MANY):
            ours = write(in_new_layouts(task, count))
            assert set(released.seeds) <= set(ours.seeds) and len(ours.seeds) > 0.95 * count
            yield Comparison(
                f"{maze}, {count:,} episodes, each a new layout",
                "Gridlens 0.1.0",
                ours.seconds,
                released.seconds * count / FEW,
                10,
                f"{count / ours.seconds:,.0f} episodes/s; the release is timed on {FEW}",
            )
    work = f"{PLANNED['task']}, {PLANNED['episodes']:,} episodes"
    yield on_two_cores(work, write(PLANNED), write(PLANNED, workers=2))


def comparisons() -> Iterator[Comparison]:
    yield from bot_comparisons()
    with TemporaryDirectory() as folder:
        yield from planner_comparisons(released_source(folder))
