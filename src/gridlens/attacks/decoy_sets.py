"""The decision under several decoys in the cue's frame, whose effects do not add up."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridlens.attacks.edits import Edits, padded
from gridlens.studies.experiment import Experiment
from gridlens.studies.settings import Cell

# Sets times scenarios. It allows every pair in a view of 7 by 7 with 8 scenarios.
MAX_PASSES = 10_000
MAX_COMBINED = 8


def chosen_sets(ranked: Sequence[Cell], count: int) -> list[tuple[Cell, ...]]:
    """Up to `count`: every larger set of the first few cells, and every pair of the first many."""
    few = ranked[: min(MAX_COMBINED, (count // 4).bit_length() - 1)]
    larger = [each for size in range(3, len(few) + 1) for each in itertools.combinations(few, size)]
    many = ranked[: (1 + math.isqrt(1 + 8 * (count - len(larger)))) // 2]
    return [*itertools.combinations(many, 2), *larger]


def decoy_sets(experiment: Experiment, singles: pd.DataFrame) -> pd.DataFrame:
    """Sets of free cells: the study's own first, then those whose decoys do most in `singles`."""
    study = experiment.study
    original, flipped = np.repeat(
        [experiment.original, experiment.flipped], len(singles) // len(experiment.labels), axis=1
    )
    towards_flip = (singles["logit_diff"] - original) * np.sign(flipped - original)
    moves = towards_flip.groupby([singles["x"], singles["y"]]).mean()
    own = {change.cell for change in study.edits[study.joint]}
    is_in_context = experiment.position(study.cue_frame) >= 0
    free = experiment.free_cells() if is_in_context else []
    ranked = sorted(free, key=lambda cell: (cell not in own, -moves[cell]))
    sets = chosen_sets(ranked, MAX_PASSES // len(experiment.labels))

    logit_diff = np.empty((len(sets), len(experiment.labels)))
    if sets:
        edits = Edits(experiment)
        rows = edits.table.query(f"kind == 'channel' and frame == {study.cue_frame}")
        row_of = dict(zip(rows[["object", "x", "y"]].itertuples(False), rows.index, strict=True))
        for scenario, cue in enumerate(experiment.labels[study.cue]):
            decoy = study.decoy(cue)
            chosen = [np.array([row_of[decoy, *cell] for cell in cells]) for cells in sets]
            logit_diff[:, scenario] = edits.logit_diff(scenario, padded(chosen))
    names = pd.Series([" ".join(map(str, sorted(cells))) for cells in sets], dtype=str)
    return experiment.effects(pd.DataFrame({"cells": names}), logit_diff)
