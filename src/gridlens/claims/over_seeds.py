"""The tables of a study's models, gathered by subject and seed, each value beside its control."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gridlens.core.effects import restored
from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Result
from gridlens.core.tables import read_metadata, read_table, why_inapplicable
from gridlens.studies.settings import FLIPPED, ORIGINAL, Study

# Along the cue's direction, where the original frame is 0 and the one with the cue flipped is 1.
POSITIONS = np.linspace(-0.5, 3, 71).round(2)
SET_DIRECTLY = "set directly"


def along_direction(study: Study, edits: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Means over scenarios, in units that let models of any scale be compared."""
    scenario, lines, points = [*study.factors, "rtg"], [], []
    for key, curve in curves.groupby(scenario):
        own = edits[(edits[scenario] == list(key)).all(axis=1)].set_index("edit")
        original, flipped, joint = (own.loc[each] for each in (ORIGINAL, FLIPPED, study.joint))
        start, gap = original["projection"], flipped["projection"] - original["projection"]
        if gap and not np.isnan(joint["restored"]):
            places, known = start + gap * POSITIONS, curve[["coefficient", "logit_diff"]].to_numpy()
            logit_diff = np.interp(places, known[:, 0], known[:, 1], np.nan, np.nan)
            lines.append(restored(logit_diff, original["logit_diff"], flipped["logit_diff"]))
            points.append([(joint["projection"] - start) / gap, joint["restored"]])
    rows: list[tuple[Any, ...]] = []
    if points:
        rows = [(SET_DIRECTLY, *each) for each in zip(POSITIONS, np.mean(lines, 0), strict=True)]
        rows.append((study.joint, *np.mean(points, 0)))
    table = pd.DataFrame(rows, columns=["edit", "position", "restored"])
    return table.astype({"edit": str, "position": float, "restored": float}).dropna()


def stacked(files: Iterable[str]) -> pd.DataFrame:
    return pd.concat(map(read_table, files), ignore_index=True)


def decoys(job: Job) -> Result:
    if reason := why_inapplicable(job.inputs["adversaries"]):
        raise Inapplicable(reason)
    # A proposed study is known only to the jobs that carried it out.
    settings = read_metadata(job.inputs["adversaries"][0])["settings"]
    study = Study.model_validate(settings["study"])
    edits = list(map(read_table, job.inputs["adversaries"]))
    curves = zip(edits, map(read_table, job.inputs["intervention_curve"]), strict=True)
    shown = [*study.factors, "rtg", "edit", "restored", "random_cells"]

    def by_seed(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        labels = pd.DataFrame(job.settings["seeds"], columns=["subject", "seed"])
        labels = labels.astype({"seed": "Int64"}).loc[labels.index.repeat(list(map(len, tables)))]
        return labels.reset_index(drop=True).join(pd.concat(tables, ignore_index=True))

    tests = [each.loc[each["edit"].isin(study.tests), shown] for each in edits]
    return Result(
        {
            "restored_by_seed": by_seed(tests),
            "direction_by_seed": by_seed([along_direction(study, *pair) for pair in curves]),
            "decoy_claims_by_seed": stacked(job.inputs["decoy_measures"]),
        },
        metadata={"settings": settings},
    )


def geometry(job: Job) -> Result:
    if (measures := stacked(job.inputs["geometry_measures"])).empty:
        raise Inapplicable("no seed has a study whose embeddings can be compared")
    return Result({"geometry_claims_by_seed": measures})
