"""The expected sums of labels, by sparse products with the transition matrix."""

import numpy as np

from gridlens.core.native import compiled
from gridlens.core.progress import Progress
from gridlens.worlds.settings import Walks
from gridlens.worlds.space import Array, Space
from gridlens.worlds.threads import in_order

COLUMNS = 32  # at a time, so that the products stay in the processor's cache


def expected_sums(world: Space, labels: Array, settings: Walks, threads: int = 1) -> Array:
    """Σₖ (Dₖ Pᵏ + (Dₖ Pᵏ)ᵀ) labels, where Dₖ counts the visits with k or more steps to come."""
    forward = world.transitions.astype(np.float32)
    backward = forward.T.tocsr()
    present = np.full(len(world), float(settings.walks))
    visits = np.zeros(len(world))
    with_steps_left = {}
    for steps_left in range(settings.length, 0, -1):
        visits += present
        present = present @ world.transitions
        if steps_left <= settings.reach:
            with_steps_left[steps_left] = visits.astype(np.float32)
    dimension = labels.shape[1]
    margin = settings.reach * settings.order

    def block(first: int) -> Array:
        columns = np.arange(first - margin, first + COLUMNS + margin) % dimension
        wide = labels.take(columns, axis=1).astype(np.float32)
        total, spare = np.zeros((2, len(world), COLUMNS), np.float32)
        for lag in range(settings.reach, 0, -1):
            add_scaled(total, with_steps_left[lag], wide, margin + lag * settings.order)
            multiply(backward.indptr, backward.indices, backward.data, total, spare)
            total, spare = spare, total
        spare = np.empty_like(wide)
        for lag in range(1, settings.reach + 1):
            multiply(forward.indptr, forward.indices, forward.data, wide, spare)
            wide, spare = spare, wide
            add_scaled(total, with_steps_left[lag], wide, margin - lag * settings.order)
        return total[:, : dimension - first]

    sums = np.empty(labels.shape, np.float32)
    progress = Progress("dimensions", dimension)
    firsts = range(0, dimension, COLUMNS)
    for first, total in zip(firsts, in_order(block, firsts, threads), strict=True):
        sums[:, first : first + COLUMNS] = total
        progress.update(first + total.shape[1])
    return sums


@compiled
def add_scaled(total: Array, scales: Array, values: Array, first: int) -> None:
    """Adds the columns of `values` from `first` on, with each row times its scale."""
    for row in range(len(total)):
        scale = scales[row]
        for column in range(total.shape[1]):
            total[row, column] += scale * values[row, np.uint32(first + column)]


@compiled
def multiply(starts: Array, targets: Array, weights: Array, values: Array, product: Array) -> None:
    """A CSR matrix times `values`. Unlike scipy's, this product uses the widest vectors."""
    for row in range(len(product)):
        for column in range(product.shape[1]):
            product[row, column] = 0
        for link in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            target, weight = np.uint32(targets[link]), weights[link]
            for column in range(product.shape[1]):
                product[row, column] += weight * values[target, column]
