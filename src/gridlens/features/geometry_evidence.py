"""Measures for the claims about geometry, each beside its control."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlens.core.job import Measure
from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.models.items import item_table
from gridlens.studies.settings import Cell, Subsets
from gridlens.studies.subsets import principal_components, subset_rows
from gridlens.trajectories.frames import BACKGROUND, by_place, shows
from gridlens.trajectories.steps import Steps
from gridlens.trajectories.vocabulary import OBJECTS

RANDOM_SUBSETS = 100
CORRELATED, UNCORRELATED = 0.5, 0.1


def every_cell(study: Subsets) -> list[Cell]:
    return list(itertools.product(range(study.view_size), range(study.view_size)))


def mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if values.size else np.nan


def norm_growth(embeddings: NDArray[Any], study: Subsets) -> Iterator[Measure]:
    norms = item_table(embeddings)["relative_norm"].to_numpy()
    # Raw observations make each item its index times one weight, so the first object's are zero
    # and a key's is five times the initial norm before any training.
    if not by_place(norms)[0].any():
        return
    rows = {
        name: subset_rows(study, subset.cells).ravel() for name, subset in study.subsets.items()
    }
    others = np.median(np.delete(norms, np.concatenate(list(rows.values()))))
    for name, members in rows.items():
        yield Measure("norm_growth", name, norms[members].mean(), others)


def antipodal_pairs(embeddings: NDArray[Any], study: Subsets) -> Iterator[Measure]:
    named = [cell for subset in study.subsets.values() for cell in subset.cells]
    for subset in study.subsets.values():
        pool = named if len(study.subsets) > 1 else every_cell(study)
        elsewhere = [cell for cell in pool if cell not in subset.cells] or every_cell(study)
        others = unit(embeddings[subset_rows(study, elsewhere)[1]])
        firsts, seconds = unit(embeddings[subset_rows(study, subset.cells)])
        for cell, first, second in zip(subset.cells, firsts, seconds, strict=True):
            yield Measure("antipodal_pairs", str(cell), first @ second, mean(others @ first))


def pc1_separates(embeddings: NDArray[Any], study: Subsets) -> Iterator[Measure]:
    def gap(cells: list[Cell]) -> float:
        first, second = principal_components(embeddings[subset_rows(study, cells)]).scores[..., 0]
        return first.min() - second.max()

    cells, random = study.subsets[study.cue].cells, generator(0, "random subsets")
    draws = [
        random.choice(every_cell(study), len(cells), replace=False) for _ in range(RANDOM_SUBSETS)
    ]
    yield Measure(
        "pc1_separates", "", gap(cells), mean(np.array([gap(list(draw)) for draw in draws]))
    )


def orthogonal_pairs(embeddings: NDArray[Any], study: Subsets) -> Iterator[Measure]:
    for name, subset in study.subsets.items():
        groups = [
            unit(np.subtract(*unit(embeddings[subset_rows(study, group)])))
            for group in subset.groups
        ]
        for first, second in itertools.combinations(groups, 2):
            within = [
                abs(a @ b) for axes in (first, second) for a, b in itertools.combinations(axes, 2)
            ]
            shared = [np.linalg.svd(axes, full_matrices=False)[2][0] for axes in (first, second)]
            yield Measure(
                "orthogonal_pairs", name, abs(shared[0] @ shared[1]), mean(np.array(within))
            )


def cooccurrence(embeddings: NDArray[Any], study: Subsets, steps: Steps) -> Iterator[Measure]:
    shown = steps.frames[..., 0].reshape(len(steps.frames), -1)
    present = np.concatenate([shown == OBJECTS.index(name) for name in study.objects], axis=1)
    counts = np.bincount(steps.frame, minlength=len(present))
    varying = np.flatnonzero(np.ptp(present[counts > 0].astype(np.int8), axis=0))
    covariance = np.atleast_2d(np.cov(present[:, varying].T, fweights=counts))
    vectors = unit(embeddings[subset_rows(study, every_cell(study)).ravel()[varying]])

    first, second = np.triu_indices(len(varying), 1)
    correlation = covariance[first, second] / np.sqrt(
        covariance[first, first] * covariance[second, second]
    )
    cosine = (vectors @ vectors.T)[first, second]
    same_cell = varying[first] % shown.shape[1] == varying[second] % shown.shape[1]
    unrelated = mean(cosine[(np.abs(correlation) < UNCORRELATED) & ~same_cell])
    yield Measure("cooccurrence_similar", "", mean(cosine[correlation > CORRELATED]), unrelated)
    yield Measure("exclusive_opposed", "", mean(cosine[same_cell]), unrelated)


def geometry_measures(embeddings: NDArray[Any], study: Subsets, steps: Steps) -> Iterator[Measure]:
    """None unless the subsets are of two objects that the data shows, which the claims speak of."""
    if not all(
        name in OBJECTS and name not in BACKGROUND and shows(steps.frames, [name]).any()
        for name in study.objects
    ):
        return
    for measure in (norm_growth, antipodal_pairs, pc1_separates, orthogonal_pairs):
        yield from measure(embeddings, study)
    yield from cooccurrence(embeddings, study, steps)
