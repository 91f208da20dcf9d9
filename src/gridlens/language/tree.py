"""Queries packed into a prefix tree, so that what they share is computed once.

Each node is one row of activations. An edited query branches off at its first edited token, and
its nodes are born only at its first edited layer, as copies of their unedited twins. Rows are
in order of birth, so those alive at any layer come first.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.matmul import linear
from gridlens.language.queries import Query, Tokens, shared_length

Rows = NDArray[np.int64]
# From this many scores in a head's tile, the faster product is worth a call for each head.
LARGE_TILE = 2**15


class Branch(NamedTuple):
    path: Rows  # the row of each token, from the root
    fork: int  # the position from which the rows are this branch's own


class Tile(NamedTuple):
    """Neighbouring rows and their few ancestors, which keep attention linear in the tree's size."""

    rows: slice
    keys: Tensor | slice
    mask: Tensor  # added to each row's scores for the last keys; all rows see the earlier ones


def fork_of(query: Query) -> int:
    return min(edit.position for edit in query.edits)


def birth_of(query: Query) -> int:
    return min(edit.layer for edit in query.edits)


def repeats(query: Query, earlier: Query | None) -> bool:
    """Whether two queries differ only in their last token, which is read and never run."""
    return earlier is not None and query.edits is earlier.edits and query.inputs == earlier.inputs


def tree_batches(queries: Sequence[Query], size: int) -> Iterator[list[int]]:
    """Indices of the queries, in groups whose trees have about `size` nodes."""
    batch: list[int] = []
    nodes, earlier = 0, None
    for index in sorted(range(len(queries)), key=lambda index: queries[index].inputs):
        query = queries[index]
        if not repeats(query, earlier):
            shared = shared_length(query.inputs, earlier.inputs) if earlier else 0
            added = len(query.inputs) - shared
            added += len(query.inputs) - fork_of(query) if query.edits else 0
            # A new batch must run the shared tokens again, which has to pay.
            if batch and nodes + added > max(size, 2 * shared):
                yield batch
                batch, nodes, added = [], 0, added + shared
            nodes += added
        batch.append(index)
        earlier = query
    if batch:
        yield batch


class Tree:
    def __init__(self, queries: Sequence[Query], tile_size: int, device: torch.device) -> None:
        self.device = device
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.branches: dict[int, list[Branch]] = {0: []}  # by the layer of their birth
        self.twins: dict[int, list[int]] = {}
        self.paths = list(self.add_unedited(queries))
        self.add_edited(queries)
        self.position_ids = torch.tensor(self.positions, device=device)
        self.tiles = [
            tile for branches in self.branches.values() for tile in self.tile(branches, tile_size)
        ]

    def add_branch(self, trunk: Rows, tokens: Tokens, birth: int) -> Rows:
        fork, first = len(trunk), len(self.tokens)
        self.tokens += tokens[fork:]
        self.positions += range(fork, len(tokens))
        path = np.concatenate([trunk, np.arange(first, len(self.tokens))])
        self.branches.setdefault(birth, []).append(Branch(path, fork))
        return path

    def add_unedited(self, queries: Sequence[Query]) -> Iterator[Rows]:
        path: Rows = np.arange(0)
        earlier: Tokens = ()
        for query in queries:
            if (shared := shared_length(query.inputs, earlier)) < len(query.inputs):
                path, earlier = self.add_branch(path[:shared], query.inputs, 0), query.inputs
            yield path[: len(query.inputs)]

    def add_edited(self, queries: Sequence[Query]) -> None:
        edited = [index for index, query in enumerate(queries) if query.edits]
        earlier = None
        for index in sorted(edited, key=lambda index: birth_of(queries[index])):
            query, plain = queries[index], self.paths[index]
            if not repeats(query, earlier):
                fork, birth = fork_of(query), birth_of(query)
                path = self.add_branch(plain[:fork], query.inputs, birth)
                self.twins.setdefault(birth, []).extend(plain[fork:].tolist())
            self.paths[index], earlier = path, query

    def tile(self, branches: list[Branch], size: int) -> Iterator[Tile]:
        pieces = [
            Branch(path[: start + size], start)
            for path, fork in branches
            for start in range(fork, len(path), size)
        ]
        for _, group in groupby(pieces, lambda piece: piece.path[piece.fork] // size):
            members = list(group)
            first, last = int(members[0].path[members[0].fork]), int(members[-1].path[-1])
            keys = np.unique(np.concatenate([piece.path for piece in members]))
            unseen = np.ones((last + 1 - first, len(keys)), dtype=bool)
            for path, fork in members:
                own = slice(path[fork] - first, path[-1] + 1 - first)
                unseen[own, np.searchsorted(keys, path)] = path > path[fork:, None]
            seen_by_all = int(np.argmax(np.r_[unseen.any(0), True]))
            mask = np.where(unseen[:, seen_by_all:], np.float32(-np.inf), np.float32(0))
            is_range = last + 1 - keys[0] == len(keys)
            yield Tile(
                slice(first, last + 1),
                slice(keys[0], last + 1) if is_range else torch.as_tensor(keys, device=self.device),
                torch.as_tensor(mask, device=self.device),
            )

    def alive(self, layer: int) -> int:
        return len(self.tokens) - sum(
            len(rows) for born, rows in self.twins.items() if born > layer
        )


def capped(logits: Tensor, cap: float | None) -> Tensor:
    return torch.tanh(logits / cap) * cap if cap else logits


def tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    tree: Tree,
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **unused: Any,
) -> tuple[Tensor, None]:
    """An implementation for transformers' `AttentionInterface`: rows see only their ancestors.

    On tiles, torch's fused attention is no faster, and its rounding varies with the threads.
    """

    def attend(tile: Tile, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """For one key head, or for all at once. Several query heads may share each."""
        product = linear if key.dim() == 2 else lambda x, weight: x @ weight.mT
        scores = capped(product(query.flatten(-3, -2), key), softcap)
        by_row = scores.view(-1, query.shape[-2], key.shape[-2])
        by_row[..., key.shape[-2] - tile.mask.shape[1] :].add_(tile.mask)
        if sliding_window:
            distances = tree.position_ids[tile.rows, None] - tree.position_ids[tile.keys]
            by_row.masked_fill_(distances >= sliding_window, -torch.inf)
        weights = scores.softmax(-1, dtype=torch.float32).to(value.dtype)
        return product(weights, value.mT).view(len(by_row), query.shape[-2], -1).transpose(0, 1)

    query = query[0].unflatten(0, (key.shape[1], -1)) * scaling
    key, value = key[0].transpose(0, 1), value[0].transpose(0, 1)
    outputs = []
    for tile in tree.tiles:
        if tile.rows.start >= len(key):
            break
        asking = query[:, :, tile.rows]
        keys, values = (rows_of(x, tile.keys).transpose(0, 1) for x in (key, value))
        if key.is_cpu and asking.shape[1] * asking.shape[2] * keys.shape[1] >= LARGE_TILE:
            heads = zip(asking, keys.contiguous(), values.contiguous(), strict=True)
            outputs.append(torch.cat([attend(tile, *head) for head in heads], dim=1))
        else:
            outputs.append(attend(tile, asking, keys, values))
    return torch.cat(outputs)[None], None


def rows_of(matrix: Tensor, rows: Tensor | slice) -> Tensor:
    return matrix[rows] if isinstance(rows, slice) else matrix.index_select(0, rows)
