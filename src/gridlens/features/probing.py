"""The target `probes`: where each known variable can be read, and whether the model uses it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result, measures_of
from gridlens.core.seeds import generator
from gridlens.features.labelled import BLOCK_NAMES, Labelled, label_steps
from gridlens.features.probes import Probe, above_chance, fit_probe
from gridlens.features.settings import Probes
from gridlens.features.streams import (
    Reruns,
    last_activations,
    parts_of,
    stream_sites,
    untrained_like,
)
from gridlens.features.variables import REMEMBERED
from gridlens.models.network import DecisionTransformer
from gridlens.models.store import load_model
from gridlens.models.tokens import place_of

SCORES, EFFECTS = ["score", "untrained", "shuffled"], ["effect", "effect_at_random"]
PLACE = ["variable", "layer", "token"]
# A probe counts as acting if its effect is this many times that of random directions.
TIMES_RANDOM = 2


@dataclass
class Reading:
    """One variable at one layer and token. Its measures go by the names of their columns."""

    variable: str
    layer: int
    token: int  # counted from the end, so −1 is the step's observation
    probe: Probe
    # On the validation fold, which alone decides what is best, and by block of the test fold.
    validation: dict[str, float] = field(default_factory=dict)
    test: dict[str, NDArray[Any]] = field(default_factory=dict)

    def note(self, name: str, data: Labelled, values: NDArray[Any], *weights: NDArray[Any]) -> None:
        """From a value for each step, and the steps' weights in the two folds."""
        self.validation[name] = values @ weights[0] / (weights[0].sum() or 1)
        self.test[name] = data.by_block(values, weights[1])

    @property
    def lead(self) -> float:
        return self.validation["effect"] - TIMES_RANDOM * self.validation["effect_at_random"]


def read_variable(
    data: Labelled, variable: str, streams: list[NDArray[Any]], untrained: list[NDArray[Any]]
) -> Iterator[Reading]:
    codes = data.codes(variable)
    rows = data.fold("training") & (codes >= 0)
    weights = [data.balance(codes, fold) for fold in ("validation", "test")]
    labels = codes[rows]
    shuffled = generator(0, "shuffled labels", variable).permutation(labels)
    for layer, (stream, other) in enumerate(zip(streams, untrained, strict=True)):
        for token in range(-stream.shape[1], 0):
            trials = [(stream, labels), (other, labels), (stream, shuffled)]
            probes = [fit_probe(x[rows, token], given) for x, given in trials]
            reading = Reading(variable, layer, token, probes[0])
            for name, probe, (x, _) in zip(SCORES, probes, trials, strict=True):
                right = probe.predict(x[:, token]) == codes
                reading.note(name, data, above_chance(right, len(probe.values)), *weights)
            yield reading


def intervene(
    model: DecisionTransformer,
    data: Labelled,
    readings: list[Reading],
    streams: list[NDArray[Any]],
    count: int,
) -> None:
    """Move each held-out step along each probe, to another of the variable's values."""
    random, tokens = generator(0, "probe interventions"), streams[0].shape[1]
    chosen = np.sort(random.permutation(np.flatnonzero(~data.fold("training")))[:count])
    old = {name: data.codes(name) for name in data.variables}
    new = {
        name: (codes + random.integers(1, codes.max() + 1, len(codes))) % (codes.max() + 1)
        for name, codes in old.items()
    }
    effects = np.zeros((len(readings), len(EFFECTS), len(data.steps)), np.float32)
    for part in parts_of(len(chosen), model.card):
        rows = chosen[part]
        reruns = Reruns(model, data.windows[rows], tokens)
        for found, each in zip(effects, readings, strict=True):
            x, name = streams[each.layer][rows, each.token], each.variable
            moves = each.probe.moves(x, old[name][rows], new[name][rows])
            found[:, rows] = reruns.effects(each.layer, each.token, moves, random)
    is_chosen = np.isin(np.arange(len(data.steps)), chosen)
    for found, each in zip(effects, readings, strict=True):
        counted = is_chosen & (old[each.variable] >= 0)
        weights = [1.0 * (counted & data.fold(fold)) for fold in ("validation", "test")]
        for name, values in zip(EFFECTS, found, strict=True):
            each.note(name, data, values, *weights)


def best_of(readings: list[Reading]) -> dict[str, tuple[Reading, str]]:
    """For each measure of one variable, the reading that stands for it and its name there."""

    def highest(name: str, among: list[Reading] = readings) -> tuple[Reading, str]:
        return max(among, key=lambda each: each.validation[name]), name

    # After the last block, a move changes the action logits directly.
    inner = [each for each in readings if each.layer < readings[-1].layer]
    acting = max(inner, key=lambda each: each.lead)
    return {
        "score": highest("score"),
        "embeddings": highest("score", [each for each in readings if not each.layer]),
        "untrained": highest("untrained"),
        "shuffled": (highest("score")[0], "shuffled"),
        **{name: (acting, name) for name in EFFECTS},
    }


def probe_measures(best: dict[str, dict[str, tuple[Reading, str]]]) -> Iterator[Measure]:
    def test(variable: str, measure: str) -> NDArray[Any]:
        reading, name = best[variable][measure]
        return reading.test[name]

    def validation(variable: str, measure: str) -> float:
        reading, name = best[variable][measure]
        return reading.validation[name]

    def rival(variable: str) -> str:
        return max(["untrained", "embeddings"], key=lambda each: validation(variable, each))

    def acts(claim: str, variables: list[str]) -> list[Measure]:
        name = max(variables, key=lambda each: best[each]["effect"][0].lead)
        control = TIMES_RANDOM * test(name, "effect_at_random")
        return measures_of(claim, cases(name), test(name, "effect"), control)

    def cases(variable: str) -> list[str]:
        return [f"{variable}, {block}" for block in BLOCK_NAMES]

    means = [pd.DataFrame([test(each, name) for each in best]).mean() for name in SCORES[:2]]
    yield from measures_of("probes_beat_untrained", BLOCK_NAMES, *means)
    yield from acts("probed_directions_act", list(best))
    if memories := [each for each in best if each.startswith(REMEMBERED)]:
        name = max(
            memories, key=lambda each: validation(each, "score") - validation(each, rival(each))
        )
        scores = test(name, "score"), test(name, rival(name))
        yield from measures_of("probes_read_memory", cases(name), *scores)
        yield from acts("remembered_directions_act", memories)


def probe_model(
    model: DecisionTransformer, data: Labelled, settings: Probes, seed: int = 0
) -> Result:
    """`seed` draws the untrained model."""
    sites, tokens = stream_sites(model.card), model.card.architecture.tokens
    if data.variables.empty:
        raise Inapplicable("no known variable varies in the steps that can be held out")
    streams, untrained = (
        last_activations(each, data.windows, sites, min(settings.tokens, tokens))
        for each in (model, untrained_like(model, seed))
    )
    readings = {
        name: list(read_variable(data, name, streams, untrained)) for name in data.variables
    }
    every = [each for group in readings.values() for each in group]
    intervene(model, data, every, streams, settings.interventions)
    best = {name: best_of(group) for name, group in readings.items()}
    probes = [
        [each.variable, each.layer, each.token, place_of(tokens + each.token)[1]]
        + [pd.Series(each.test[name]).mean() for name in SCORES + EFFECTS]
        + [list(data.variables[each.variable].cat.categories), each.probe.weights.tolist()]
        for each in every
    ]
    blocks = [
        [variable, reading.layer, reading.token, measure, block, value]
        for variable, measures in best.items()
        for measure, (reading, name) in measures.items()
        for block, value in enumerate(reading.test[name])
    ]
    tables = {
        "probes": pd.DataFrame(
            probes, columns=[*PLACE, "kind", *SCORES, *EFFECTS, "values", "weights"]
        ),
        "best_probes": pd.DataFrame(blocks, columns=[*PLACE, "measure", "block", "value"]),
    }
    return Result(
        {name: table.assign(split=data.split) for name, table in tables.items()},
        list(probe_measures(best)),
    )


def compute(job: Job) -> Result:
    model, settings = load_model(job.inputs["model"]), job.parse(Probes)
    data = label_steps(model.card, job.inputs["steps"], settings.episodes)
    return probe_model(model, data, settings, job.seed or 0)
