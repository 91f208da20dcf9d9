"""Where each factor travels, by patching and attention, and where the factors meet."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.effects import restored
from gridlens.core.job import Job, Result
from gridlens.mechanisms.activations import record, rerun
from gridlens.models.tokens import place_of
from gridlens.studies.experiment import Experiment, load_experiment
from gridlens.studies.factors import counterparts, levels

# In the `head` and `token` columns.
ALL = -1
TOKENS_AT_ONCE = 4096


def token_names(experiment: Experiment, count: int) -> list[str]:
    """R, O and A are the return, observation and action of a step of the walk."""
    first = experiment.position(0)
    return [
        f"{kind[0].upper()}{position - first}" if position >= first else "padding"
        for position, kind in map(place_of, range(count))
    ]


def patched(
    experiment: Experiment, sites: dict[str, Tensor], site: str, donors: NDArray[Any], masks: Tensor
) -> NDArray[Any]:
    """By mask and scenario: the decision with the masked activations taken from the donor."""
    donated = sites[site][donors]

    def run(part: Tensor) -> NDArray[Any]:
        def change(x: Tensor) -> Tensor:
            kept = slice(-x.shape[2], None)
            return torch.where(part[:, None, kept, ..., None], donated[:, kept], x)

        return rerun(experiment, sites, site, len(part), change)

    size = max(1, TOKENS_AT_ONCE // donated.shape[:2].numel())
    return np.concatenate([run(part) for part in masks.to(donated.device).split(size)])


def patches(
    experiment: Experiment, sites: dict[str, Tensor], factor: str
) -> Iterator[pd.DataFrame]:
    shape, donors = experiment.model.card.architecture, counterparts(experiment, factor)
    for layer, part in itertools.product(range(shape.layers), ["residual", "heads", "mlp"]):
        site, count = f"{layer}.{part}", shape.tokens
        heads = range(shape.heads) if part == "heads" else [ALL]
        rows = pd.DataFrame(
            itertools.product([ALL, *range(count)], heads), columns=["token", "head"]
        )
        token, head = torch.tensor(rows.to_numpy()).T[..., None]
        masks = (token == ALL) | (token == torch.arange(count))
        # A patch does nothing where the donor is the same, or where the last token cannot read it.
        live = (sites[site] != sites[site][donors]).transpose(0, 1).flatten(1).any(1).cpu()
        live[:-1] &= part == "residual" or layer < shape.layers - 1
        needed = (masks & live).any(1).numpy()
        if part == "heads":
            masks = masks[..., None] & (head == torch.arange(shape.heads))[:, None]
        found = np.tile(experiment.original, (len(rows), 1))
        if needed.any():
            found[needed] = patched(experiment, sites, site, donors, masks[needed])
        yield experiment.table(
            rows.assign(factor=factor, site=part, layer=layer),
            logit_diff=found,
            restored=restored(found, experiment.original, experiment.original[donors]),
        )


def variance_terms(values: NDArray[Any], axes: dict[str, int]) -> dict[str, NDArray[Any]]:
    """Variance over scenarios at each token, split among the factors and their interactions."""
    parts: dict[tuple[str, ...], NDArray[Any]] = {
        (): values.reshape(*axes.values(), *values.shape[1:])
    }
    for axis, name in enumerate(axes):
        for term, part in list(parts.items()):
            parts[term] = part.mean(axis, keepdims=True)
            parts[*term, name] = part - parts[term]
    return {
        " × ".join(term): (parts[term] ** 2).sum(-1).mean(tuple(range(len(axes))))
        for term in sorted(parts, key=len)[1:]
    }


def interactions(experiment: Experiment, sites: dict[str, Tensor]) -> Iterator[pd.DataFrame]:
    streams = {"embedding": sites["0.residual"]}
    for layer in range(len(experiment.model.blocks)):
        attended = sites[f"{layer}.residual"] + sites[f"{layer}.attention"]
        streams[f"attention {layer}"] = attended
        streams[f"MLP {layer}"] = attended + sites[f"{layer}.mlp"]
    axes = {name: count for name, count in levels(experiment).items() if count > 1}
    for after, stream in streams.items():
        for term, variance in variance_terms(stream.double().numpy(force=True), axes).items():
            yield pd.DataFrame(
                {"after": after, "term": term, "token": range(len(variance)), "variance": variance}
            )


def attention(experiment: Experiment, sites: dict[str, Tensor]) -> pd.DataFrame:
    """Patterns averaged over the scenarios."""
    layers = range(len(experiment.model.blocks))
    weights = torch.stack([sites[f"{layer}.pattern"].mean(0) for layer in layers]).numpy(force=True)
    places = np.indices(weights.shape).reshape(4, -1).T
    rows = pd.DataFrame(places, columns=["layer", "head", "query", "token"])
    return rows.assign(weight=weights.ravel()).query("token <= query")


def best_head(experiment: Experiment, patching: pd.DataFrame) -> Iterator[tuple[float, float]]:
    """For each scenario: the head that is best in all but it and its twin, and that one's rival.

    The rival is the best other head of its layer. Two heads that share the cue evenly carry half
    of it each, and would beat a mean over heads that carry none.
    """
    cue, heads = experiment.study.cue, experiment.model.card.architecture.heads
    whole = patching[(patching["factor"] == cue) & (patching["token"] == ALL)]
    by_layer = whole[whole["site"] == "heads"].groupby("layer")["restored"]
    effects = np.hstack(
        [rows.to_numpy().reshape(len(experiment.labels), -1) for _, rows in by_layer]
    )
    for scenario, twin in enumerate(counterparts(experiment, cue)):
        others = np.delete(effects, [scenario, twin], axis=0)
        if not len(others) or heads < 2:
            yield np.nan, np.nan
        else:
            best = np.nansum(others, axis=0).argmax()
            layer, head = divmod(best, heads)
            in_layer = effects[scenario].reshape(-1, heads)[layer]
            yield in_layer[head], np.delete(in_layer, head).max()


def trace(experiment: Experiment) -> Result:
    _, sites = record(experiment.model, experiment.windows())
    factors = [name for name, count in levels(experiment).items() if count > 1]
    tables = {
        "patching": pd.concat(
            rows for name in factors for rows in patches(experiment, sites, name)
        ),
        "attention": attention(experiment, sites),
        "interactions": pd.concat(interactions(experiment, sites)),
    }
    names = np.array([*token_names(experiment, sites["final"].shape[1]), "all"])
    values, controls = zip(*best_head(experiment, tables["patching"]), strict=True)
    measures = experiment.measures("one_head_carries_cue", values, controls)
    return Result(
        {stem: rows.assign(token_name=names[rows["token"]]) for stem, rows in tables.items()},
        [] if experiment.last_token_holds_cue else measures,
        {"omitted_figures": ["interactions"] if len(factors) < 2 else []},
    )


def compute(job: Job) -> Result:
    return trace(load_experiment(job))
