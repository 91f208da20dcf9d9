"""95% intervals for a mean, whose ends never rise when a value falls.

Student's interval lacks that property: lowering the best value narrows it, and so can turn an
open verdict into one that holds.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from gridlens.core.seeds import generator

TAIL = 0.025
# Up to this many values every subset is taken, and past it as many random ones.
ENUMERATED = 12
# Past this many values, neighbours in sorted order are averaged, which bounds time and memory.
MOST_BLOCKS = 1024
# Stands in for infinity, which a weight of zero would turn into NaN.
HUGE = 1e150


@lru_cache(4)
def subset_weights(count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each block of the sorted values starts, and by subset the weight of its sum."""
    starts = np.linspace(0, count, min(count, MOST_BLOCKS), endpoint=False, dtype=int)
    sizes = np.diff(starts, append=count)
    if count <= ENUMERATED:
        taken = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        taken = generator(0, "subsets").binomial(sizes, 0.5, (2**ENUMERATED, len(sizes)))
    taken = taken[taken.any(axis=1)]
    return starts, taken / taken.sum(axis=1, keepdims=True) / sizes


def sign_flip_interval(sample: NDArray[Any]) -> tuple[float, float]:
    """The centres that a permutation test of signs does not reject; the range for a few values.

    Its ends are order statistics of the means of the sample's subsets.
    """
    starts, weights = subset_weights(len(sample))
    means = np.sort(weights @ np.add.reduceat(np.sort(sample).clip(-HUGE, HUGE), starts))
    rank = max(1, int(TAIL * (len(means) + 1)))
    ends = means[[rank - 1, -rank]]
    low, high = np.where(np.abs(ends) > HUGE**0.9, np.copysign(np.inf, ends), ends)
    return low, high


def monotone_interval(sample: NDArray[Any], spread: float) -> tuple[float, float]:
    """The sign-flip interval, widened for what a small or uniform sample cannot show.

    `spread` is the standard deviation to allow for. Below `ENOUGH` values, the range grows until
    it would cover 95% of the time at that deviation.
    """
    count, mean = len(sample), sample.mean()
    low, high = sign_flip_interval(sample)
    margin = spread * max(0, -ndtri(TAIL ** (1 / count)))
    return min(low - margin, mean - spread / count), max(high + margin, mean + spread / count)
