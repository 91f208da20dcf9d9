"""A mean and its interval, over whatever the measures repeat."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.core.effects import mean_interval, share_interval

# Keeps the rounding error of a mean from deciding a tie with a bound.
DECIMALS = 12


class Basis(StrEnum):
    SEEDS = "95% interval over seeds"
    ITEMS = "95% interval over items"
    RANGE = "range over cases"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def group_means(values: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """The mean of each group's values that are not NaN, for the groups that have any."""
    known = ~np.isnan(values)
    group = np.unique(groups[known], return_inverse=True)[1]
    return np.bincount(group, values[known]) / np.bincount(group)


def estimate(
    values: NDArray[Any], groups: NDArray[Any], basis: Basis, *, paired: bool = False
) -> Estimate:
    """Values of one group count as one observation."""
    sample = group_means(values, groups)
    if not len(sample):
        return Estimate(np.nan, np.nan, np.nan)
    if basis is Basis.RANGE:
        found = sample.mean(), sample.min(), sample.max()
    elif basis is Basis.ITEMS and not paired and np.isin(sample, (0, 1)).all():
        # Student's interval would call three successes out of three a certainty.
        found = share_interval(sample)
    else:
        found = mean_interval(sample)
    return Estimate(*(round(float(number), DECIMALS) for number in found))
