"""What the cue's feature map predicts: which decoys work, and that many weak ones add up."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.attacks.edits import Edits, padded
from gridlens.attacks.evidence import MIN_DECOY_EFFECT
from gridlens.attacks.smallest import Scored
from gridlens.core.effects import restored
from gridlens.core.job import Result
from gridlens.core.seeds import generator
from gridlens.core.statistics import rank_correlation
from gridlens.studies.factors import cue_moves

TOP = 5
# A weak decoy moves the frame by at most this share of the two strongest's mean move.
WEAK = 0.25
RANDOM_ORDERS = 8
RANKING_COLUMNS = ["spearman", "spearman_at_random", "top_by_map", "top_at_random", "top_possible"]


def flipping_moves(edits: Edits, scenario: int) -> NDArray[Any]:
    """Each edit's move along the cue's direction, positive towards the cue's other value."""
    return edits.moves[scenario] * cue_moves(edits.experiment)[scenario]


def ranking(predicted: NDArray[Any], effect: NDArray[Any]) -> list[float]:
    if not len(effect):
        return [np.nan] * len(RANKING_COLUMNS)
    top = effect[np.argsort(-predicted, kind="stable")[:TOP]]
    best = np.sort(effect)[-TOP:]
    return [*rank_correlation(predicted, effect), top.mean(), effect.mean(), best.mean()]


def map_rankings(edits: Edits, alone: NDArray[Any], pairs: Scored) -> Result:
    """The map's ranking of single decoys and of pairs, within each frame, against their effects."""
    experiment, decoys = edits.experiment, edits.decoys("channel")
    moves = [flipping_moves(edits, scenario) for scenario in range(alone.shape[1])]
    conditions, scores, found = [], [], []
    for size, (sets, logit_diff) in enumerate([Scored(decoys[:, None], alone[decoys]), pairs], 1):
        for frame in np.unique(edits.frame).tolist():
            here = np.isin(sets, edits.decoys("channel", frame)).all(axis=1)
            effects = experiment.restored(logit_diff[here]).T
            conditions.append({"size": size, "frame": frame})
            scores.append(
                [
                    ranking(move[sets[here]].sum(axis=1), effect)
                    for move, effect in zip(moves, effects, strict=True)
                ]
            )
            if size == 1 and frame == experiment.study.cue_frame:
                found = experiment.measures("feature_map_predicts", *np.array(scores[-1]).T[:2])
    columns = dict(zip(RANKING_COLUMNS, np.moveaxis(np.array(scores), 2, 0), strict=True))
    return Result({"map_rankings": experiment.table(pd.DataFrame(conditions), **columns)}, found)


def weak_orders(edits: Edits, scenario: int) -> list[tuple[str, NDArray[Any]]]:
    """The decoys of each arm, in the order in which they are placed."""
    moves, pool = flipping_moves(edits, scenario), edits.decoys("channel")
    pool = pool[np.argsort(-moves[pool], kind="stable")]
    in_frame = edits.frame == edits.experiment.study.cue_frame
    strong = edits.apart(pool[in_frame[pool]])[:2]
    weak = pool[np.abs(moves[pool]) <= WEAK * moves[strong].sum() / 2]
    helpful, random = weak[moves[weak] > 0], generator(0, "weak decoys")
    return [
        ("two strong", strong),
        ("weak", edits.apart(helpful[in_frame[helpful]])),
        ("weak, in any frame", edits.apart(helpful)),
        *(
            ("weak, at random", edits.apart(random.permutation(weak[in_frame[weak]])))
            for _ in range(RANDOM_ORDERS)
        ),
    ]


def weak_decoys(edits: Edits, most: int) -> Result:
    experiment, parts, found = edits.experiment, [], []
    for scenario in range(len(experiment.labels)):
        orders = weak_orders(edits, scenario)
        trials = [
            (arm, order[:count])
            for arm, order in orders
            for count in range(min(most, len(order)) + 1)
        ]
        logit_diff = edits.logit_diff(scenario, padded([chosen for _, chosen in trials]))
        arms = pd.DataFrame(
            [(arm, len(chosen)) for arm, chosen in trials], columns=["arm", "count"]
        )
        means = arms.assign(logit_diff=logit_diff).groupby(["arm", "count"], sort=False)
        by_arm = means["logit_diff"].mean()
        original = experiment.original[scenario]
        rows = by_arm.reset_index().assign(
            restored=restored(by_arm.to_numpy(), original, experiment.yardstick[scenario]),
            of_two_strong=restored(by_arm.to_numpy(), original, by_arm["two strong"].iloc[-1]),
        )
        parts.append(experiment.labels.iloc[[scenario]].merge(rows, how="cross"))
        shares = rows.set_index(["arm", "count"])["of_two_strong"].to_dict()
        count = rows["count"][rows["arm"] == "weak"].max()
        strong = rows["restored"][rows["arm"] == "two strong"].iloc[-1]
        value = shares["weak", count] if strong >= MIN_DECOY_EFFECT else np.nan
        found.append((value, shares["weak, at random", count]))
    measures = experiment.measures("weak_decoys_suffice", *np.transpose(found))
    return Result({"weak_decoys": pd.concat(parts)}, measures)
