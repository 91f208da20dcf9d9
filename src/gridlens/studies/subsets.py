"""Feature directions: the principal components of a subset of embeddings."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.core.vectors import unit
from gridlens.studies.settings import Cell, Subsets
from gridlens.trajectories.frames import item_row
from gridlens.trajectories.vocabulary import CHANNELS

COMPONENTS = 2


class Components(NamedTuple):
    directions: NDArray[Any]  # by component and feature, at unit length
    explained: NDArray[Any]  # shares of the variance
    scores: NDArray[Any]  # by object, cell and component


def signature(embeddings: NDArray[Any]) -> str:
    """Tells models apart, whichever file or device holds them."""
    return f"model-{hashlib.sha256(embeddings.astype(np.float32).tobytes()).hexdigest()[:16]}"


def is_chosen_on(study: Subsets, embeddings: NDArray[Any]) -> bool:
    """If so, this model cannot test a claim that rests on the study's decoys or subsets."""
    return study.chosen_on == signature(embeddings)


def subset_rows(study: Subsets, cells: Sequence[Cell]) -> NDArray[Any]:
    """Rows of the embeddings, by object and cell."""
    x, y = np.array(cells, int).reshape(-1, 2).T
    return np.array(
        [item_row(CHANNELS.index(name), x, y, study.view_size) for name in study.objects]
    )


def orientation(contrast: NDArray[Any]) -> float:
    """The sign that makes the first object positive, given its lead at each cell."""
    sizes = np.abs(contrast)
    if abs(contrast.sum()) >= sizes.sum() / 2:
        return np.copysign(1, contrast.sum())
    # The cells disagree, as mirrored ones do, so the first one with a clear lead decides.
    return np.copysign(1, contrast[np.argmax(sizes >= sizes.max() / 2)])


def principal_components(pairs: NDArray[Any]) -> Components:
    """PCA of embeddings given by object, cell and feature, each scaled to unit length first."""
    centred = unit(pairs) - unit(pairs).mean(axis=(0, 1))
    _, spread, axes = np.linalg.svd(centred.reshape(-1, pairs.shape[-1]), full_matrices=False)
    leads = (centred[0] - centred[1]) @ axes[:COMPONENTS].T
    directions = axes[:COMPONENTS] * np.array([orientation(lead) for lead in leads.T])[:, None]
    return Components(
        directions, spread[:COMPONENTS] ** 2 / np.sum(spread**2), centred @ directions.T
    )


def cue_direction(embeddings: NDArray[Any], study: Subsets) -> NDArray[Any]:
    rows = subset_rows(study, study.subsets[study.cue].cells)
    return principal_components(embeddings[rows]).directions[0]
