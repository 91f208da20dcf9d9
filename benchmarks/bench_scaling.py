"""Each target at its usual size and at ten times that, through Snakemake and through Python.

The peer is ten runs of the usual size, so a ratio of 1 means that time grows as the work does.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.harness import HERE, THREADS, Comparison, best_time, run_apart
from benchmarks.scaling_inputs import write_items, write_map

PEER = "ten runs of the usual size"
# Short training: its time per step is in bench_training, and does not depend on the data's size.
BRIEF = {"dataset": "data", "steps": 100, "figures": False}
MILLION = 1_000_000
MAX_MB = 4096


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def config(unit: str, size: int, folder: Path) -> dict[str, Any]:
    if unit == "rows":
        items = str(write_items(size, folder))
        return {"counterfactuals": {"lm": {"model": "openai-community/gpt2", "items": items}}}
    if unit == "cells":
        return {"worlds": {"map": {"map": str(write_map(size, folder))}}}
    episodes, seeds = (size, 1) if unit == "episodes" else (30_000, size)
    return {
        "datasets": {"data": {"episodes": episodes, "seed": 21}},
        "models": {"m": {**BRIEF, "seeds": list(range(21, 21 + seeds))}},
    }


def through_snakemake(unit: str, size: int, targets: list[str]) -> Iterator[Cost]:
    """Each target after those before it: its wall time, and the peak of its largest job."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "config.json").write_text(json.dumps(config(unit, size, folder)))
        for target in targets:
            earlier = set(folder.glob("results/logs/*/*.json"))
            command = [sys.executable, "-m", "snakemake", target, "-s", HERE.parent / "Snakefile"]
            command += ["--cores", str(THREADS), "--configfile", "config.json"]
            run = partial(subprocess.run, command, cwd=folder, capture_output=True, check=True)
            seconds = best_time(run, 1)[0]
            jobs = set(folder.glob("results/logs/*/*.json")) - earlier
            yield Cost(seconds, max(json.loads(job.read_text())["peak_mb"] for job in jobs))


def through_python(unit: str, size: int, targets: list[str]) -> Iterator[Cost]:
    for cost in run_apart("benchmarks.scaling_calls", {"unit": unit, "size": size}):
        yield Cost(*cost)


# The unit of work, its usual size, the targets, and the Python calls of scaling_calls.py.
WORKS = [
    (
        "episodes",
        30_000,
        ["trajectories", "models", "probes", "autoencoder", "attribution", "research"],
        ["generate", "read and train", "a probe", "an autoencoder", "attribute"],
    ),
    ("seeds", 1, ["models", "geometry", "adversaries", "claims", "site"], ["train and analyse"]),
    ("rows", 200, ["counterfactuals"], ["score_items"]),
    ("cells", 400, ["worlds"], ["embed and isomap"]),
]


def comparisons() -> Iterator[Comparison]:
    for unit, size, targets, calls in WORKS:
        for measure, names in [(through_snakemake, targets), (through_python, calls)]:
            costs = [list(measure(unit, each, names)) for each in (size, 10 * size)]
            for name, usual, large in zip(names, *costs, strict=True):
                work = f"{'target' if measure is through_snakemake else 'Python:'} {name}"
                note = (
                    f"{size:,} and {10 * size:,} {unit}: {usual.seconds:.1f} and "
                    f"{large.seconds:.1f} s, {usual.peak_mb:.0f} and {large.peak_mb:.0f} MB"
                )
                yield Comparison(
                    f"{work}, by {unit}", PEER, large.seconds, 10 * usual.seconds, None, note
                )
    ((seconds, peak_mb),) = through_snakemake("episodes", MILLION, ["models"])
    assert peak_mb < MAX_MB
    note = f"{seconds:.1f} s, {peak_mb:.0f} MB"
    yield Comparison(
        "a million episodes, generated and trained on", "none", seconds, float("nan"), None, note
    )
