"""The controls that figures 17 and 18 draw, as columns beside the edits that they control."""

import numpy as np
import pandas as pd

from gridlens.studies.settings import Study

AT_RANDOM = {"random_cells": "mean", "random_cells_low": "min", "random_cells_high": "max"}


def with_controls(
    study: Study, edits: pd.DataFrame, random: pd.DataFrame, curves: pd.DataFrame
) -> pd.DataFrame:
    """The random decoys are as many as those of the joint edit, so they control only that.

    `set_directly` is the curve's logit difference where the edit puts the cue's frame.
    """
    scenario = [*study.factors, "rtg"]
    chance = random.groupby(scenario)["restored"].agg(list(AT_RANDOM.values()))
    table = edits.join(chance.set_axis(list(AT_RANDOM), axis=1), on=scenario)
    table.loc[table["edit"] != study.joint, list(AT_RANDOM)] = np.nan
    for key, curve in curves.groupby(scenario):
        own = (table[scenario] == list(key)).all(axis=1)
        table.loc[own, "set_directly"] = np.interp(
            table["projection"][own], curve["coefficient"], curve["logit_diff"]
        )
    return table
