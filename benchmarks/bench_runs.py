"""Whole runs from nothing, beside the limits that they are to keep."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.harness import THREADS, Comparison

TINY = """
datasets: {data: {episodes: 500}}
models: {model: {dataset: data, width: 16, layers: 1, steps: 50}}
"""


class Timing(NamedTuple):
    seconds: float
    own_seconds: float  # the processor time of Snakemake's process, without its jobs
    jobs: int


def timed_run(folder: Path, *arguments: str) -> Timing:
    command = [sys.executable, "-m", "gridlens.cli", "--cores", str(THREADS), *arguments]
    started = time.perf_counter()
    with (
        (folder / "output.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as run,
    ):
        # Its times can be read only until it is reaped.
        os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
        seconds, used = time.perf_counter() - started, psutil.Process(run.pid).cpu_times()
    assert run.returncode == 0, (folder / "output.log").read_text()
    jobs = len(list(folder.glob("results/**/logs/*/*.json")))
    return Timing(seconds, used.user + used.system, jobs)


def within(work: str, seconds: float, limit: float, note: str) -> Comparison:
    return Comparison(work, f"a limit of {limit:g} s", seconds, limit, 1, note)


def tiny_run(folder: Path) -> Comparison:
    (folder / "tiny.yaml").write_text(TINY)
    run = timed_run(folder, "--configfile", "tiny.yaml")
    return within("a tiny config, to its report", run.seconds, 15, f"{run.jobs} jobs")


def default_run(folder: Path) -> Iterator[Comparison]:
    run = timed_run(folder)
    yield within("the default run", run.seconds, 480, f"{run.jobs} jobs")
    yield within("Snakemake's own process, for each job", run.own_seconds / run.jobs, 0.1, "")


def comparisons() -> Iterator[Comparison]:
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        yield tiny_run(Path(one))
        yield from default_run(Path(other))
