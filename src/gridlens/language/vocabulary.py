"""Words as the model's input embedding has them."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from gridlens.core.errors import GridlensError
from gridlens.language.model import LanguageModel


class Vocabulary:
    """Embeddings, centred on the mean over the tokenizer's vocabulary, and the pool's words."""

    def __init__(self, model: LanguageModel, pool: Sequence[str]) -> None:
        self.encoder = model.encoder
        # Some models pad their embedding with rows that no token uses.
        self.weights = model.network.module.get_input_embeddings().weight[
            : len(self.encoder.tokenizer)
        ]
        self.centre = sum(part.double().sum(0).cpu() for part in self.weights.split(1024)) / len(
            self.weights
        )
        encoded = zip(pool, self.encoder.words(pool), strict=True)
        self.pool = [word for word, tokens in encoded if len(tokens) == 1]
        if not self.pool:
            raise GridlensError("pool: none of its words is a single token for this model")
        self.pool_vectors = self.vectors(self.pool)

    def vectors(self, words: Sequence[str]) -> Tensor:
        """A word of several tokens is their mean."""
        rows = [self.weights[list(tokens)].double().mean(0) for tokens in self.encoder.words(words)]
        return torch.stack(rows).cpu() - self.centre

    def apart_from(self, words: Iterable[str], needed: int) -> list[int]:
        """The pool's indices, without these words or their plurals in any letter case."""
        taken = {word.strip().casefold() + ending for word in words for ending in ("", "s", "es")}
        kept = [index for index, word in enumerate(self.pool) if word.casefold() not in taken]
        if len(kept) < needed:
            raise GridlensError(
                f"pool: needs {needed} words that are single tokens for this model and are "
                f"neither cues nor answers, but has {len(kept)}"
            )
        return kept


def cosines(vectors: Tensor, other: Tensor) -> Tensor:
    return (vectors * other).sum(-1) / (vectors.norm(dim=-1) * other.norm(dim=-1))
