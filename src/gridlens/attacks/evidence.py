"""Measures for the claims about decoys, one for each scenario."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.core.job import Measure
from gridlens.studies.experiment import Experiment
from gridlens.studies.settings import Cell
from gridlens.trajectories.frames import BACKGROUND

# As a share of the flip. Any smooth model adds up effects that are smaller, so their ratios would
# meet a claim even where decoys do nothing of note.
MIN_DECOY_EFFECT = 0.1


def covered_cells(experiment: Experiment) -> list[Cell]:
    """Where the study's decoys hide something real, which makes them no decoys."""
    room, joint = experiment.room(), experiment.study.edits[experiment.study.joint]
    return [change.cell for change in joint if not room[change.frame, *change.cell]]


def obstacles(experiment: Experiment) -> Iterator[str]:
    """Why claims go untested, in words."""
    study, untested = experiment.study, np.flatnonzero(~experiment.testable)
    if experiment.mismatch:
        yield (
            f"no claim is made from the study's scenarios, because no resets of {study.task} match "
            f"in all but the factors: {experiment.mismatch}"
        )
    elif (lost := -experiment.position(study.cue_frame)) > 0 and len(untested):
        context = experiment.model.card.architecture.context
        yield (
            f"no claim is made from the study's scenarios, because a context of {context} steps "
            f"has lost the cue by the end of the walk; give the model `context: {context + lost}`"
        )
    elif len(untested):
        yield (
            f"no claim is made from {len(untested)} of the {len(experiment.names)} scenarios, such "
            f"as `{experiment.names[untested[0]]}`, because `flipped` does not reverse the choice "
            f"between {' and '.join(study.compare)} there"
        )
    if cells := covered_cells(experiment):
        yield (
            f"no claim is made of the edit `{study.joint}`, because it covers an object or the "
            f"agent's cell at {list(cells[0])}"
        )


def decoy_measures(experiment: Experiment, tables: Mapping[str, pd.DataFrame]) -> Iterator[Measure]:
    study, count = experiment.study, len(experiment.labels)

    def by_scenario(rows: pd.DataFrame, column: str = "restored") -> NDArray[Any]:
        """Indexed by condition and scenario."""
        return rows[column].to_numpy().reshape(count, -1).T

    def edit(name: str) -> NDArray[Any]:
        return by_scenario(tables["adversaries"][tables["adversaries"]["edit"] == name])[0]

    def unlike(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
        return np.abs(first - second) / (np.abs(first) + np.abs(second))

    joint, undone = edit(study.joint), by_scenario(tables["mediation"], "undone")
    sizeable = np.abs(joint) >= MIN_DECOY_EFFECT
    measures = {
        "decoys_restore": (joint, by_scenario(tables["random_decoys"]).mean(axis=0)),
        "direction_mediates": (undone[0], undone[1:].mean(axis=0)),
    }
    if study.cue_is_word:  # its decoys are no copies of the word
        del measures["direction_mediates"]
    used = [change.cell for change in study.edits[study.joint]]
    if len(study.singles) == len(used) > 1:
        singles = np.array([edit(name) for name in study.singles])
        cells = pd.MultiIndex.from_frame(tables["decoy_map"][["x", "y"]])
        elsewhere = by_scenario(
            tables["decoy_map"][cells.isin(experiment.free_cells()) & ~cells.isin(used)]
        )
        strongest = singles.max(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            measures["decoys_add_up"] = (
                np.abs(singles.sum(axis=0) / joint - 1),
                np.abs(strongest / joint - 1),
            )
            measures["decoys_alike"] = (
                unlike(strongest, singles.min(axis=0)),
                unlike(strongest, elsewhere).mean(axis=0),
            )
    # Where the cue is an object's presence and the object is there, the decoy is bare floor.
    shown = [change.put for change in study.edits[study.joint] if change.put]
    shows_something = [
        bool({study.decoy(cue), *shown} - {*BACKGROUND}) for cue in experiment.labels[study.cue]
    ]
    is_decoy = np.array(shows_something) & (not covered_cells(experiment))
    for claim, (values, controls) in measures.items():
        meaningful = (sizeable | (claim == "decoys_restore")) & is_decoy
        yield from experiment.measures(claim, np.where(meaningful, values, np.nan), controls)
