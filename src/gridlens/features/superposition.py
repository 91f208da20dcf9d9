"""Whether activations hold more features than dimensions, and how opposed features lie."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.core.job import Measure
from gridlens.core.seeds import generator
from gridlens.features.autoencoder import Autoencoder, train_autoencoder, variance_explained
from gridlens.features.labelled import LEAST_STEPS
from gridlens.features.matching import Concept, correlations

# The dimensions are the principal components that hold this share of the variance.
VARIANCE = 0.95
# The correlation of their strengths from which two autoencoders' features are the same.
SAME = 0.9
ANTIPODAL = -0.9
CENSUS = ["variance_explained", "dead", "live", "stable", "dimensions", "antipodal"]


class Components(NamedTuple):
    mean: NDArray[Any]
    variances: NDArray[Any]  # from the largest down
    axes: NDArray[Any]  # as rows

    @classmethod
    def of(cls, activations: NDArray[Any]) -> "Components":
        variances, axes = np.linalg.eigh(np.cov(activations.T, bias=True))
        return cls(activations.mean(axis=0), variances[::-1].clip(0), axes.T[::-1])

    @property
    def dimensions(self) -> int:
        return int(self.variances.cumsum().searchsorted(VARIANCE * self.variances.sum())) + 1

    def coordinates(self, activations: NDArray[Any]) -> NDArray[Any]:
        return (activations - self.mean) @ self.axes.T

    def reconstruct(self, activations: NDArray[Any], count: int) -> NDArray[Any]:
        return self.mean + self.coordinates(activations)[:, :count] @ self.axes[:count]

    def noise(self, rows: int) -> NDArray[Any]:
        """Gaussian, with the same mean and covariance: it has the dimensions but no features."""
        normal = generator(0, "noise").standard_normal((rows, len(self.mean)))
        return (self.mean + normal * self.variances**0.5 @ self.axes).astype(np.float32)


class Census(NamedTuple):
    """An autoencoder of some activations, and which of its features are of each sort."""

    coder: Autoencoder
    live: NDArray[np.bool_]  # it fires in training
    stable: NDArray[np.bool_]  # an autoencoder from another seed has it too
    opposite: NDArray[Any]  # its least cosine with a live feature
    variance_explained: float
    dimensions: int

    @property
    def row(self) -> list[Any]:
        antipodal = (self.opposite[self.live] <= ANTIPODAL).sum() / max(self.live.sum(), 1)
        counts = [int(each.sum()) for each in (~self.live, self.live, self.stable)]
        return [self.variance_explained, *counts, self.dimensions, antipodal]

    @property
    def features_a_dimension(self) -> float:
        return self.stable.sum() / self.dimensions


def take_census(
    training: NDArray[Any], held_out: NDArray[Any], features: int, active: int, steps: int
) -> Census:
    coder, other = (train_autoencoder(training, features, active, steps, seed) for seed in (0, 1))
    strengths, firing = (each.numpy() for each in coder.encode(training))
    live = np.bincount(firing[strengths > 0], minlength=features) > 0
    # A feature of one step that repeats would otherwise pass for a common and stable one.
    distinct = np.unique(held_out, axis=0)
    ours = coder.strengths(distinct)
    common = np.flatnonzero(live & ((ours > 0).sum(axis=0) >= LEAST_STEPS))
    alike = correlations(ours[:, common], other.strengths(distinct))
    # One feature of the other autoencoder vouches for only one of these.
    mutual = alike >= alike.max(axis=0, initial=SAME)
    stable = np.isin(np.arange(features), common[mutual.any(axis=1)])
    directions = coder.directions.numpy()
    opposite = (directions @ directions[live].T).min(axis=1, initial=1)
    explained = variance_explained(held_out, coder.reconstruct(held_out))
    return Census(coder, live, stable, opposite, explained, Components.of(training).dimensions)


def concept_pairs(
    concepts: list[Concept], matches: NDArray[Any], directions: NDArray[Any]
) -> pd.DataFrame:
    """The cosine between the features that correlate best with each two concepts.

    `matches` has the correlations, by feature and concept.
    """
    sizes = pd.Series([each.variable for each in concepts]).value_counts()
    rows = []
    best = zip(concepts, matches.argmax(axis=0), matches.max(axis=0), strict=True)
    for (a, first, match), (b, second, other_match) in combinations(best, 2):
        within = "opposed" if sizes[a.variable] == 2 else "exclusive"
        relation = within if a.variable == b.variable else "unrelated"
        cosine = float(directions[first] @ directions[second])
        rows.append([*a[:2], first, *b[:2], second, relation, cosine, min(match, other_match)])
    ends = [f"{each}{name}" for each in ("", "other_") for name in ("variable", "value", "feature")]
    return pd.DataFrame(rows, columns=[*ends, "relation", "cosine", "correlation"])


def antipodal_measures(pairs: pd.DataFrame) -> Iterator[Measure]:
    # Two variables that share a feature would raise the control with a cosine of 1.
    unrelated = pairs.query("relation == 'unrelated' and feature != other_feature")["cosine"]
    for row in pairs.query("relation == 'opposed'").itertuples():
        yield Measure("opposed_features_antipodal", row.variable, row.cosine, unrelated.mean())
