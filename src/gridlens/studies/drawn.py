"""The study behind a figure's tables, and its names in words."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
from matplotlib.axes import Axes

from gridlens.core.style import GREY, words
from gridlens.core.tables import Tables
from gridlens.studies.settings import FLIPPED, Study, part_of

RESTORED = "restored logit difference"
COMMON_RANGE = (-0.2, 1.2)
NO_GAP = "Flipping the cue barely moves this model's decision, so there is nothing to restore."
FLIP_LINE: dict[str, Any] = {
    "color": GREY,
    "linewidth": 0.6,
    "linestyle": "--",
    "zorder": 0,
    "label": "cue flipped",
}
NO_MODEL_GAP = "Flipping the cue barely moves any model's decision, so there is nothing to restore."
EDIT_NAMES = {FLIPPED: "cue flipped", "decoy_both": "both decoys"}
KIND_NAMES = {"channel": "object channel", "whole": "whole object"}


def study_of(tables: Tables) -> Study:
    return Study.model_validate(tables.settings["study"])


def kind_names(study: Study) -> dict[str, str]:
    """With a carrier, the search's first kind of decoy sets more than the object channel."""
    look = " ".join(sorted(study.carrier, key=part_of, reverse=True))
    return KIND_NAMES | ({"channel": f"{look} decoy"} if look else {})


def direction_name(study: Study) -> str:
    return f"the {words(study.cue)}'s direction" if study.cue_is_word else f"{words(study.cue)} PC1"


def use_common_scale(
    axes: Axes, axis: Literal["x", "y"] = "y", span: tuple[float, float] = COMMON_RANGE
) -> None:
    """Show one range for all models, and go further only if the data do."""
    axes.update_datalim([(end, end) for end in span], axis == "x", axis == "y")
    axes.autoscale(axis=axis)


def edit_name(study: Study, edit: str) -> str:
    for x, y in (change.cell for change in study.edits.get(edit, [])):
        if edit == f"decoy_{x}_{y}":
            return f"decoy at ({x},{y})"
    return EDIT_NAMES.get(edit, words(edit))


def factor_name(column: str) -> str:
    return "return" if column == "rtg" else words(column)


def scenario_names(table: pd.DataFrame, columns: Sequence[str], between: str = ", ") -> pd.Series:
    """For each row, such as `instruction: ball, return 0.892`."""
    parts = [
        f"{factor_name(column)}{':' * (column != 'rtg')} "
        + table[column].astype(str).str.removesuffix(".0")
        for column in columns
    ]
    return parts[0].str.cat(parts[1:], sep=between) if parts[1:] else parts[0]
