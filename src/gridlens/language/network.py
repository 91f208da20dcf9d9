"""Running queries through any causal model, in plain batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gridlens.core.matmul import linear
from gridlens.language.queries import Edit, Query, Site, Tokens
from gridlens.language.sites import Sites

# Tokens in a batch: what a processor's cache holds, and what keeps a GPU busy.
BATCH_TOKENS = {"cpu": 768, "cuda": 4096}
# Logits held at once, which bounds the batch of a model with a large vocabulary.
MAX_LOGITS = 2**28
HEAD_SLICE = {"cpu": 2048, "cuda": 32768}

Activations = dict[tuple[Site, int], Tensor]


class Reads(NamedTuple):
    """The scored tokens of a batch."""

    rows: Tensor  # the distinct rows of activations that predict one
    which: Tensor  # for each token, its index in `rows`
    tokens: Tensor


class Batch(NamedTuple):
    """Queries as they are packed for one pass."""

    paths: Sequence[NDArray[np.int64]]  # each query's rows of activations
    run: Callable[[Reads, bool], Tensor]  # each token's log-probability, or else its logit


def apply_edits(edits: dict[tuple[int, int], Edit], hidden: Tensor) -> Tensor:
    hidden = hidden.clone()
    for (row, column), edit in edits.items():
        height, width = edit.values.shape
        place = hidden[row : row + height, column : column + width]
        (place.copy_ if edit.replace else place.add_)(edit.values)
    return hidden


def head_parts(head: Any) -> list[tuple[Tensor, Tensor | None]]:
    """The weight and bias of the output head, for one slice of the vocabulary after another."""
    weights = head.weight.split(HEAD_SLICE[head.weight.device.type])
    biases = [None] * len(weights) if head.bias is None else head.bias.split(len(weights[0]))
    return list(zip(weights, biases, strict=True))


def float_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """In bfloat16, logits near 100 would be rounded to halves."""
    return linear(x.float(), weight.float(), None if bias is None else bias.float())


def float_logits(head: nn.Module, hidden: Tensor) -> Tensor:
    return torch.cat([float_linear(hidden, *part) for part in head_parts(head)], -1)


class Network:
    def __init__(self, module: Any) -> None:
        self.module, self.sites = module, Sites(module)
        self.device: torch.device = module.device
        self.batch_tokens = BATCH_TOKENS[self.device.type]
        self.speed_up()
        head = module.get_output_embeddings()
        if isinstance(head, nn.Linear) and module.dtype != torch.float32:
            head.forward = partial(float_logits, head)  # type: ignore[method-assign]

    def speed_up(self) -> None:
        # The layers stay as they are, because some models read their weights directly.
        for part in self.module.modules():
            if type(part) is nn.Linear:
                part.forward = partial(linear, weight=part.weight, bias=part.bias)  # type: ignore[method-assign]

    def batches(self, queries: Sequence[Query]) -> Iterator[list[int]]:
        """Batches of one length: with no padding, no model can let a row's batch affect it."""
        tokens = min(self.batch_tokens, MAX_LOGITS // self.sites.config.vocab_size)
        order = sorted(enumerate(queries), key=lambda pair: (len(pair[1].tokens), pair[1].tokens))
        for length, group in groupby(order, lambda pair: len(pair[1].tokens)):
            indices, size = [index for index, _ in group], 2 * max(tokens // length // 2, 1)
            yield from (indices[start : start + size] for start in range(0, len(indices), size))

    def pack(self, queries: Sequence[Query]) -> Batch:
        distinct: dict[tuple[Tokens, int], int] = {}
        rows = [
            distinct.setdefault((each.inputs, id(each.edits)), len(distinct)) for each in queries
        ]
        tokens = torch.tensor([inputs for inputs, _ in distinct], device=self.device)
        paths = np.arange(tokens.numel()).reshape(tokens.shape)[rows]
        return Batch(list(paths), partial(self.run_batch, tokens))

    def run_batch(self, tokens: Tensor, reads: Reads, normalise: bool) -> Tensor:
        # The model still caps or scales the logits itself, but only of the rows that are read.
        with self.module.get_output_embeddings().register_forward_pre_hook(
            lambda _, args: args[0].flatten(0, -2)[None, reads.rows]
        ):
            logits = self.module(input_ids=tokens, use_cache=False).logits[0].float()
        return (logits.log_softmax(-1) if normalise else logits)[reads.which, reads.tokens]

    def evaluate(self, queries: Sequence[Query], batch: Batch, normalise: bool) -> list[Tensor]:
        """For each query, a value for each of its scored tokens."""
        edits: dict[tuple[Site, int], dict[tuple[int, int], Edit]] = {}
        predicting = []
        for query, path in zip(queries, batch.paths, strict=True):
            predicting.append(path[query.start - 1 :])
            for edit in query.edits:
                place = int(path[edit.position]), edit.column
                edits.setdefault((edit.site, edit.layer), {})[place] = edit
        rows, which = np.unique(np.concatenate(predicting), return_inverse=True)
        tokens = np.concatenate([query.tokens[query.start :] for query in queries])
        reads = Reads(*(torch.as_tensor(x, device=self.device) for x in (rows, which, tokens)))
        with ExitStack() as taps:
            for (site, layer), placed in edits.items():
                taps.enter_context(self.sites.tap(site, layer, partial(apply_edits, placed)))
            values = batch.run(reads, normalise).cpu().double()
        return list(values.split([len(rows) for rows in predicting]))

    def token_scores(self, queries: Sequence[Query], normalise: bool = True) -> list[Tensor]:
        """The log-probabilities of each query's scored tokens or, without `normalise`, logits."""
        found: dict[int, Tensor] = {}
        for indices in self.batches(queries):
            chosen = [queries[index] for index in indices]
            found |= zip(indices, self.evaluate(chosen, self.pack(chosen), normalise), strict=True)
        return [found[index] for index in range(len(queries))]

    def scores(self, queries: Sequence[Query], normalise: bool = True) -> Tensor:
        """The sums of those."""
        sums = [values.sum() for values in self.token_scores(queries, normalise)]
        return torch.stack(sums) if sums else torch.zeros(0, dtype=torch.float64)

    def activations(self, contexts: Sequence[Tokens], *sites: Site) -> list[Activations]:
        """For each context, site and layer, a matrix with a row for each token.

        In a tree, the last layer writes to the stream only at a context's last token.
        """
        queries = [Query((*context, 0), len(context)) for context in contexts]
        found: list[Activations] = [{} for _ in contexts]

        def keep(
            paths: dict[int, NDArray[np.int64]], place: tuple[Site, int], hidden: Tensor
        ) -> Tensor:
            for index, path in paths.items():
                found[index][place] = hidden[path]
            return hidden

        places = [(site, layer) for site in sites for layer in self.sites.layers(site)]
        for indices in self.batches(queries):
            chosen = [queries[index] for index in indices]
            batch = self.pack(chosen)
            paths = dict(zip(indices, batch.paths, strict=True))
            with ExitStack() as taps:
                for place in places:
                    taps.enter_context(self.sites.tap(*place, partial(keep, paths, place)))
                self.evaluate(chosen, batch, normalise=False)
        return found

    @cached_property
    def is_additive(self) -> bool:
        """Whether the final stream is the first plus what `attention` and `mlp` hold."""
        blocks = self.sites.blocks
        if len(self.sites.projections) < len(blocks) or not all(hasattr(b, "mlp") for b in blocks):
            return False
        (found,) = self.activations([(3, 4, 5)], "stream", "attention", "mlp", "final")
        writes = [
            rows[-1].float() for (site, _), rows in found.items() if site in ("attention", "mlp")
        ]
        final = found["final", len(blocks) - 1][-1].float()
        error = found["stream", 0][-1] + torch.stack(writes).sum(0) - final
        return bool(error.norm() < max(1e-3, 8 * torch.finfo(self.module.dtype).eps) * final.norm())
