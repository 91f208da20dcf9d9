"""Whether one subject's measures support one claim, and why."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.claims.estimates import (
    DECIMALS,
    SHARE,
    UNKNOWN,
    Basis,
    Estimate,
    estimate,
    group_means,
)
from gridlens.core.claims import Claim
from gridlens.core.effects import ENOUGH, MIN_CONTROL_GAP

HOLDS, FAILS, INCONCLUSIVE = VERDICTS = ("holds", "fails", "inconclusive")
ALL_NULL = (
    f"Null in every case: nothing to compare, an effect under {MIN_CONTROL_GAP}, or no matched "
    "scenario in which flipping the cue reverses the decision."
)


class Check(NamedTuple):
    """One criterion against a whole interval. An interval with NaN ends is neither."""

    criterion: str
    met: bool
    missed: bool


class Judgement(NamedTuple):
    value: float
    low: float
    high: float
    interval: str
    control: float
    difference: float
    difference_low: float
    difference_high: float
    verdict: str
    reason: str
    seeds: int
    cases: int
    null_cases: int


def checks(claim: Claim, measured: Estimate, difference: Estimate) -> Iterator[Check]:
    if (least := claim.at_least) is not None:
        yield Check(f"at least {least:g}", measured.low >= least, measured.high < least)
    if (most := claim.at_most) is not None:
        yield Check(f"at most {most:g}", measured.high <= most, measured.low > most)
    if side := claim.versus_control:
        _, low, high = difference
        least_lead, most_lead = (low, high) if side == "above" else (-high, -low)
        words = f"over {claim.margin:g} " * bool(claim.margin) + f"{side} its control"
        yield Check(words, least_lead > claim.margin, most_lead <= claim.margin)


def criterion(claim: Claim) -> str:
    return " and ".join(check.criterion for check in checks(claim, UNKNOWN, UNKNOWN))


def decide(claim: Claim, measured: Estimate, difference: Estimate, basis: Basis) -> tuple[str, str]:
    found = list(checks(claim, measured, difference))
    if missed := [check.criterion for check in found if check.missed]:
        return FAILS, f"Not {', and not '.join(missed)}."
    if not (undecided := [check.criterion for check in found if not check.met]):
        return HOLDS, ""
    if np.isinf(measured.value):
        return INCONCLUSIVE, "Some values are infinite."
    if claim.versus_control and np.isnan(difference.value):
        return INCONCLUSIVE, "Too few values have a control."
    if np.isnan(measured.low) or (claim.versus_control and np.isnan(difference.low)):
        needed = f"{ENOUGH} independent items" if basis is Basis.ITEMS else "2 seeds"
        return INCONCLUSIVE, f"Too few values for an interval, which needs {needed}."
    return INCONCLUSIVE, f"May or may not be {' and '.join(undecided)}."


def bounds_of(claim: Claim, values: NDArray[Any]) -> tuple[float, float]:
    """Those that the claim states. If it states none, values that are all 0 or 1 are a share."""
    if claim.bounds == (None, None) and np.isin(values[~np.isnan(values)], SHARE).all():
        return SHARE
    return claim.least, claim.most


def null_note(null: NDArray[np.bool_], seeds: NDArray[Any]) -> str:
    count = len(np.unique(seeds))
    lost = count - len(np.unique(seeds[~null]))
    among = f", among them all of {lost} of the {count} seeds" if lost and count > 1 else ""
    return f"Null in {null.sum():,} of {len(null):,} cases{among}." if null.any() else ""


def spread_note(sample: NDArray[Any], spread: float) -> str:
    if not 1 < len(sample) < ENOUGH or not sample.std(ddof=1) > spread:
        return ""
    return (
        f"The seeds' standard deviation is {sample.std(ddof=1):.2g} and the claim's `spread` is "
        f"{spread:g}, so the interval may be too narrow; with {ENOUGH} seeds it needs no spread."
    )


@np.errstate(invalid="ignore")  # infinite measures
def judge(
    claim: Claim,
    values: NDArray[Any],
    controls: NDArray[Any],
    seeds: NDArray[Any],
    cases: NDArray[Any],
) -> Judgement:
    """The arrays have one entry a measure. NaN stands for a null value, control or seed."""
    if claim.cases != "shared_items" and len(np.unique(seeds)) > 1:
        basis, units = Basis.SEEDS, seeds
    else:
        basis, units = Basis.ITEMS if claim.cases else Basis.RANGE, cases
    no_value = np.isnan(values)
    null = no_value | np.isnan(controls) if claim.versus_control else no_value
    sample, leads, chance = (
        group_means(each, units)
        for each in (values, values - controls, np.where(no_value, np.nan, controls))
    )
    least, most = bounds_of(claim, values)
    # Values that are all 0 or 1 say nothing of their controls' bounds.
    widest = most - least if claim.bounds != (None, None) else np.inf
    measured = estimate(sample, basis, (least, most), claim.allowed_spread)
    difference = estimate(leads, basis, (-widest, widest), claim.allowed_spread)

    verdict, reason = decide(claim, measured, difference, basis)
    if verdict == HOLDS and len(np.unique(units[~null])) < 2:
        verdict, reason = INCONCLUSIVE, "One case of one run meets the criteria, which is too few."
    notes = [reason, null_note(null, seeds)]
    if basis is Basis.SEEDS and verdict != INCONCLUSIVE:
        notes.append(spread_note(sample, claim.allowed_spread))
    if no_value.all():
        notes = [ALL_NULL]
    return Judgement(
        *measured,
        basis.value,
        round(float(chance.mean()), DECIMALS) if len(chance) else np.nan,
        *difference,
        verdict,
        " ".join(filter(None, notes)),
        len(np.unique(seeds[~np.isnan(seeds)])),
        len(values),
        int(null.sum()),
    )
