"""Walk embeddings beside torch's index_add and gensim; the 3D view beside scikit-learn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from scipy.spatial.distance import pdist
from torch.nn.functional import embedding_bag

from benchmarks.harness import THREADS, Comparison, best_time, peer_python, run_apart
from benchmarks.world_inputs import cluttered_world
from gridlens.worlds.embedding import embed, random_labels
from gridlens.worlds.settings import Walks
from gridlens.worlds.walks import Walker
from gridlens.worlds.world import World

# The larger world gets DeepWalk's usual sizes: the defaults would keep the peers for many minutes.
SIZES = {
    2500: {"walks": 100, "length": 50, "dimension": 256},
    50_000: {"walks": 10, "length": 40, "dimension": 128},
}
WINDOW = 5
PEER_BATCHES = (32, 128, 512, 2048)
VIEW_CELLS = 8000


def comparisons() -> Iterator[Comparison]:
    torch.set_num_threads(THREADS)
    for cells, sizes in SIZES.items():
        world = cluttered_world(cells)
        yield beside_index_add(world, Walks(**sizes, window=WINDOW), target=10)
        yield beside_index_add(world, Walks(**sizes), target=3)
    yield beside_deepwalk(cluttered_world(min(SIZES)), Walks(**SIZES[50_000], window=WINDOW))
    yield beside_isomap()


def all_walks(world: World, settings: Walks) -> np.ndarray:
    walker = Walker(world, settings, seed=0)
    return np.vstack([walker.batch(number) for number in range(walker.batches)]).astype(np.int64)


def index_add(walks: torch.Tensor, labels: torch.Tensor, window: int | None, batch: int):
    """The same sums. Fused bags beat shifted copies, running sums and a banded product."""
    steps = torch.arange(walks.shape[1])
    own, other = ((steps[:, None] - steps).abs() <= (window or 0)).nonzero(as_tuple=True)
    firsts = torch.searchsorted(own.contiguous(), steps)
    sums = torch.zeros_like(labels)
    for part in walks.split(batch):
        if window:
            offsets = (torch.arange(len(part))[:, None] * len(other) + firsts).view(-1)
            contexts = embedding_bag(part[:, other].view(-1), labels, offsets, mode="sum")
        else:
            contexts = embedding_bag(part, labels, mode="sum").repeat_interleave(len(steps), dim=0)
        sums.index_add_(0, part.view(-1), contexts)
    return sums - torch.bincount(walks.reshape(-1), minlength=len(labels))[:, None] * labels


def describe(world: World, settings: Walks) -> tuple[str, str]:
    context = f"window {settings.window}" if settings.window else "whole walk"
    sizes = f"{settings.walks} walks of {settings.length}, dimension {settings.dimension}"
    return f"walk embeddings, {len(world):,} cells, {context}", sizes


def beside_index_add(world: World, settings: Walks, target: float) -> Comparison:
    seconds, ours = best_time(lambda: embed(world, settings, 0, THREADS))
    walks = torch.from_numpy(all_walks(world, settings))
    labels = torch.from_numpy(random_labels(len(world), settings, 0)).float()
    trial = partial(index_add, walks[:16384], labels, settings.window)
    batch = min(PEER_BATCHES, key=lambda batch: best_time(partial(trial, batch), 2)[0])
    peer_seconds, theirs = best_time(lambda: index_add(walks, labels, settings.window, batch), 2)
    np.testing.assert_array_equal(ours, theirs.numpy())
    work, sizes = describe(world, settings)
    note = f"{sizes}; peer's batch {batch} walks; only our time includes drawing walks and labels"
    return Comparison(work, "torch index_add", seconds, peer_seconds, target, note)


def beside_deepwalk(world: World, settings: Walks) -> Comparison:
    seconds, _ = best_time(lambda: embed(world, settings, 0, THREADS))
    with TemporaryDirectory() as folder:
        corpus = f"{folder}/walks.txt"
        np.savetxt(corpus, all_walks(world, settings), "%d")
        request = {"corpus_file": corpus, "vector_size": settings.dimension, "window": WINDOW}
        peer = run_apart("benchmarks.world_deepwalk", request, peer_python("gensim"))
    assert peer["cells"] == len(world)
    work, sizes = describe(world, settings)
    note = f"{sizes}; the same walks, but another method with other answers"
    return Comparison(work, "gensim DeepWalk", seconds, peer["seconds"], None, note)


def beside_isomap() -> Comparison:
    with TemporaryDirectory() as folder:
        embedding = embed(cluttered_world(VIEW_CELLS), Walks(), 0, THREADS)
        np.save(Path(folder, "embedding.npy"), embedding)
        names = "gridlens", "scikit-learn"
        ours, peer = (
            run_apart("benchmarks.world_views", {"folder": folder, "who": who}) for who in names
        )
        apart = [pdist(np.load(Path(folder, f"{who}.npy"))[::8]) for who in names]
    agreement = np.corrcoef(apart)[0, 1]
    assert agreement > 0.99, agreement
    note = (
        f"whole process's peak {ours['peak_mb']:.0f} MB against {peer['peak_mb']:.0f} MB "
        f"({ours['peak_mb'] / peer['peak_mb']:.2f} of it, target 0.2); "
        f"distances correlate {agreement:.4f}"
    )
    work = f"3D view of {VIEW_CELLS:,} cells"
    return Comparison(work, "scikit-learn Isomap", ours["seconds"], peer["seconds"], 10, note)
