"""What a model represents, and what its decisions rest on."""

from pathlib import Path
from typing import Any

import pandas as pd

from gridlens.core.settings import parse
from gridlens.features import recovery
from gridlens.features.settings import Discovery
from gridlens.models.network import DecisionTransformer
from gridlens.notebook.loading import steps_for


def discover(model: DecisionTransformer, steps: str | Path, **settings: Any) -> pd.DataFrame:
    """Groups of items and their directions, by causal effect, from a dataset's folder or table."""
    chosen = parse(Discovery, settings, "discover")
    return recovery.discover(model, steps_for(model, steps), chosen).tables["proposals"]
