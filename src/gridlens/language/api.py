"""A language model in a notebook, with the `run`, sites and interventions that agents have."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core import charts, style
from gridlens.core.errors import GridlensError
from gridlens.core.fitting import fit
from gridlens.language.attention import Attention, can_open, plain_batches
from gridlens.language.figures import short
from gridlens.language.generation import continuations
from gridlens.language.model import LanguageModel
from gridlens.language.queries import Site, Tokens
from gridlens.notebook.loading import index_of
from gridlens.notebook.running import Add, ForwardPass, Intervention, Patch, SetCoordinate

__all__ = [
    "Add", "GridlensError", "Patch", "PromptPass", "SetCoordinate", "generate", "load_model",
    "logit_lens", "plot_attention", "run",
]  # fmt: skip

load_model = LanguageModel
Hook = Callable[[str, Tensor], Tensor]


@dataclass(frozen=True)
class PromptPass(ForwardPass):
    """Its logits are by prompt, token and vocabulary. Prompts are padded on the left."""

    model: LanguageModel
    prompts: list[str]
    tokens: list[list[str]]  # as text, and empty for padding

    def logit_diff(self, first: str | Sequence[str], second: str | Sequence[str]) -> NDArray[Any]:
        """For each prompt, the last logit of one token minus that of another.

        Give a continuation for all prompts, or one for each.
        """
        a, b = (self.logits[:, -1].gather(1, self.token_ids(words)) for words in (first, second))
        return (a - b)[:, 0].numpy(force=True)

    def token_ids(self, words: str | Sequence[str]) -> Tensor:
        words = [words] * len(self.prompts) if isinstance(words, str) else words
        if len(words) != len(self.prompts):
            raise GridlensError(f"{len(words)} continuations for {len(self.prompts)} prompts")
        rows = list(zip(self.prompts, words, strict=True))
        queries = self.model.encoder.queries(rows, [f"prompt {n}" for n in range(len(rows))])
        for word, (query,) in zip(words, queries, strict=True):
            if query.spans_join or len(query.tokens) > query.start + 1:
                raise GridlensError(
                    f"{word!r} is not one token after its prompt; use `model.score`"
                )
        return torch.tensor([query.tokens[-1:] for (query,) in queries], device=self.logits.device)


def named_sites(model: LanguageModel) -> dict[str, tuple[Site, int]]:
    sites = model.network.sites
    kinds: dict[str, Site] = {"residual": "stream", "heads": "heads"}
    if model.network.is_additive:
        kinds |= {"attention": "attention", "mlp": "mlp"}
    names = {f"{n}.{name}": (site, n) for name, site in kinds.items() for n in sites.layers(site)}
    return {"embedding": ("embedding", 0), **names, "final": ("final", len(sites.blocks) - 1)}


@contextmanager
def hooked(model: LanguageModel, prompts: int, hook: Hook) -> Iterator[None]:
    """Pass every site but the patterns through `hook`, by prompt and token."""
    sites = model.network.sites

    def change(name: str, rows: Tensor) -> Tensor:
        values = rows.unflatten(0, (prompts, -1))
        if name.endswith("heads"):
            values = values.unflatten(2, (sites.config.num_attention_heads, -1))
        return hook(name, values).reshape(rows.shape)

    with ExitStack() as taps:
        for name, (site, layer) in named_sites(model).items():
            taps.enter_context(sites.tap(site, layer, partial(change, name)))
        yield


def intervene(interventions: Sequence[Intervention], site: str, values: Tensor) -> Tensor:
    for each in interventions:
        values = each(values) if each.site == site else values
    return values


def encoded(model: LanguageModel, prompts: Sequence[str]) -> list[Tokens]:
    """As for scoring, spaces that end a prompt belong to its continuation."""
    contexts = model.encoder.encode([model.encoder.as_shown(each).rstrip(" ") for each in prompts])
    if not contexts or not all(0 < len(each) <= model.encoder.max_tokens for each in contexts):
        raise GridlensError(f"give prompts of 1 to {model.encoder.max_tokens:,} tokens")
    return contexts


@torch.no_grad()
def run(
    model: LanguageModel, prompts: str | Sequence[str], *interventions: Intervention
) -> PromptPass:
    prompts = [prompts] if isinstance(prompts, str) else list(prompts)
    contexts, network, cache = encoded(model, prompts), model.network, {}
    length = max(map(len, contexts))
    padding = [length - len(context) for context in contexts]
    rows = [(0,) * count + context for count, context in zip(padding, contexts, strict=True)]
    tokens = torch.tensor(rows, device=model.device)

    def keep(site: str, values: Tensor) -> Tensor:
        cache[site] = intervene(interventions, site, values)
        return cache[site]

    def patterns(layer: int, attention: Attention) -> Tensor:
        return keep(f"{layer}.pattern", attention.pattern())

    options: dict[str, Any] = {}
    if can_open(network):
        places = (torch.arange(length) - torch.tensor(padding)[:, None]).to(model.device)
        options = {
            "attention_mask": places >= 0,
            "position_ids": places.clamp(min=0),
            "patterns": patterns,
        }
    elif any(padding):
        kind = network.sites.config.model_type
        raise GridlensError(f"a {kind} model takes only prompts with as many tokens in one run")
    with hooked(model, len(prompts), keep), plain_batches(network):
        logits = network.module(tokens, use_cache=False, **options).logits
    for each in interventions:
        index_of("site", each.site, list(cache))
    texts = [
        [""] * count + [model.encoder.tokenizer.decode(token) for token in context]
        for count, context in zip(padding, contexts, strict=True)
    ]
    return PromptPass(logits, cache, model, prompts, texts)


def generate(
    model: LanguageModel, prompt: str, *interventions: Intervention, tokens: int = 20
) -> str:
    """The likeliest token at each step. Interventions act on the prompt's last token and on each
    new one, as on a prompt of that one token."""
    for each in interventions:
        index_of("site", each.site, list(named_sites(model)))

    def change(site: str, values: Tensor) -> Tensor:
        return torch.cat([values[:, :-1], intervene(interventions, site, values[:, -1:])], dim=1)

    (context,) = encoded(model, [prompt])
    with hooked(model, 1, change):
        return continuations(model, context, 1, tokens)[0]


@torch.no_grad()
def logit_lens(result: PromptPass, prompt: int = 0, at: int = -1, top: int = 5) -> pd.DataFrame:
    """The likeliest tokens, as the output head reads them from the stream after each layer."""
    network, tokenizer = result.model.network, result.model.encoder.tokenizer
    names = [*(f"{layer}.residual" for layer in network.sites.layers("stream")), "final"]
    streams = torch.stack([result.activations[name][prompt, at] for name in names])
    # The model applies its own norm, head and cap to what replaces its final stream.
    blank = torch.zeros(len(names), 1, dtype=torch.long, device=network.device)
    with network.sites.tap("final", len(names) - 2, lambda _: streams), plain_batches(network):
        logits = network.module(blank, use_cache=False).logits[:, 0]
    probabilities, ids = logits.float().softmax(-1)[:, : len(tokenizer)].topk(top)
    table = pd.DataFrame(np.ndindex(ids.shape), columns=["layer", "rank"])
    words = [tokenizer.decode(token) for token in ids.flatten().tolist()]
    return table.assign(token=words, probability=probabilities.flatten().tolist())


def plot_attention(
    result: PromptPass, layer: int, prompt: int = 0, heads: Sequence[int] = ()
) -> Figure:
    """One layer's attention patterns, for some heads or all, labelled with the tokens."""
    index_of("site", f"{layer}.pattern", list(result.activations))
    patterns = result.activations[f"{layer}.pattern"][prompt].float().numpy(force=True)
    heads = heads or range(len(patterns))
    names = [short(token.strip(" "), 12) for token in result.tokens[prompt]]
    figure, grid = style.panels(
        1, len(heads), width=3.5 * len(heads), height=0.2, aspect=1, least=2.2, squeeze=False
    )
    for head, axes in zip(heads, grid.flat, strict=True):
        mesh = charts.heat_map(axes, pd.DataFrame(patterns[head], names, names), signed=False)
        axes.set_title(f"head {layer}.{head}")
    figure.supxlabel("key")
    figure.supylabel("query")
    figure.colorbar(mesh, ax=grid, label="attention", location="top", aspect=40)
    fit(figure)
    return figure
