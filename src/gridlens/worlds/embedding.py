"""A cell's embedding: the sum of the labels of the cells that share its walks."""

from typing import Any

import numpy as np

from gridlens.core.native import compiled
from gridlens.core.progress import Progress
from gridlens.core.seeds import generator
from gridlens.worlds.contexts import context_sums
from gridlens.worlds.expectation import expected_sums
from gridlens.worlds.graph import Graph, Paths, counted
from gridlens.worlds.limits import check_embedding_size
from gridlens.worlds.settings import Walks
from gridlens.worlds.space import Array, Space
from gridlens.worlds.threads import in_order
from gridlens.worlds.walks import Walker


def embed(world: Space, settings: Walks, seed: int = 0, threads: int = 1) -> Array:
    """One float32 row for each cell, ordered as `places`; the same on any number of threads."""
    check_embedding_size(len(world), settings)
    labels = random_labels(len(world), settings, seed)
    if isinstance(world, Graph) and world.paths:
        return recorded_sums(world.paths, labels, settings)
    if settings.exact:
        return expected_sums(world, labels, settings, threads)
    walker = Walker(world, settings, seed)
    batches = in_order(
        lambda number: context_sums(world, walker.batch(number), labels, settings),
        range(walker.batches),
        threads,
    )
    embedding = np.zeros(labels.shape, np.float32)
    progress = Progress("batches of walks", walker.batches)
    for done, (cells, sums) in enumerate(batches, 1):
        add_rows(embedding, cells, sums)
        progress.update(done)
    return embedding


def recorded_sums(paths: Paths, labels: Array, settings: Walks) -> Array:
    values = labels.astype(np.float32)
    lags = range(1, settings.reach + 1)
    counts = (counted(*paths.pairs(lag), len(labels)).astype(np.float32) for lag in lags)
    if not settings.order:
        later: Any = sum(counts)
        return (later + later.T) @ values
    sums = np.zeros_like(values)
    for lag, later in zip(lags, counts, strict=True):
        sums += later @ np.roll(values, lag, axis=1) + later.T @ np.roll(values, -lag, axis=1)
    return sums


@compiled
def add_rows(total: Array, rows: Array, values: Array) -> None:
    for place, row in enumerate(rows):
        for column in range(values.shape[1]):
            total[row, column] += values[place, column]


def random_labels(cells: int, settings: Walks, seed: int) -> Array:
    """Rows of ±1: everywhere if dense, and at one place in each of `nonzero` spans if sparse."""
    random = generator(seed, "labels")
    count = settings.dimension if settings.labels == "dense" else settings.nonzero
    bits = np.frombuffer(random.bytes(-(-cells * count // 8)), np.uint8)
    signs = np.unpackbits(bits, count=cells * count).view(np.int8).reshape(cells, count)
    signs += signs - 1
    if settings.labels == "dense":
        return signs
    edges = np.arange(count + 1) * settings.dimension // count
    labels = np.zeros((cells, settings.dimension), np.int8)
    np.put_along_axis(labels, random.integers(edges[:-1], edges[1:], signs.shape), signs, axis=1)
    return labels
