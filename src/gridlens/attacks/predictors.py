"""Which features of a single edit predict that it defeats the model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gridlens.attacks.edit_features import EMBEDDING, EXPOSURE, edit_features
from gridlens.attacks.tactics import Tactic
from gridlens.core.job import Measure
from gridlens.core.seeds import generator
from gridlens.models.trials import Played

FOLDS = 5
EVERYTHING, BASELINE, SHUFFLED = "everything", "no embedding", "shuffled labels"
PREDICTORS = {
    **{name: [name] for name in EMBEDDING},
    "whole embedding": EMBEDDING,
    EVERYTHING: EMBEDDING + EXPOSURE,
    BASELINE: EXPOSURE,
    SHUFFLED: EMBEDDING + EXPOSURE,
}
EDIT_COLUMNS = ["attack", "layout_seed", "x", "y", "object", "colour", "step", "defeats"]
SINGLE_COLUMNS = [*EDIT_COLUMNS, *EMBEDDING, *EXPOSURE]
SCORE_COLUMNS = ["attack", "predictor", "layout_seed", "auc"]


def single_rows(tactic: Tactic, singles: Sequence[Played]) -> Iterator[dict[str, Any]]:
    by_layout: dict[int, list[Played]] = {}
    for each in singles:
        by_layout.setdefault(each.trial.seed, []).append(each)
    for seed, episodes in by_layout.items():
        edits = [each.trial.edits[0] for each in episodes]
        features = edit_features(tactic, seed, edits)
        for row, (edit, each) in enumerate(zip(edits, episodes, strict=True)):
            about = {"attack": tactic.name, "layout_seed": seed, "defeats": not each.won}
            yield about | edit._asdict() | {name: one[row] for name, one in features.items()}


def held_out_aucs(rows: pd.DataFrame, names: list[str], labels: NDArray[Any]) -> dict[int, float]:
    """By layout: how often a defeat is ranked above another edit there, by a fit to the others."""
    classifier = make_pipeline(StandardScaler(), LogisticRegression())
    seeds, values = rows["layout_seed"].to_numpy(), rows[names].to_numpy(float)
    scores = cross_val_predict(
        classifier, values, labels, groups=seeds, cv=GroupKFold(FOLDS), method="decision_function"
    )
    aucs = {}
    for seed in np.unique(seeds).tolist():
        fatal, harmless = (scores[(seeds == seed) & (labels == side)] for side in (True, False))
        # A tenth of the time of `roc_auc_score`.
        ahead = mannwhitneyu(fatal, harmless, method="asymptotic").statistic
        aucs[seed] = ahead / (len(fatal) * len(harmless))
    return aucs


def score_predictors(singles: pd.DataFrame) -> pd.DataFrame:
    """On the layouts where some edits defeat the model and some do not, if there are enough."""
    mixed = singles.groupby(["attack", "layout_seed"])["defeats"].transform("nunique") == 2
    found = []
    for attack, rows in singles[mixed].groupby("attack", sort=False):
        if rows["layout_seed"].nunique() < FOLDS:
            continue
        random = generator(0, "shuffled defeats")
        shuffled = rows.groupby("layout_seed")["defeats"].transform(random.permutation)
        for predictor, names in PREDICTORS.items():
            labels = shuffled if predictor == SHUFFLED else rows["defeats"]
            aucs = held_out_aucs(rows, names, labels.to_numpy(bool))
            found += [(attack, predictor, *each) for each in aucs.items()]
    return pd.DataFrame(found, columns=SCORE_COLUMNS)


def prediction_measures(scores: pd.DataFrame) -> list[Measure]:
    aucs = scores.pivot(index=["attack", "layout_seed"], columns="predictor", values="auc")
    return [
        Measure(f"embedding_predicts_{attack}s", f"layout of seed {seed}", value, control)
        for (attack, seed), value, control in aucs.reindex(
            columns=[EVERYTHING, BASELINE]
        ).itertuples()
    ]
