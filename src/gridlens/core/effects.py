"""Effect sizes and their uncertainty."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# In nats. Below this, noise in the denominator would pass for a large effect.
MIN_CONTROL_GAP = 0.1
CONTROLS_TOO_CLOSE = f"original and flipped differ by less than {MIN_CONTROL_GAP}"
Z_95 = 1.959963984540054
# With fewer values, all lie on one side of their centre too often for even the range to be 95%.
ENOUGH = 6


def restored(test: ArrayLike, original: ArrayLike, flipped: ArrayLike) -> NDArray[Any]:
    """The share of the way from `original` to `flipped`; NaN where those two barely differ."""
    gap = np.subtract(flipped, original, dtype=np.float64)
    return np.subtract(test, original) / np.where(np.abs(gap) < MIN_CONTROL_GAP, np.nan, gap)


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean of the values that are not NaN, and the ends of its 95% Student interval."""
    from scipy.special import stdtrit

    sample = np.asarray(values, dtype=np.float64)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return (float(sample[0]) if len(sample) else np.nan), np.nan, np.nan
    mean = float(sample.mean())
    half = float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample)))
    return mean, mean - half, mean + half


def share_interval(outcomes: ArrayLike) -> tuple[float, float, float]:
    """The same for values from 0 to 1, with Wilson's interval, which has width even at the ends.

    scipy's takes only whole counts, and an item's value may be a mean over seeds.
    """
    sample = np.asarray(outcomes, dtype=np.float64)
    share, weight = float(sample.mean().clip(0, 1)), Z_95**2 / len(sample)
    middle, half = share + weight / 2, (weight * share * (1 - share) + weight**2 / 4) ** 0.5
    return share, max(0, (middle - half) / (1 + weight)), min(1, (middle + half) / (1 + weight))
