"""The decision over a sweep of returns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from gridlens.core.effects import MIN_CONTROL_GAP
from gridlens.core.job import Job, Result, measures_of
from gridlens.mechanisms.settings import Returns
from gridlens.models.architecture import Card
from gridlens.models.network import DecisionTransformer
from gridlens.studies.experiment import Experiment, load_experiment

STEEPEST = 0.2
# Within a range, the curve is at most this share of its mean steepness.
FLAT = 0.5
NARROWEST_RANGE = 0.05
# Layer norm bends an untrained network's curve too, some much more than others.
UNTRAINED = 19


def concentration(curve: NDArray[Any]) -> float:
    """The share of the movement in the steepest fifth: 0.2 for a line and 1 for a step."""
    moves = np.sort(np.abs(np.diff(curve)))[::-1]
    return moves[: round(STEEPEST * len(moves))].sum() / moves.sum() if moves.any() else np.nan


def flat_ranges(returns: NDArray[Any], curve: NDArray[Any]) -> Iterator[tuple[float, float, float]]:
    """The ends of each stretch where the curve barely moves, and its level there."""
    moves = np.abs(np.diff(curve))
    edges = np.flatnonzero(np.diff(moves <= FLAT * moves.mean(), prepend=False, append=False))
    for low, high in edges.reshape(-1, 2):
        if high - low >= NARROWEST_RANGE * len(moves):
            yield returns[low], returns[high], curve[low : high + 1].mean()


def untrained(card: Card, seed: int) -> DecisionTransformer:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return DecisionTransformer(card)


def sweep_returns(experiment: Experiment, settings: Returns) -> Result:
    study, card = experiment.study, experiment.model.card
    ends = [0, *study.returns] if any(study.returns) else [0, card.best_return]
    returns = np.linspace(min(ends), max(ends), settings.points)
    scenarios = np.arange(0, len(experiment.labels), len(study.returns))
    windows = experiment.windows()[scenarios.repeat(len(returns))]
    wanted = np.tile(returns, len(scenarios)).astype(np.float32)
    windows = replace(windows, returns=wanted[:, None].repeat(card.architecture.context, 1))

    def sweep(model: DecisionTransformer) -> NDArray[Any]:
        decisions = experiment.compared(model.decide(windows))
        return decisions.double().numpy().reshape(len(scenarios), -1)

    curves = sweep(experiment.model)
    controls = np.array([sweep(untrained(card, seed)) for seed in range(UNTRAINED)])
    variants = experiment.labels.iloc[scenarios].drop(columns="rtg")
    table = variants.merge(pd.DataFrame({"rtg": returns}), how="cross")
    ranges = [
        (*variant, *each)
        for variant, curve in zip(variants.to_numpy(), curves, strict=True)
        for each in flat_ranges(returns, curve)
    ]
    moves = np.ptp(curves, axis=1) >= MIN_CONTROL_GAP
    testable = moves & experiment.testable.reshape(len(scenarios), -1).any(axis=1)
    if study.chosen_on:  # nobody chose its decision as one that the return governs
        testable &= curves.min(axis=1) * curves.max(axis=1) < 0
    return Result(
        {
            "return_sweep": table.assign(logit_diff=curves.ravel(), untrained=controls[0].ravel()),
            "return_ranges": pd.DataFrame(ranges, columns=[*variants, "low", "high", "logit_diff"]),
        },
        measures_of(
            "return_in_ranges",
            map(", ".join, variants.to_numpy()),
            np.where(testable, list(map(concentration, curves)), np.nan),
            np.apply_along_axis(concentration, -1, controls).max(axis=0),
        ),
    )


def compute(job: Job) -> Result:
    return sweep_returns(load_experiment(job), job.parse(Returns))
