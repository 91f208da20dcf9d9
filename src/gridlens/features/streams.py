"""The stream at the last tokens of windows, and what a change to it does to the decision.

Layer `n` is the stream after `n` blocks, so layer 0 holds the embeddings alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.errors import GridlensError
from gridlens.core.seeds import generator
from gridlens.core.settings import unknown
from gridlens.core.vectors import unit
from gridlens.models.architecture import Card
from gridlens.models.network import LAST_TOKEN, DecisionTransformer, Inputs, Past
from gridlens.models.windows import Windows

TOKENS_AT_ONCE = 4096


def stream_sites(card: Card) -> list[str]:
    """By layer."""
    return [*(f"{layer}.residual" for layer in range(card.architecture.layers)), "final"]


def untrained_like(model: DecisionTransformer, seed: int) -> DecisionTransformer:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(generator(seed, "untrained").integers(2**62)))
        return DecisionTransformer(model.card).requires_grad_(False).to(model.items.device)


def parts_of(windows: int, card: Card) -> Iterator[slice]:
    size = max(1, TOKENS_AT_ONCE // card.architecture.tokens)
    return (slice(start, start + size) for start in range(0, windows, size))


@torch.inference_mode()
def last_activations(
    model: DecisionTransformer, windows: Windows, sites: Sequence[str], tokens: int = 1
) -> list[NDArray[np.float32]]:
    """For each site, an array by window, each of its last `tokens` tokens, and feature."""
    layers, parts = range(model.card.architecture.layers), ("neurons", "attention", "mlp")
    known = stream_sites(model.card) + [f"{layer}.{part}" for layer in layers for part in parts]
    for site in set(sites) - set(known):
        raise GridlensError(unknown("site", site, known))
    if not len(windows):
        raise GridlensError("windows: give at least one")
    found: dict[str, list[Tensor]] = {site: [] for site in sites}

    def keep(site: str, activations: Tensor) -> Tensor:
        if site in found:
            found[site].append(activations[:, -tokens:].to("cpu", copy=True))
        return activations

    for part in parts_of(len(windows), model.card):
        model(windows[part], slice(-tokens, None), keep)
    return [torch.cat(found[site]).numpy() for site in sites]


class Reruns:
    """Windows that are decided again with their last tokens changed. The others are run once."""

    @torch.inference_mode()
    def __init__(self, model: DecisionTransformer, windows: Windows, tokens: int = 1) -> None:
        self.model = model
        stream = model.embed(Inputs.of(windows, model.items.device))
        self.past: Past | None = [] if tokens < stream.shape[1] else None
        if self.past is not None:
            model.transform(stream[:, :-tokens], LAST_TOKEN, past=self.past)
        sites: dict[str, Tensor] = {}
        last = stream[:, -tokens:]
        logits = model.transform(last, slice(None), sites.setdefault, self.past)
        self.streams = [sites[site] for site in stream_sites(model.card)]
        self.actions = logits[:, -1].softmax(-1)

    @torch.inference_mode()
    def effect(self, layer: int, token: int, moves: NDArray[Any]) -> NDArray[Any]:
        """The total variation of each window's action probabilities when a token is moved."""
        stream = self.streams[layer].clone()
        stream[:, token] += stream.new_tensor(moves)
        logits = self.model.transform(stream, LAST_TOKEN, past=self.past, first_layer=layer)
        return (logits[:, -1].softmax(-1) - self.actions).abs().sum(1).numpy(force=True) / 2

    def effects(
        self, layer: int, token: int, moves: NDArray[Any], random: np.random.Generator
    ) -> NDArray[Any]:
        """Two rows: that, and the same for equally long moves, each in a random direction."""
        if layer == len(self.model.blocks) and token != -1:
            return np.zeros((2, len(moves)))  # nothing reads it
        lengths = np.linalg.norm(moves, axis=1, keepdims=True)
        others = lengths * unit(random.standard_normal(moves.shape, np.float32))
        return np.array([self.effect(layer, token, each) for each in (moves, others)])
