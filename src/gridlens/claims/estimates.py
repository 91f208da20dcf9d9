"""A mean and its interval, over whatever the measures repeat."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.claims.intervals import monotone_interval
from gridlens.core.effects import ENOUGH, share_interval

# Keeps the rounding error of a mean from deciding a tie with a bound.
DECIMALS = 12
SHARE = (0, 1)


class Basis(StrEnum):
    SEEDS = "95% interval over seeds"
    ITEMS = "95% interval over items"
    RANGE = "range over cases"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def group_means(values: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """The mean of each group's values that are not NaN, for the groups that have any."""
    known = ~np.isnan(values)
    group = np.unique(groups[known], return_inverse=True)[1]
    return np.bincount(group, values[known]) / np.bincount(group)


def interval(
    sample: NDArray[Any], basis: Basis, bounds: tuple[float, float], spread: float
) -> tuple[float, float]:
    if basis is Basis.RANGE:
        return sample.min(), sample.max()
    if basis is Basis.ITEMS and bounds == SHARE:
        return share_interval(sample)[1:]
    if len(sample) < (2 if basis is Basis.SEEDS else ENOUGH):
        return np.nan, np.nan
    return monotone_interval(sample, spread)


def estimate(
    sample: NDArray[Any], basis: Basis, bounds: tuple[float, float], spread: float
) -> Estimate:
    """From one value for each independent unit."""
    if not len(sample):
        return UNKNOWN
    found = np.clip([sample.mean(), *interval(sample, basis, bounds, spread)], *bounds)
    return Estimate(*(round(float(number), DECIMALS) for number in found))
