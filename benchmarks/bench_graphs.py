"""Embedding a large graph from its file of edges, beside PecanPy at equal link quality."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import world_graphs as graphs
from benchmarks.bench_runs import timed_run
from benchmarks.harness import Comparison
from benchmarks.world_communities import both

NODES = 100_000
# Less than the peer needs to match our AUC, so the ratio is a lower bound. With 5 walks it passes
# ours. Of 13 settings tried at 6,000 nodes, this dimension and window came closest for the time.
LEAST = {"dim": 16, "num_walks": 3, "walk_length": 40, "window_size": 5}


def through_the_workflow(edges: np.ndarray) -> float:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.savetxt(folder / "edges.csv", edges, "%d", ",", header="source,target", comments="")
        (folder / "config.yaml").write_text("worlds: {large: {edges: edges.csv}}")
        target = "results/worlds/large/cells.parquet"
        return timed_run(folder, target, "--configfile", "config.yaml").seconds


def comparisons() -> Iterator[Comparison]:
    known = graphs.communities(NODES, seed=100)
    ours, peer = both(known, LEAST, nmi=False)
    assert ours.auc >= peer.auc, (ours, peer)
    note = f"held-out links' AUC {ours.auc:.3f} against {peer.auc:.3f}; the peer has {LEAST}"
    work = f"embedding a graph of {NODES:,} nodes"
    yield Comparison(work, "PecanPy", ours.seconds, peer.seconds, 10, note)
    seconds = through_the_workflow(graphs.split(known.edges, seed=0)[0])
    work += ", through the workflow from a cold start"
    yield Comparison(work, "a script with PecanPy", seconds, peer.cold_seconds, None)
