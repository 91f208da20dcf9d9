"""Time Gridlens beside its peers: `./run python -m benchmarks [GROUP ...]`."""

import argparse
import importlib
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks.harness import HERE
from gridlens.core.tables import read_table, write_table

GROUPS = sorted(file.stem.removeprefix("bench_") for file in HERE.glob("bench_*.py"))

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
parser.add_argument("--output", type=Path, default=Path("results/benchmarks.parquet"))
arguments = parser.parse_args()
for group in set(arguments.groups) - set(GROUPS):
    parser.error(f"unknown group {group!r}")

for group in arguments.groups or GROUPS:
    rows = []
    for row in importlib.import_module(f"benchmarks.bench_{group}").comparisons():
        print(f"{row.work} | {row.peer} | {row.ratio:.2f}× (target {row.target}) | {row.note}")
        rows.append({"group": group, **asdict(row), "ratio": row.ratio})
    table = pd.DataFrame(rows).astype({"target": float})
    if arguments.output.exists():
        earlier = read_table(arguments.output)
        table = pd.concat([earlier[earlier["group"] != group], table])
    write_table(table, arguments.output)
