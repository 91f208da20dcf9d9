"""Linear probes: a logistic regression from activations to a variable."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from gridlens.core.errors import GridlensError

Way = Literal["weights", "means"]


class Probe(NamedTuple):
    """Each field has a row for each value of the variable."""

    values: NDArray[Any]
    weights: NDArray[Any]
    bias: NDArray[Any]
    means: NDArray[Any]  # of the activations in training

    def logits(self, activations: NDArray[Any]) -> NDArray[Any]:
        return activations @ self.weights.T + self.bias

    def predict(self, activations: NDArray[Any]) -> NDArray[Any]:
        return self.values[self.logits(activations).argmax(axis=-1)]

    def score(self, activations: NDArray[Any], labels: ArrayLike) -> float:
        """Balanced accuracy, scaled so that chance is 0 and no mistake is 1."""
        given = np.asarray(labels)
        known = ~pd.isna(given)
        right = self.predict(activations[known]) == given[known]
        return above_chance(pd.Series(right).groupby(given[known]).mean().mean(), len(self.values))

    def moves(
        self, activations: NDArray[Any], old: NDArray[Any], new: NDArray[Any], way: Way
    ) -> NDArray[Any]:
        """What makes the probe read the new value over the old as it does on average.

        `old` and `new` index `values`. The shortest such move is along the weights, and the one
        that the variable itself makes is along the difference of the means.
        """
        normal = self.weights[new] - self.weights[old]
        axis = normal if way == "weights" else self.means[new] - self.means[old]
        gap, gain = ((each * normal).sum(-1) for each in (self.means[new] - activations, axis))
        return axis * (gap / np.where(gain > 0, gain, np.inf))[..., None]


def above_chance(accuracy: Any, values: int) -> Any:
    return (accuracy * values - 1) / (values - 1)


def fit_probe(activations: NDArray[Any], labels: ArrayLike) -> Probe:
    """From a row of activations for each label. Rows whose label is null are left out."""
    given = np.asarray(labels)
    if activations.ndim != 2 or given.shape != activations.shape[:1]:
        raise GridlensError(
            f"a probe needs a row of activations for each label, not shapes {activations.shape} "
            f"and {given.shape}"
        )
    if not np.isfinite(activations).all():
        raise GridlensError("a probe needs finite activations")
    known = ~pd.isna(given)
    x, (values, codes) = activations[known], np.unique(given[known], return_inverse=True)
    if len(values) < 2:
        raise GridlensError(f"a probe needs two values or more, and the labels have {len(values)}")
    centre = x.mean(axis=0)
    # One scale for all features, so that the probe does not depend on the stream's basis.
    scale = float(np.sqrt(x.var(axis=0).mean())) or 1
    regression = LogisticRegression(class_weight="balanced", tol=1e-3, max_iter=200)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        regression.fit((x - centre) / scale, codes)
    weights, bias = regression.coef_ / scale, regression.intercept_
    if len(values) == 2:
        weights, bias = np.concatenate([-weights, weights]) / 2, np.concatenate([-bias, bias]) / 2
    means = np.array([x[codes == code].mean(axis=0) for code in range(len(values))])
    return Probe(values, weights, bias - weights @ centre, means)
