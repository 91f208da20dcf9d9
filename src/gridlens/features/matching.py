"""Which feature, component or neuron best stands for each value of a known variable."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from gridlens.features.labelled import Labelled
from gridlens.features.probes import fit_probe

THRESHOLDS = 24


class Concept(NamedTuple):
    """One value of a variable."""

    variable: str
    value: str
    holds: NDArray[Any]  # by step: 1, 0 for another value, and −1 for none


def concepts_of(data: Labelled) -> list[Concept]:
    return [
        Concept(name, value, np.where(data.codes(name) < 0, -1, data.codes(name) == code))
        for name in data.variables
        for code, value in enumerate(data.variables[name].cat.categories)
    ]


def correlations(units: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """Of each column with each of the others; 0 where one is constant."""

    def standard(x: NDArray[Any]) -> NDArray[Any]:
        # Measured from one row, a constant column is exactly zero.
        x = x.astype(np.float32) - x[:1].astype(np.float32)
        x -= x.mean(axis=0)
        return x / np.linalg.norm(x, axis=0).clip(1e-12)

    return standard(units).T @ standard(others)


def concept_correlations(data: Labelled, units: NDArray[Any], fold: str) -> NDArray[Any]:
    """By unit and concept, over the fold's steps where the concept's variable has a value."""
    found = [np.empty((units.shape[1], 0))]
    for codes in map(data.codes, data.variables):
        rows = data.fold(fold) & (codes >= 0)
        found.append(correlations(units[rows], np.eye(codes.max() + 1)[codes[rows]]))
    return np.hstack(found)


def best_units(data: Labelled, units: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """For each concept, the unit that tells it best by one threshold, and its score by block.

    The training fold chooses the unit, the threshold and the side. A score is as a probe's.
    """
    concepts, training = concepts_of(data), data.fold("training")
    signed = [data.balance(each.holds, "training") * (2 * each.holds - 1) for each in concepts]
    weights, seen = np.array(signed, np.float32)[:, training], units[training]
    thresholds = np.linspace(seen.min(axis=0), seen.max(axis=0), THRESHOLDS, endpoint=False)
    # By concept, threshold and unit: the rate of hits less that of false alarms.
    scores = np.stack([weights @ (seen > each).astype(np.float32) for each in thresholds], 1)
    for concept, score in zip(concepts, scores, strict=True):
        level, unit = np.unravel_index(np.abs(score).argmax(), score.shape)
        says = (units[:, unit] > thresholds[level, unit]) == (score[level, unit] > 0)
        weight = data.balance(concept.holds, "test")
        yield int(unit), data.by_block(2 * (says == concept.holds) - 1, weight)


def probe_units(data: Labelled, activations: NDArray[Any]) -> NDArray[Any]:
    """The probability that its variable's probe gives each concept."""
    training = data.fold("training")
    probes = [
        fit_probe(activations[training], each[training]) for _, each in data.variables.items()
    ]
    return np.hstack([softmax(each.logits(activations), axis=1) for each in probes])


def compare_units(
    data: Labelled, activations: NDArray[Any], methods: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """A row for each method, concept and block. A method has a column for each of its units."""
    concepts = concepts_of(data)
    methods = {**methods, "probes": probe_units(data, activations)} if concepts else {}
    rows = [
        [concept.variable, concept.value, method, unit, block, score]
        for method, units in methods.items()
        for concept, (unit, scores) in zip(concepts, best_units(data, units), strict=True)
        for block, score in enumerate(scores)
    ]
    return pd.DataFrame(rows, columns=["variable", "value", "method", "unit", "block", "score"])
