"""What a model represents, and what its decisions rest on."""

from pathlib import Path
from typing import Any

import pandas as pd

from gridlens.core.errors import GridlensError
from gridlens.core.settings import parse
from gridlens.features import recovery
from gridlens.features.settings import Discovery
from gridlens.models.arena import Arena
from gridlens.models.network import DecisionTransformer
from gridlens.notebook.loading import steps_for
from gridlens.studies.decisions import decisions_that_matter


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
