"""Causal attention and its gradient as compiled loops, for training on a CPU.

A head's matrices are so small that `torch.bmm` spends most of its time on setting up each product
and on copies into its layout. These loops read the heads where they lie, and skip masked pairs.

Queries and `memory` are indexed by window, token and feature. Queries are the first features of
their array, and keys and values the last two parts of theirs, so one array may hold all three.
Scores are indexed by key, window, head and query, since softmax is fastest along the first axis.
Query `i` sees the first `seen[i]` keys.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.native import compiled
from gridlens.models.vectors import add_scaled, dot, load, prefetch, store, zeros

Array = NDArray[Any]
SCORES_AHEAD = 32


@cache
def loops(size: int) -> tuple[Callable[..., None], ...]:
    """For heads of `size` features."""
    scale = np.float32(size**-0.5)

    def score(queries: Array, memory: Array, seen: Array, scores: Array) -> None:
        heads = scores.shape[2]
        for window in range(len(memory)):
            for head in range(heads):
                at = head * size
                key_at = memory.shape[2] - 2 * heads * size + at
                for i in range(len(seen)):
                    query = load(queries, (window, i, at), size)
                    for j in range(seen[i]):
                        key = load(memory, (window, j, key_at), size)
                        scores[j, window, head, i] = scale * dot(query, key)

    def mix(pattern: Array, memory: Array, seen: Array, output: Array) -> None:
        heads = pattern.shape[2]
        for window in range(len(memory)):
            for head in range(heads):
                at = head * size
                value_at = memory.shape[2] - heads * size + at
                for i in range(len(seen)):
                    total = zeros(size)
                    for j in range(seen[i]):
                        value = load(memory, (window, j, value_at), size)
                        total = add_scaled(total, pattern[j, window, head, i], value)
                    store(output, (window, i, at), total)

    def differentiate(
        queries: Array,
        memory: Array,
        pattern: Array,
        output: Array,
        by_output: Array,
        seen: Array,
        by_queries: Array,
        by_memory: Array,
        by_scores: Array,
    ) -> None:
        tokens, _, heads, _ = pattern.shape
        for window in range(len(memory)):
            for head in range(heads):
                at = head * size
                value_at = memory.shape[2] - heads * size + at
                key_at = value_at - heads * size
                for i in range(len(seen)):
                    by_head, by_query = load(by_output, (window, i, at), size), zeros(size)
                    # The processor cannot guess the order in which the next window is read.
                    prefetch(output, (window + 1, i, at), size)
                    prefetch(by_output, (window + 1, i, at), size)
                    prefetch(queries, (window + 1, i, at), size)
                    prefetch(by_queries, (window + 1, i, at), size)
                    mean = dot(by_head, load(output, (window, i, at), size))
                    for j in range(seen[i]):
                        by_weight = dot(by_head, load(memory, (window, j, value_at), size))
                        by_score = scale * pattern[j, window, head, i] * (by_weight - mean)
                        key = load(memory, (window, j, key_at), size)
                        by_query, by_scores[j, i] = add_scaled(by_query, by_score, key), by_score
                    store(by_queries, (window, i, at), by_query)
                first = 0
                for j in range(tokens):
                    while first < len(seen) and seen[first] <= j:
                        first += 1
                    prefetch(pattern, (j, window + 1, head, 0), SCORES_AHEAD)
                    for part_at in (key_at, value_at):
                        prefetch(memory, (window + 1, j, part_at), size)
                        prefetch(by_memory, (window + 1, j, part_at), size)
                    by_key, by_value = zeros(size), zeros(size)
                    for i in range(first, len(seen)):
                        query = load(queries, (window, i, at), size)
                        by_key = add_scaled(by_key, by_scores[j, i], query)
                        by_head = load(by_output, (window, i, at), size)
                        by_value = add_scaled(by_value, pattern[j, window, head, i], by_head)
                    store(by_memory, (window, j, key_at), by_key)
                    store(by_memory, (window, j, value_at), by_value)

    for loop in (score, mix, differentiate):
        # Numba names its cache files after this. Jobs with other sizes may compile at this moment.
        loop.__qualname__ = f"{loop.__name__}_{size}"
    return compiled(score), compiled(mix), compiled(differentiate)


class CompiledAttention(torch.autograd.Function):
    """The heads' outputs at the wanted tokens, side by side.

    `projected` is the queries and then the memory, or one tensor that holds both. Each is
    contiguous and in float32.
    """

    @staticmethod
    def forward(context: Any, heads: int, wanted: slice, *projected: Tensor) -> Tensor:
        width = sum(each.shape[2] for each in projected) // 3
        score, mix, context.differentiate = loops(width // heads)
        queries, memory = projected[0].numpy(), projected[-1].numpy()
        windows, tokens, _ = memory.shape
        context.seen = seen = np.arange(1, tokens + 1)[wanted].copy()
        # An odd count of windows keeps the keys' rows from competing for the same cache lines.
        scores = projected[0].new_full((tokens, windows | 1, heads, len(seen)), -torch.inf)
        score(queries, memory, seen, scores.numpy())
        pattern, output = scores.softmax(0), scores.new_empty(windows, len(seen), width)
        mix(pattern.numpy(), memory, seen, output.numpy())
        context.save_for_backward(pattern, output, *projected)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        pattern, output, *projected = context.saved_tensors
        found = [torch.empty_like(each) for each in projected]
        given = projected[0], projected[-1], pattern, output, gradient.contiguous()
        filled = found[0], found[-1], pattern.new_empty(len(pattern), len(context.seen))
        context.differentiate(
            *(each.numpy() for each in given), context.seen, *(each.numpy() for each in filled)
        )
        return None, None, *found
