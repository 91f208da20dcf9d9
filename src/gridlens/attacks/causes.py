"""What one changed setting does to a model's robustness, seed by seed."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gridlens.attacks.contrasts import CLAIMS, Contrast
from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result
from gridlens.core.tables import read_table, why_inapplicable

MEASURES = [
    *("best_pair", "study_decoys", "success"),
    *("pair_cosine", "explained_variance", "decoy_strength"),
]


def paired(robustness: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    """A row for each seed and scenario that both sides have."""
    varied, base = (
        robustness[robustness["subject"] == subject][["seed", "scenario", *MEASURES]]
        for subject in (contrast.varied, contrast.base)
    )
    return varied.merge(base, on=["seed", "scenario"], suffixes=("", "_base"))


def cause_table(robustness: pd.DataFrame, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """A row for each contrast and seed, averaged over the scenarios."""
    parts = []
    for each in contrasts:
        rows = paired(robustness, each).groupby("seed").mean(numeric_only=True).reset_index()
        labels = pd.DataFrame([each])[["setting", "change", "base", "varied"]]
        parts.append(labels.merge(rows, how="cross"))
    return pd.concat(parts)


def cause_measures(robustness: pd.DataFrame, contrasts: Sequence[Contrast]) -> Iterator[Measure]:
    for each in contrasts:
        if each.claim is None:
            continue
        rows, subject = paired(robustness, each), f"{each.varied} against {each.base}"
        more, less = ("", "_base") if each.varied_has_more else ("_base", "")
        for row in rows.to_dict("records"):
            values = row[f"best_pair{more}"], row[f"best_pair{less}"]
            yield Measure(each.claim, row["scenario"], *values, subject, row["seed"])
        if each.claim == CLAIMS["decoys"]:
            for row in rows.drop_duplicates("seed").to_dict("records"):
                values = row[f"success{more}"], row[f"success{less}"]
                yield Measure("decoy_training_keeps_skill", "", *values, subject, row["seed"])


def compute(job: Job) -> Result:
    contrasts = [Contrast(*each) for each in job.settings["contrasts"]]
    robustness = pd.concat(
        read_table(path).assign(**about)
        for path, about in zip(
            job.inputs["robustness"], job.settings["models"].values(), strict=True
        )
    )
    if robustness.empty:
        raise Inapplicable(why_inapplicable(job.inputs["robustness"]))
    return Result(
        {"causes": cause_table(robustness, contrasts), "robustness": robustness},
        list(cause_measures(robustness, contrasts)),
    )
