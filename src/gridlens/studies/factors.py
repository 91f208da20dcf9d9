"""A study's factors and features, as every part sees them."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlens.models.tokens import token_at
from gridlens.studies.settings import Subsets
from gridlens.studies.subsets import principal_components, subset_rows

if TYPE_CHECKING:
    from gridlens.studies.experiment import Experiment


class Feature(NamedTuple):
    items: NDArray[Any]  # rows of the embeddings
    direction: NDArray[Any]  # at unit length


def study_features(embeddings: NDArray[Any], study: Subsets) -> dict[str, Feature]:
    """PC1 of each subset, or of each of its groups if it has several axes."""
    features = {}
    for name, subset in study.subsets.items():
        groups = {f"{name} {number}": cells for number, cells in enumerate(subset.groups, 1)}
        for label, cells in (groups or {name: subset.cells}).items():
            rows = subset_rows(study, cells)
            direction = principal_components(embeddings[rows]).directions[0]
            features[label] = Feature(rows.ravel(), direction)
    return features


def levels(experiment: "Experiment") -> dict[str, int]:
    """The number of values of each factor and of the return: the axes of the scenarios."""
    return experiment.labels.nunique().to_dict()


def counterparts(experiment: "Experiment", factor: str) -> NDArray[Any]:
    """For each scenario, the one that differs only in `factor`, which may be `rtg`."""
    axes = levels(experiment)
    grid = np.arange(len(experiment.labels)).reshape(list(axes.values()))
    return np.roll(grid, -1, list(axes).index(factor)).ravel()


def observation_token(experiment: "Experiment", frame: Any) -> Any:
    """The token that holds a frame of the walk; negative if the context has lost it."""
    return token_at(experiment.position(frame), "observation")


def cue_moves(experiment: "Experiment") -> NDArray[Any]:
    """For each scenario, the sign of the move along the cue's direction that flips the cue."""
    cue = experiment.study.cue
    return np.where(experiment.labels[cue] == experiment.study.positive, -1.0, 1.0)
