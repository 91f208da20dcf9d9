"""The decision transformer. One implementation trains, imports and analyses, on any device."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gridlens.core.errors import GridlensError
from gridlens.core.matmul import FastLinear
from gridlens.models.architecture import EMBEDDING_SCALE, Architecture, Card
from gridlens.models.missions import NO_WORD
from gridlens.models.tokens import KINDS, tokens_of
from gridlens.models.windows import PADDING, Windows
from gridlens.trajectories.frames import cell_items, frame_items, item_row
from gridlens.trajectories.vocabulary import CHANNEL_OFFSETS, CHANNELS

# Called with a site's name and its activations; what it returns is used in their place.
Hook = Callable[[str, Tensor], Tensor]
# Each block's keys and values for the tokens so far.
Past = list[Tensor]

EVERY_TOKEN = slice(None)
OBSERVATION_TOKENS = tokens_of("observation")
LAST_TOKEN = slice(-1, None)
# How many kinds of cell a mission can single out at once.
GATES = 4
# On a CPU, torch's softmax of shorter rows is not vectorised.
SOFTMAX_ROW = 16

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "solu": lambda x: x * x.softmax(-1),
}


def unhooked(site: str, activations: Tensor) -> Tensor:
    return activations


def softmax(scores: Tensor) -> Tensor:
    length = scores.shape[-1]
    if length >= SOFTMAX_ROW or not scores.is_cpu:
        return scores.softmax(-1)
    padded = functional.pad(scores, (0, SOFTMAX_ROW - length), value=-torch.inf)
    return padded.softmax(-1)[..., :length]


class Inputs(NamedTuple):
    """`Windows` as tensors."""

    frames: Tensor
    frame: Tensor
    action: Tensor
    returns: Tensor
    time: Tensor
    words: Tensor

    @classmethod
    def of(cls, windows: Windows, device: torch.device | str = "cpu") -> "Inputs":
        types = (torch.uint8, torch.long, torch.long, torch.float32, torch.long, torch.long)
        return cls._make(
            torch.tensor(getattr(windows, name), dtype=dtype, device=device)
            for name, dtype in zip(cls._fields, types, strict=True)
        )


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return FastLinear.apply(x.contiguous(), self.weight, self.bias)

    def activated(self, x: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
        if activation is functional.relu:
            return FastLinear.apply(x.contiguous(), self.weight, self.bias, True)
        return activation(self(x))


def layer_norm(shape: Architecture) -> nn.Module:
    if shape.layer_norm == "none":
        return nn.Identity()
    return nn.LayerNorm(shape.width, elementwise_affine=shape.layer_norm == "learned")


class Block(nn.Module):
    def __init__(self, shape: Architecture, layer: int) -> None:
        super().__init__()
        width, hidden = shape.width, shape.mlp_width or 2 * shape.width
        self.layer, self.heads, self.activation = layer, shape.heads, ACTIVATIONS[shape.activation]
        self.attention_norm, self.mlp_norm = layer_norm(shape), layer_norm(shape)
        self.query, self.key_value = Linear(width, width), Linear(width, 2 * width)
        self.attention_out = Linear(width, width)
        gated = shape.mlp == "gated"
        self.mlp_in, self.mlp_out = Linear(width, hidden, bias=not gated), Linear(hidden, width)
        self.gate = Linear(width, hidden, bias=False) if gated else None
        self.gated_bias = nn.Parameter(torch.zeros(hidden)) if gated else None

    def attend(
        self, normed: Tensor, mask: Tensor, wanted: slice, past: Past | None, hook: Hook
    ) -> Tensor:
        """By window, wanted token, head and feature."""
        # Indexed by key or value, window, head, token and feature.
        memory = self.key_value(normed).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if past is not None and self.layer < len(past):
            memory = torch.cat([past[self.layer].expand(-1, len(normed), -1, -1, -1), memory], 3)
        elif past is not None:
            past.append(memory)
        keys, values = memory.contiguous().flatten(1, 2)

        queries = self.query(normed[:, wanted]).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        scale = queries.shape[-1] ** -0.5
        scores = torch.baddbmm(mask[wanted], queries.flatten(0, 1), keys.mT, alpha=scale)
        pattern = hook(f"{self.layer}.pattern", softmax(scores).unflatten(0, (-1, self.heads)))
        heads = torch.bmm(pattern.flatten(0, 1), values).unflatten(0, (-1, self.heads))
        return hook(f"{self.layer}.heads", heads.transpose(1, 2))

    def forward(
        self, residual: Tensor, mask: Tensor, wanted: slice, past: Past | None, hook: Hook
    ) -> Tensor:
        """The stream after this block, at the `wanted` tokens only."""
        residual = hook(f"{self.layer}.residual", residual)
        normed = self.attention_norm(residual)
        heads = self.attend(normed, mask, wanted, past, hook).flatten(2)
        attended = hook(f"{self.layer}.attention", self.attention_out(heads))
        residual = residual[:, wanted] + attended

        normed = self.mlp_norm(residual)
        if self.gate is None or self.gated_bias is None:
            hidden = self.mlp_in.activated(normed, self.activation)
        else:
            opened = self.gate.activated(normed, self.activation)
            hidden = torch.addcmul(self.gated_bias, opened, self.mlp_in(normed))
        neurons = hook(f"{self.layer}.neurons", hidden)
        return residual + hook(f"{self.layer}.mlp", self.mlp_out(neurons))


class MissionReader(nn.Module):
    """Reads the words in order, and lets the mission pick out the cells that it speaks of."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        width, cells = card.architecture.width, card.task.view_size**2
        known = torch.randn(len(card.words), width) * 0.2
        # The last row is for a word that training never showed.
        self.words = nn.Parameter(functional.pad(known, (0, 0, 0, 1)))
        self.recurrence = nn.LSTM(width, width, batch_first=True)
        self.norm = nn.LayerNorm(width)
        self.query, self.summary = nn.Linear(width, len(CHANNELS) * GATES), nn.Linear(width, width)
        self.cells = nn.Parameter(torch.randn(cells, GATES, width) * 0.3)

    def forward(self, words: Tensor, hook: Hook = unhooked) -> Tensor:
        """One vector for each mission: the state after its last word."""
        if not words.shape[1]:
            raise GridlensError("the model reads missions, and these windows have none")
        embedded = hook("words", functional.embedding(words % len(self.words), self.words))
        states = functional.pad(self.recurrence(embedded)[0], (0, 0, 1, 0))
        # A mask, since on CUDA the gradient of a gather is summed in no fixed order.
        counts = torch.arange(states.shape[1], device=states.device)
        last = counts == (words != NO_WORD).sum(1, keepdim=True)
        return hook("mission", self.norm((states * last[..., None]).sum(1)))

    def gates(self, mission: Tensor, contents: Tensor) -> Tensor:
        """By mission, cell and gate, from 0 to 1: how well a cell's three numbers match."""
        channels = [contents[..., part].long() + at for part, at in enumerate(CHANNEL_OFFSETS)]
        # With the cells last, since the products are much faster along their longest side.
        present = mission.new_zeros(len(contents), len(CHANNELS), contents.shape[1])
        present.scatter_(1, torch.stack(channels, 1), 1)
        asked = self.query(mission).unflatten(1, (-1, GATES))
        return (asked.mT @ present - 3).sigmoid().mT.contiguous()

    def conditioning(self, inputs: Inputs, hook: Hook) -> Tensor:
        """What the mission adds to each observation token, by window and step."""
        mission = self(inputs.words, hook)
        gates = self.gates(mission, inputs.frames[inputs.frame].flatten(1, 3))
        gates = gates.unflatten(1, (inputs.frame.shape[1], -1))
        gates = hook("gates", gates * (inputs.frame != PADDING)[..., None, None])
        return gates.flatten(2) @ self.cells.flatten(0, 1) + self.summary(mission)[:, None]


class DecisionTransformer(nn.Module):
    """Its tokens are laid out as `tokens.py` says. A mission adds none."""

    first_items: Tensor
    mask: Tensor

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        shape, cells = card.architecture, card.task.view_size**2
        width, tokens = shape.width, shape.tokens
        self.items = nn.Parameter(torch.randn(len(CHANNELS) * cells, width) * EMBEDDING_SCALE)
        self.returns = nn.Parameter(torch.randn(width) * 0.3)
        # The last row is for padding.
        self.actions = nn.Parameter(torch.randn(card.actions + 1, width) * 0.1)
        self.times = nn.Parameter(torch.zeros(card.max_time, width))
        self.positions = nn.Parameter(torch.randn(tokens, width) * EMBEDDING_SCALE)
        self.blocks = nn.ModuleList(Block(shape, layer) for layer in range(shape.layers))
        self.final_norm = layer_norm(shape)
        self.readout = nn.Linear(width, card.actions)
        self.mission = MissionReader(card) if card.words else None

        blank = np.zeros((card.task.view_size, card.task.view_size, 3), int)
        self.register_buffer("first_items", torch.tensor(frame_items(blank)).flatten(), False)
        self.register_buffer("mask", torch.full((tokens, tokens), -torch.inf).triu(1), False)

    def present_items(self, frames: Tensor) -> Tensor:
        """For each frame, 1 at each vocabulary item that it holds and 0 elsewhere."""
        items = (
            item_row(frames.flatten(1).long(), 0, 0, self.card.task.view_size) + self.first_items
        )
        return self.items.new_zeros(len(frames), len(self.items)).scatter_(1, items, 1)

    def embed_frames(self, frames: Tensor) -> Tensor:
        return FastLinear.apply(self.present_items(frames), self.items.T, None)

    def embed_cells(
        self, contents: NDArray[Any], x: NDArray[Any], y: NDArray[Any], words: NDArray[Any]
    ) -> Tensor:
        """What each cell adds to its observation's token, under the one mission in `words`."""
        size, device = self.card.task.view_size, self.items.device
        given = contents, cell_items(contents, x, y, size), item_row(0, x, y, size), words
        held, rows, cell, mission = (
            torch.tensor(each, dtype=torch.long, device=device) for each in given
        )
        embedded = functional.embedding_bag(rows, self.items, mode="sum")
        if self.mission is None:
            return embedded
        gates = self.mission.gates(self.mission(mission[None]), held[None])[0]
        return embedded + (gates[..., None] * self.mission.cells[cell]).sum(1)

    def embed(self, inputs: Inputs, hook: Hook = unhooked) -> Tensor:
        """The stream before the first block, by window, token and feature."""
        return self.tokens(inputs, self.embed_frames(inputs.frames), hook)

    def tokens(self, inputs: Inputs, embedded_frames: Tensor, hook: Hook = unhooked) -> Tensor:
        # Row 0 is the zero observation of padding.
        table = functional.pad(embedded_frames, (0, 0, 1, 0))
        observations = hook("observation", functional.embedding(inputs.frame - PADDING, table))
        if self.mission is not None:
            observations = observations + self.mission.conditioning(inputs, hook)
        actions = functional.embedding(inputs.action % len(self.actions), self.actions)
        times = functional.embedding(inputs.time, self.times)
        returns = torch.addcmul(times, inputs.returns[..., None], self.returns)
        tokens = {"return": returns, "observation": observations + times, "action": actions + times}
        steps = torch.stack([tokens[kind] for kind in KINDS], 2)
        return steps.flatten(1, 2)[:, :-1] + self.positions

    def transform(
        self,
        residual: Tensor,
        read: slice = OBSERVATION_TOKENS,
        hook: Hook = unhooked,
        past: Past | None = None,
        first_layer: int = 0,
    ) -> Tensor:
        """Action logits at the tokens to `read`; the last block computes nothing for the others.

        An empty `past` is filled with these tokens. A full one holds the tokens before these, for
        each window or once for all of them.
        """
        before = past[0].shape[3] if past else 0
        mask = self.mask[before : before + residual.shape[1], : before + residual.shape[1]]
        for layer, block in list(enumerate(self.blocks))[first_layer:]:
            wanted = read if layer == len(self.blocks) - 1 else EVERY_TOKEN
            residual = block(residual, mask, wanted, past, hook)
        return self.readout(self.final_norm(hook("final", residual)))

    def forward(
        self, windows: Windows, read: slice = OBSERVATION_TOKENS, hook: Hook = unhooked
    ) -> Tensor:
        return self.transform(self.embed(Inputs.of(windows, self.items.device), hook), read, hook)

    @torch.inference_mode()
    def decide(self, windows: Windows, batch_size: int = 256) -> Tensor:
        """The logits of each window's next action."""
        starts = range(0, len(windows), batch_size)
        parts = [self(windows[start : start + batch_size], LAST_TOKEN)[:, 0] for start in starts]
        return torch.cat(parts).cpu()
