"""The target `probes`: where each known variable can be read, and whether the model uses it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, product
from operator import attrgetter
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result, measures_of
from gridlens.core.seeds import generator
from gridlens.features.labelled import BLOCK_NAMES, Labelled, label_steps
from gridlens.features.probes import Probe, Way, above_chance, fit_probe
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

SCORES = ["score", "untrained", "shuffled"]
EFFECTS = {way: (f"effect_of_{way}", f"effect_of_{way}_at_random") for way in get_args(Way)}
MEASURES = [*SCORES, *chain(*EFFECTS.values())]
PLACE = ["variable", "layer", "token"]
# A probe counts as acting if its effect is this many times that of random directions.
TIMES_RANDOM = 2
# A probe that scores less in validation has no direction to move along.
READABLE = 0.2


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
    def is_readable(self) -> bool:
        return self.validation["score"] >= READABLE

    def strength(self, way: Way) -> tuple[float, float]:
        """For ranking: by how far it beats random directions, if it does, and then by effect."""
        effect, at_random = (self.validation[name] for name in EFFECTS[way])
        return max(effect - TIMES_RANDOM * at_random, 0), effect


class Chosen(NamedTuple):
    """One of a reading's measures."""

    reading: Reading
    name: str

    @property
    def validation(self) -> float:
        return self.reading.validation[self.name]

    @property
    def test(self) -> NDArray[Any]:
        return self.reading.test[self.name]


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
    trials = [(each, way) for each in readings for way in EFFECTS]
    effects = np.zeros((len(trials), 2, len(data.steps)), np.float32)
    for part in parts_of(len(chosen), model.card):
        rows = chosen[part]
        reruns = Reruns(model, data.windows[rows], tokens)
        for found, (each, way) in zip(effects, trials, strict=True):
            x, name = streams[each.layer][rows, each.token], each.variable
            moves = each.probe.moves(x, old[name][rows], new[name][rows], way)
            found[:, rows] = reruns.effects(each.layer, each.token, moves, random)
    is_chosen = np.isin(np.arange(len(data.steps)), chosen)
    for found, (each, way) in zip(effects, trials, strict=True):
        counted = is_chosen & (old[each.variable] >= 0)
        weights = [1.0 * (counted & data.fold(fold)) for fold in ("validation", "test")]
        for name, values in zip(EFFECTS[way], found, strict=True):
            each.note(name, data, values, *weights)


def highest(readings: list[Reading], name: str = "score") -> Chosen:
    return Chosen(max(readings, key=lambda each: each.validation[name]), name)


def strongest(readings: list[Reading], ways: Iterable[Way], layers: int) -> list[Chosen]:
    """An effect and its control, or nothing if no probe was moved along.

    After the last block a move would change the logits directly, so that layer is left out.
    """
    moved = [each for each in readings if each.is_readable and each.layer < layers]
    if not moved:
        return []
    reading, way = max(product(moved, ways), key=lambda pair: pair[0].strength(pair[1]))
    return [Chosen(reading, name) for name in EFFECTS[way]]


def best_of(readings: list[Reading], layers: int) -> dict[str, Chosen]:
    """What stands for one variable, by measure."""
    return {
        "score": (best := highest(readings)),
        "embeddings": highest([each for each in readings if not each.layer]),
        "untrained": highest(readings, "untrained"),
        "shuffled": best._replace(name="shuffled"),
        **{each.name: each for way in EFFECTS for each in strongest(readings, [way], layers)},
    }


def probe_measures(
    best: dict[str, dict[str, Chosen]], readings: list[Reading], layers: int
) -> Iterator[Measure]:
    def measures(claim: str, value: Chosen, control: Chosen, times: int = 1) -> list[Measure]:
        cases = [f"{value.reading.variable}, {block}" for block in BLOCK_NAMES]
        return measures_of(claim, cases, value.test, times * control.test)

    means = [pd.DataFrame([each[name].test for each in best.values()]).mean() for name in SCORES]
    yield from measures_of("probes_beat_untrained", BLOCK_NAMES, means[0], means[1])
    rivals = [
        (each["score"], max(each["untrained"], each["embeddings"], key=attrgetter("validation")))
        for name, each in best.items()
        if name.startswith(REMEMBERED)
    ]
    if rivals:
        pair = max(rivals, key=lambda pair: pair[0].validation - pair[1].validation)
        yield from measures("probes_read_memory", *pair)
    # A frame often hints at what is out of view, and a probe of that hint is not one of memory.
    memories = [
        each
        for each in readings
        if each.variable.startswith(REMEMBERED)
        and each.validation["score"] >= best[each.variable]["embeddings"].validation + READABLE
    ]
    claims = {"probed_directions_act": readings, "remembered_directions_act": memories}
    for claim, among in claims.items():
        if found := strongest(among, EFFECTS, layers):
            yield from measures(claim, found[0], found[1], TIMES_RANDOM)


def probe_model(
    model: DecisionTransformer, data: Labelled, settings: Probes, seed: int = 0
) -> Result:
    """`seed` draws the untrained model."""
    if data.variables.empty:
        raise Inapplicable("no known variable varies in the steps that can be held out")
    sites, shape = stream_sites(model.card), model.card.architecture
    streams, untrained = (
        last_activations(each, data.windows, sites, min(settings.tokens, shape.tokens))
        for each in (model, untrained_like(model, seed))
    )
    groups = {name: list(read_variable(data, name, streams, untrained)) for name in data.variables}
    readings = list(chain(*groups.values()))
    readable = [each for each in readings if each.is_readable]
    intervene(model, data, readable, streams, settings.interventions)
    best = {name: best_of(group, shape.layers) for name, group in groups.items()}
    probes = [
        [each.variable, each.layer, each.token, place_of(shape.tokens + each.token)[1]]
        + [pd.Series(each.test.get(name), dtype=float).mean() for name in MEASURES]
        + [list(data.variables[each.variable].cat.categories), each.probe.weights.tolist()]
        for each in readings
    ]
    blocks = [
        [variable, chosen.reading.layer, chosen.reading.token, measure, block, value]
        for variable, measures in best.items()
        for measure, chosen in measures.items()
        for block, value in enumerate(chosen.test)
    ]
    tables = {
        "probes": pd.DataFrame(probes, columns=[*PLACE, "kind", *MEASURES, "values", "weights"]),
        "best_probes": pd.DataFrame(blocks, columns=[*PLACE, "measure", "block", "value"]),
    }
    return Result(
        {name: table.assign(split=data.split) for name, table in tables.items()},
        list(probe_measures(best, readings, shape.layers)),
    )


def compute(job: Job) -> Result:
    model, settings = load_model(job.inputs["model"]), job.parse(Probes)
    data = label_steps(model.card, job.inputs["steps"], settings.episodes)
    return probe_model(model, data, settings, job.seed or 0)
