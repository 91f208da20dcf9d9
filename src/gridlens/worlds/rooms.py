"""Rooms and doors from the embedding alone: no map, no coordinates and no counts."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.spatial.distance import squareform
from threadpoolctl import threadpool_limits

from gridlens.worlds.limits import check_rooms_size
from gridlens.worlds.space import Array
from gridlens.worlds.vectors import membership, pairwise_distances, unit_rows

SMALLEST_MEAN_ROOM = 8  # cells
SIDES = 4
OPEN_BORDER = 0.35  # of the smaller piece's width; a door alone gives one pair at most
LEAST_BALANCE = 0.5  # a door's cosine with its second room, over that with its first
RIVALS = 8


def find_rooms(embedding: Array) -> tuple[Array, Array]:
    """Each cell's room, and whether it is a door."""
    check_rooms_size(len(embedding))
    vectors = unit_rows(embedding)
    with threadpool_limits(1):  # sums split over threads would round differently
        apart = pairwise_distances(vectors)
        pieces = cluster(apart)
        rooms = join_open_borders(pieces, apart)
        return rooms, find_doors(vectors, pieces, rooms, apart)


def cluster(apart: Array) -> Array:
    """Ward's tree, cut where the mean silhouette is highest."""
    if len(apart) < 2 * SMALLEST_MEAN_ROOM:
        return np.zeros(len(apart), np.int32)
    tree = hierarchy.linkage(squareform(apart, checks=False), "ward")
    cells = np.arange(len(apart))
    groups, joins = cut(tree, len(apart) // SMALLEST_MEAN_ROOM)
    sums, sizes = (membership(groups) @ apart).astype(np.float64), np.bincount(groups)
    nearest, outside = np.zeros_like(groups), np.zeros(len(apart))
    stale = cells
    best, best_groups = -np.inf, groups
    for kept, merged in joins:
        means = sums[:, stale] / sizes[:, None]
        means[groups[stale], np.arange(len(stale))] = np.inf
        nearest[stale], outside[stale] = means.argmin(axis=0), means.min(axis=0)
        inside = sums[groups, cells] / (sizes[groups] - 1).clip(1)
        silhouette = (outside - inside) / np.maximum(inside, outside).clip(1e-12)
        if (score := np.mean(silhouette * (sizes[groups] > 1))) > best:
            best, best_groups = score, groups
        groups = np.where(groups == merged, kept, groups)
        sums[kept] += sums[merged]
        sizes[kept] += sizes[merged]
        sums[merged] = np.inf
        # A merged group is no nearer than its nearer half, so only these cells can change.
        stale = np.flatnonzero((nearest == kept) | (nearest == merged))
    return np.unique(best_groups, return_inverse=True)[1].astype(np.int32)


def cut(tree: Array, count: int) -> tuple[Array, Array]:
    """The groups when `count` are left, and the pairs of them that merge from then on."""
    children = tree[:, :2].astype(np.int64)
    size = len(tree) + 1
    first_leaf = np.arange(2 * size - 1)
    for node, (left, _) in enumerate(children, size):
        first_leaf[node] = first_leaf[left]
    leader = first_leaf.copy()
    for node in reversed(range(size - count)):
        leader[children[node]] = leader[size + node]
    leaders, groups = np.unique(leader[:size], return_inverse=True)
    return groups, np.searchsorted(leaders, first_leaf[children[size - count :]])


def join_open_borders(pieces: Array, apart: Array) -> Array:
    """Ward cuts a large room into pieces. Unlike two rooms, those share a long border:
    pairs of cells, one on each side, that count each other among their nearest."""
    if pieces.max() == 0:
        return pieces
    nearest = np.ravel([np.argpartition(row, SIDES)[: SIDES + 1].tolist() for row in apart])
    cells = np.repeat(np.arange(len(apart)), SIDES + 1)  # each is among its own nearest
    links = sparse.csr_array((np.ones(len(cells)), (cells, nearest)), shape=apart.shape)
    borders = (membership(pieces) @ links.minimum(links.T) @ membership(pieces).T).toarray()
    widths = np.sqrt(np.bincount(pieces))
    is_open = borders > np.maximum(OPEN_BORDER * np.minimum.outer(widths, widths), 1)
    return csgraph.connected_components(is_open)[1][pieces]


def find_doors(vectors: Array, pieces: Array, rooms: Array, apart: Array) -> Array:
    """A door's cosines with two rooms are more nearly equal than its nearest neighbours' are."""
    doors = np.zeros(len(rooms), bool)
    if rooms.max() == 0:
        return doors
    # A room counts by its likest piece, so that a large room competes with a small one.
    likeness = np.full((len(rooms), rooms.max() + 1), -1.0)
    for piece, cosines in enumerate(unit_rows(membership(pieces) @ vectors) @ vectors.T):
        best = likeness[:, rooms[np.argmax(pieces == piece)]]
        np.maximum(best, cosines, out=best)
    pair = np.argsort(likeness, axis=1)[:, -2:]
    second, first = np.take_along_axis(likeness, pair, axis=1).T
    balance = second / first.clip(1e-12)
    pair.sort(axis=1)
    for cell in np.flatnonzero(balance > LEAST_BALANCE):
        same_pair = np.flatnonzero((pair == pair[cell]).all(axis=1))
        rivals = same_pair[np.argsort(apart[cell, same_pair])[: RIVALS + 1]]
        doors[cell] = rivals[balance[rivals].argmax()] == cell
    return doors
