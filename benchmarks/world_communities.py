"""Graph embeddings beside PecanPy's node2vec, on held-out links and known communities.

`python -m benchmarks.world_communities` compares the two on small graphs, at their defaults.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks import world_graphs as graphs
from benchmarks.harness import THREADS, best_time, peer_python, run_apart


class Outcome(NamedTuple):
    seconds: float
    cold_seconds: float  # of the whole process; NaN for ours, which runs in this one
    auc: float
    nmi: float


def embed_file(edges: str, vectors: str) -> float:
    """From the file to the vectors. As for the peer, imports are not timed."""
    from gridlens.worlds.embedding import embed
    from gridlens.worlds.graph import load_graph
    from gridlens.worlds.settings import WorldSettings

    started, settings = time.perf_counter(), WorldSettings(edges=edges)
    graph = load_graph(settings)
    embedding = embed(graph, settings, 0, THREADS)
    seconds = time.perf_counter() - started
    np.savez(vectors, nodes=graph.places["node"].astype(int), vectors=embedding)
    return seconds


def both(known: graphs.Known, settings: dict[str, Any], nmi: bool = True) -> list[Outcome]:
    """Ours, then the peer's."""
    kept, held, unlinked = graphs.split(known.edges, seed=0)
    with TemporaryDirectory() as folder:
        ours, theirs, vectors = (str(Path(folder, name)) for name in ("a.csv", "b.csv", "v.npz"))
        np.savetxt(ours, kept, "%d", ",", header="source,target", comments="")
        np.savetxt(theirs, kept, "%d", ",")

        def judged(seconds: float, cold: float = np.nan) -> Outcome:
            with np.load(vectors) as saved:
                nodes, rows = saved["nodes"], saved["vectors"]
            by_node = np.zeros((nodes.max() + 1, rows.shape[1]), np.float32)
            by_node[nodes] = rows
            has_truth = nmi and known.community is not None
            found = graphs.community_nmi(rows, known.community[nodes]) if has_truth else np.nan
            return Outcome(seconds, cold, graphs.link_auc(by_node, held, unlinked), found)

        first = judged(embed_file(ours, vectors))
        request = {"edges": theirs, "vectors": vectors, "settings": settings}
        python = peer_python("pecanpy")
        cold, peer = best_time(lambda: run_apart("benchmarks.world_node2vec", request, python), 1)
        return [first, judged(peer["seconds"], cold)]


if __name__ == "__main__":
    for name, known in {
        "karate club": graphs.karate_club(),
        "Les Misérables": graphs.les_miserables(),
        "LFR, mixing 0.2": graphs.lfr(2000, 100, 0.2),
        "LFR, mixing 0.4": graphs.lfr(2000, 101, 0.4),
    }.items():
        for who, outcome in zip(("Gridlens", "PecanPy"), both(known, {}), strict=True):
            print(f"{name}, {who}: AUC {outcome.auc:.2f}, NMI {outcome.nmi:.2f}", flush=True)
