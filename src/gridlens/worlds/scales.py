"""An embedding at several scales: labels smoothed through the steps that walks took."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu
from threadpoolctl import threadpool_limits

from gridlens.core.native import compiled
from gridlens.core.seeds import generator
from gridlens.worlds.embedding import random_labels
from gridlens.worlds.graph import Graph, counted
from gridlens.worlds.limits import scales_dimension
from gridlens.worlds.settings import Walks
from gridlens.worlds.space import Array, Space, as_chances, without_diagonal
from gridlens.worlds.vectors import membership, unit_rows
from gridlens.worlds.walks import Walker

GROWTH = 4  # of the reach, from one scale to the next
# With this cosine to their part's mean, any two cells are alike enough for the navigator.
BLURRED = 0.85
MOST_WIDENING = 2  # at each scale
MOST_SCALES = 14
MOST_STEPPED_SCALES = 4  # the last takes 64 products
# A square grid's breadth is about 1, and a random graph's a third of its number of nodes.
BREADTH_TO_FACTORISE = 100


def step_counts(
    world: Space, settings: Walks, seed: int, shares: Sequence[float] = (1,)
) -> list[tuple[int, sparse.csr_array]]:
    """For each share of the walks, their number and how often they stepped between two cells."""
    random = generator(seed, "shares of walks")
    if isinstance(world, Graph) and (paths := world.paths):
        draws = random.random(paths.path[-1] + 1)
        parts = (paths.only(draws[paths.path] < share) for share in shares)
        return [(int(part.is_start.sum()), counted(*part.pairs(1), len(world))) for part in parts]
    walker, slots = Walker(world, settings, seed), world.transitions
    order = np.argsort(shares)
    counts, walks = np.zeros((len(shares), slots.nnz)), np.zeros(len(shares), int)
    for number in range(walker.batches):
        batch = walker.batch(number)
        # Each walk is counted once, for the least share that has it.
        least = np.searchsorted(np.sort(shares), random.random(len(batch)), "right")
        count_steps(batch, least, slots.indptr, slots.indices, counts)
        walks += np.bincount(least, minlength=len(shares))[: len(shares)]
    return [
        (
            int(walks[: rank + 1].sum()),
            sparse.csr_array((data, slots.indices, slots.indptr), slots.shape),
        )
        for rank in np.argsort(order)
        for data in [counts[: rank + 1].sum(axis=0)]
    ]


@compiled
def count_steps(walks: Array, rows: Array, starts: Array, targets: Array, counts: Array) -> None:
    for walk in range(len(walks)):
        if rows[walk] < len(counts):
            for step in range(walks.shape[1] - 1):
                slot, size = starts[walks[walk, step]], starts[walks[walk, step] + 1]
                size -= slot
                while size > 1:
                    half = size // 2
                    slot += half * (targets[slot + half] <= walks[walk, step + 1])
                    size -= half
                counts[rows[walk], slot] += 1


def averaging(chances: sparse.csr_array, mean_length: int) -> SuperLU:
    """Solving with this gives the mean over where walks end that may stop at each step."""
    system = (mean_length + 1) * sparse.eye_array(chances.shape[0]) - mean_length * chances
    # With no pivoting, solving only ever adds terms of one sign.
    options = {"SymmetricMode": True}
    return splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def can_factorise(links: sparse.csr_array) -> bool:
    """Whether the factors stay sparse, as they do for maps and roads but not for friendships."""
    links = (links + links.T + sparse.eye_array(links.shape[0])).tocsr()
    rank = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[links.indices], links.indptr[:-1])
    return bool(np.square(widths, dtype=float).mean() <= BREADTH_TO_FACTORISE * len(rank))


def solved(chances: sparse.csr_array, reach: int, vectors: Array) -> Array:
    return averaging(chances, reach).solve(vectors)


def stepped(chances: sparse.csr_array, reach: int, vectors: Array) -> Array:
    # A walker that may wait does not swing between the two sides of a bipartite graph.
    lazy = ((chances + sparse.eye_array(chances.shape[0])) / 2).astype(np.float32).tocsr()
    for _ in range(reach):
        vectors = lazy @ vectors
    return vectors


def widen_narrows(counts: sparse.csr_array, units: Array) -> None:
    """Count a step for more, the further it moves the vector than the median step does.

    Walks seldom find a door or a teleporter, so routes would prefer wide ways to short ones."""
    gaps = np.empty(counts.nnz)
    measure_gaps(gaps, counts.indptr, counts.indices, units)
    if counts.nnz and (usual := np.median(gaps)):
        counts.data *= (gaps / usual).clip(1, MOST_WIDENING)


@compiled
def measure_gaps(gaps: Array, starts: Array, targets: Array, units: Array) -> None:
    for cell in range(len(units)):
        for slot in range(starts[cell], starts[cell + 1]):
            total = np.float32(0)
            for column in range(units.shape[1]):
                total += (units[cell, column] - units[targets[slot], column]) ** 2
            gaps[slot] = np.sqrt(total)


def embed_at_scales(counts: sparse.csr_array, settings: Walks, seed: int) -> Array:
    """Unit vectors by scale and cell. Each scale smooths the one before, until all are alike.

    Steps count both ways: smoothing along one-way steps alone drains every vector to the sinks."""
    size, counts = counts.shape[0], without_diagonal(counts + counts.T)
    counts.eliminate_zeros()
    part = csgraph.connected_components(counts, directed=False)[1]
    dimension = scales_dimension(size, settings)
    vectors = random_labels(size, Walks(dimension=dimension), seed).astype(np.float32)
    # So that a hub's label does not drown its neighbours'.
    vectors /= np.sqrt(counts.sum(axis=1).clip(1))[:, None]
    smooth, most = (
        (solved, MOST_SCALES) if can_factorise(counts) else (stepped, MOST_STEPPED_SCALES)
    )
    # Pages that are never written take no memory.
    units = np.empty((most, size, dimension), np.float32)
    with threadpool_limits(1):  # sums split over threads would round differently
        for scale in range(most):
            vectors = smooth(as_chances(counts), GROWTH**scale, vectors)
            units[scale] = unit_rows(vectors)
            means = unit_rows(membership(part) @ units[scale])
            if np.einsum("ij,ij->i", units[scale], means[part]).min() > BLURRED:
                break
            widen_narrows(counts, units[scale])
    return units[: scale + 1]


def learn_scales(world: Space, settings: Walks, seed: int = 0) -> Array:
    [(_, counts)] = step_counts(world, settings, seed)
    return embed_at_scales(counts, settings, seed)
