"""What a model represents, and what its decisions rest on."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.settings import parse
from gridlens.features import labelled, recovery
from gridlens.features.settings import Discovery
from gridlens.features.streams import last_activations
from gridlens.mechanisms import attribution
from gridlens.mechanisms.settings import Attribution
from gridlens.models.arena import Arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.windows import Windows
from gridlens.notebook.loading import existing, index_of, steps_for
from gridlens.studies.decisions import Decisions, decisions_that_matter, top_two
from gridlens.trajectories.vocabulary import ACTIONS

if TYPE_CHECKING:
    from gridlens.features.probes import Probe


def label_steps(
    model: DecisionTransformer, dataset: str | Path, episodes: int = 1000
) -> labelled.Labelled:
    """Windows from so many episodes, with what minigrid knows at each one's last step."""
    if episodes < 1:
        raise GridlensError(f"episodes: must be at least 1, not {episodes}")
    return labelled.label_steps(model.card, existing(dataset, "steps.parquet"), episodes)


def activations_at(model: DecisionTransformer, windows: Windows, site: str) -> NDArray[Any]:
    """A row for each window's last token. Unlike `run`, it holds only a batch at a time."""
    return last_activations(model, windows, [site])[0][:, -1]


def fit_probe(activations: ArrayLike, labels: ArrayLike) -> "Probe":
    """A logistic regression, from a row of activations for each label."""
    # scikit-learn takes a second to import.
    from gridlens.features import probes

    return probes.fit_probe(np.asarray(activations), labels)


def arena_if_installed(model: DecisionTransformer, rtg: float | None) -> Arena | None:
    try:
        return Arena(model, rtg)
    except GridlensError:
        return None


def discover(
    model: DecisionTransformer, steps: str | Path, rtg: float | None = None, **settings: Any
) -> pd.DataFrame:
    """Groups of items and their directions, by causal effect, from a dataset's folder or table."""
    chosen, data = parse(Discovery, settings, "discover"), steps_for(model, steps)
    decisions = decisions_that_matter(model, arena_if_installed(model, rtg), data, chosen.layouts)
    return recovery.discover(model, data, decisions, chosen).tables["proposals"]


def attribute(
    model: DecisionTransformer,
    dataset: str | Path,
    windows: Windows | None = None,
    compare: tuple[str, str] | None = None,
    rtg: float | None = None,
    **settings: Any,
) -> dict[str, pd.DataFrame]:
    """The tables of the target `attribution`: of the decisions that matter, or of these windows.

    Each window's likeliest action is set against the next, unless `compare` names two.
    """
    layouts, steps = parse(Attribution, settings, "attribute").layouts, steps_for(model, dataset)
    if windows is None:
        if compare:
            raise GridlensError("compare: also give the windows in which to compare the actions")
        decisions = decisions_that_matter(model, arena_if_installed(model, rtg), steps, layouts)
    elif not len(windows):
        raise GridlensError("windows: give at least one")
    elif compare:
        if np.shape(compare) != (2,):
            raise GridlensError('compare: give two actions, as in ("left", "right")')
        known = ACTIONS[: model.card.actions]
        first, second = (np.full(len(windows), index_of("action", a, known)) for a in compare)
        decisions = Decisions(windows, first, second)
    else:
        decisions = top_two(model, windows)
    return dict(attribution.attribute(model, steps, decisions).tables)
