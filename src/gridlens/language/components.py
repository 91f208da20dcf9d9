"""What each head and MLP writes to the stream, and what that does to the logits."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from gridlens.language.model import LanguageModel
from gridlens.language.network import Activations
from gridlens.language.queries import Choice, Edit
from gridlens.language.sites import Sites
from gridlens.language.trials import Trial

MLP = -1  # in place of a head's number


def head_writes(sites: Sites, layer: int, joined: Tensor) -> Tensor:
    """By head, token and unit, from the heads' outputs side by side. The bias is nobody's."""
    projection, count = sites.projections[layer], sites.config.num_attention_heads
    own = torch.eye(count).to(joined).repeat_interleave(joined.shape[1] // count, dim=1)
    writes = projection(joined * own[:, None]) - projection(torch.zeros_like(joined[:1]))
    if norm := sites.attention_norm(layer):
        # An RMS norm multiplies each unit by its gain, and each token by one number.
        gain, whole = norm(torch.full_like(writes[0, :1], 1000)), projection(joined)
        scale = norm(whole).norm(dim=1) / (gain * whole).norm(dim=1)
        writes = writes * gain * scale[:, None]
    return writes


def head_moves(sites: Sites, layer: int, flipped: Tensor, original: Tensor) -> Tensor:
    """The difference between two such writes, which are linear unless a norm follows."""
    if sites.attention_norm(layer):
        return head_writes(sites, layer, flipped) - head_writes(sites, layer, original)
    return head_writes(sites, layer, flipped - original)


def at_the_end(model: LanguageModel, choice: Choice, values: Tensor, **how: Any) -> Choice:
    """The choice with an edit of the final stream at its context's last token."""
    layer, last = len(model.network.sites.blocks) - 1, len(choice.context) - 1
    return choice.edited(*choice.answer.edits, Edit("final", layer, last, values, **how))


def direct_moves(
    model: LanguageModel, flipped: Activations, original: Activations
) -> dict[tuple[int, int], Tensor]:
    """How the flip changes each head's and MLP's share of the final stream at the last token."""
    sites, moves = model.network.sites, {}
    for layer in sites.projections:
        heads = head_moves(sites, layer, *(x["heads", layer][-1:] for x in (flipped, original)))
        moves[layer, MLP] = flipped["mlp", layer][-1:] - original["mlp", layer][-1:]
        moves |= {(layer, head): move for head, move in enumerate(heads)}
    return moves


def logit_lens(model: LanguageModel, trial: Trial) -> pd.DataFrame:
    """The first tokens of answer and foil, as the output head reads them from each layer's stream.

    Layer L is the stream after L layers, so the last is the model's own output.
    """
    contexts = {"original": trial.choice.context, "flipped": trial.flipped}
    found = model.network.activations(list(contexts.values()), "stream", "final")
    # The edit replaces all that the context gave, so one context serves both prompts.
    first = Choice(*(q._replace(tokens=q.tokens[: q.start + 1]) for q in trial.choice))
    choices = {
        (variant, layer + (site == "final")): at_the_end(model, first, stream[-1:], replace=True)
        for variant, streams in zip(contexts, found, strict=True)
        for (site, layer), stream in streams.items()
    }
    answer, foil = model.logprobs([q for pair in choices.values() for q in pair]).reshape(-1, 2).T
    table = pd.DataFrame(list(choices), columns=["variant", "layer"])
    return trial.labelled(table).assign(
        answer_logprob=answer, foil_logprob=foil, logit_diff=answer - foil
    )
