"""Path patching: one head's change under the flipped prompt reaches only one input of one later
head, through the residual stream alone. All that follows the later head runs as usual.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.language.attention import Attention, plain_batches
from gridlens.language.components import at_the_end, head_moves
from gridlens.language.model import LanguageModel
from gridlens.language.queries import Edit, shared_length
from gridlens.language.trials import Trial

INPUTS = ("query", "key", "value")
LOGITS = "logits"


class Path(NamedTuple):
    layer: int
    head: int
    input: str  # one of INPUTS, or LOGITS, which lie one layer past the last and have only head 0
    to_layer: int
    to_head: int


class Reached(Exception):
    """Ends a block's pass as soon as its attention has its inputs."""


def stop(_: int, attention: Attention) -> NoReturn:
    raise Reached(attention)


class Paths:
    """The paths of one item, whose prompts have as many tokens. None differs before the cue."""

    def __init__(self, model: LanguageModel, trial: Trial) -> None:
        self.model, self.trial, self.sites = model, trial, model.network.sites
        self.cue = shared_length(trial.choice.context, trial.flipped)
        self.calls: dict[int, tuple[Any, dict[str, Any]]] = {}  # each block's arguments
        self.attention: dict[int, Attention] = {}  # under the original prompt, then the flipped
        tokens = torch.tensor([trial.choice.context, trial.flipped], device=model.device)
        with plain_batches(model.network), ExitStack() as hooks:
            for layer, block in enumerate(self.sites.blocks):
                note = partial(self.note_call, layer)
                hooks.enter_context(block.register_forward_pre_hook(note, with_kwargs=True))
            model.network.module.base_model(tokens, use_cache=False, patterns=self.note_attention)

    @cached_property
    def moves(self) -> Tensor:
        """How the flip changes what heads write, by layer, head, token and unit."""
        moves = []
        for layer, attention in self.attention.items():
            original, flipped = self.outputs(attention).transpose(1, 2).flatten(2)
            moves.append(head_moves(self.sites, layer, flipped, original))
        return torch.stack(moves)

    def note_call(self, layer: int, _: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self.calls[layer] = args, kwargs

    def note_attention(self, layer: int, attention: Attention) -> Tensor:
        self.attention[layer] = attention
        return attention.pattern()

    def outputs(self, attention: Attention) -> Tensor:
        """By prompt, head, token from the cue on, and feature."""
        span = slice(self.cue - len(self.trial.flipped), None)
        late = attention._replace(
            query=attention.query[:, :, span], mask=attention.mask[:1, :, span]
        )
        return late.pattern() @ attention.value

    def changes(self, layer: int, moves: Tensor) -> Tensor:
        """How a layer's heads' outputs change if a move of its stream reaches only one input.

        By move, input, head, token and feature.
        """
        (stream, *args), kwargs = self.calls[layer]
        if rotations := kwargs.get("position_embeddings"):
            kwargs = kwargs | {"position_embeddings": [x[:1, self.cue :] for x in rotations]}
        try:
            self.sites.blocks[layer](
                stream[0, self.cue :] + moves, *args, **kwargs | {"patterns": stop}
            )
        except Reached as reached:
            (moved,) = reached.args
        both = self.attention[layer]
        original = both._replace(query=both.query[:1], key=both.key[:1], value=both.value[:1])
        patched = []
        for name in INPUTS:
            before = getattr(original, name)[:, :, : self.cue].expand(len(moves), -1, -1, -1)
            changed: dict[str, Any] = {name: torch.cat([before, getattr(moved, name)], dim=2)}
            patched.append(self.outputs(original._replace(**changed)))
        return torch.stack(patched, dim=1) - self.outputs(original)

    def attributions(self) -> pd.DataFrame:
        """Every path's restored share, with what follows its end taken to first order."""
        depth, heads, span, _ = self.moves.shape
        shape = depth, span, heads * self.attention[0].value.shape[-1]
        nudges, end = self.moves.new_zeros(shape), self.moves.new_zeros(1, self.moves.shape[-1])
        with torch.enable_grad():
            leaves = nudges.requires_grad_(), end.requires_grad_()
            edits = [Edit("heads", layer, self.cue, nudge) for layer, nudge in enumerate(nudges)]
            choice = at_the_end(self.model, self.trial.choice.edited(*edits), end)
            original, flipped = self.trial.controls
            share = self.model.differences([choice]).sum() / (flipped - original)
            at_heads, at_end = torch.autograd.grad(share, leaves)
        gradients = at_heads.unflatten(2, (heads, -1)).transpose(1, 2)
        paths = [Path(layer, head, LOGITS, depth, 0) for layer, head in np.ndindex(depth, heads)]
        estimates = [self.moves[:, :, -1] @ at_end[0]]
        with plain_batches(self.model.network):
            for to_layer in range(1, depth):
                for layer in range(to_layer):
                    changes = self.changes(to_layer, self.moves[layer])
                    estimates.append((changes * gradients[to_layer]).sum((3, 4)))
                    paths += [
                        Path(layer, head, INPUTS[kind], to_layer, to_head)
                        for head, kind, to_head in np.ndindex(heads, len(INPUTS), heads)
                    ]
        values = torch.cat([each.flatten() for each in estimates]).float().numpy(force=True)
        return pd.DataFrame(paths).assign(attribution=values)

    def restored(self, paths: Sequence[Path]) -> NDArray[Any]:
        """The exact effect of each."""
        choice, choices = self.trial.choice, {}
        ends: dict[int, list[Path]] = {}
        for path in paths:
            ends.setdefault(path.to_layer, []).append(path)
        for path in ends.pop(len(self.moves), []):
            choices[path] = at_the_end(self.model, choice, self.moves[path.layer, path.head, -1:])
        with plain_batches(self.model.network):
            for layer, arriving in ends.items():
                senders = list(dict.fromkeys(path[:2] for path in arriving))
                changes = self.changes(layer, torch.stack([self.moves[each] for each in senders]))
                for path in arriving:
                    change = changes[
                        senders.index(path[:2]), INPUTS.index(path.input), path.to_head
                    ]
                    column = path.to_head * change.shape[1]
                    choices[path] = choice.edited(
                        Edit("heads", layer, self.cue, change.clone(), column)
                    )
        return self.trial.restored(self.model, [choices[path] for path in paths])

    def last_attention(self) -> pd.DataFrame:
        """Where each head looks from the last token, under either prompt."""
        patterns = torch.stack([each.pattern()[:, :, -1] for each in self.attention.values()], 1)
        original, flipped = patterns.flatten(1).float().numpy(force=True)
        table = pd.DataFrame(np.ndindex(patterns.shape[1:]), columns=["layer", "head", "position"])
        tokens = [self.model.encoder.tokenizer.decode(each) for each in self.trial.choice.context]
        return table.assign(
            offset=table["position"] - self.cue,
            token=np.array(tokens)[table["position"]],
            original=original,
            flipped=flipped,
        )
