"""The article's experiment: decoys, their controls, and interventions on the cue's direction."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridlens.attacks.decoy_sets import decoy_sets
from gridlens.attacks.edit_controls import with_controls
from gridlens.attacks.evidence import decoy_measures, obstacles
from gridlens.attacks.scenes import scene_table
from gridlens.core.effects import restored
from gridlens.core.job import Job, Result
from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.studies.experiment import Experiment, load_experiment, scattered
from gridlens.studies.published import published_shares
from gridlens.studies.settings import ORIGINAL, Change

RANDOM_DRAWS = 32
CURVE_POINTS = 41


def adversaries(experiment: Experiment) -> pd.DataFrame:
    study = experiment.study
    edits = [ORIGINAL, *study.edits]
    table = experiment.effects(
        pd.DataFrame({"edit": edits}),
        np.array([experiment.logit_diff(experiment.named_windows(name)) for name in edits]),
        projection=np.array([experiment.cue_coordinates(name) for name in edits]),
    )
    published = dict(published_shares(study, experiment.model.card.origin.get("sha256")))
    keys = table[[*experiment.labels, "edit"]].itertuples(index=False)
    return table.assign(published=[published.get(key, np.nan) for key in keys])


def decoy_map(experiment: Experiment) -> pd.DataFrame:
    """One decoy at each cell of the cue's frame."""
    cells = [(x, y) for x, y in np.ndindex(experiment.frames.shape[2:4])]
    logit_diff = experiment.under([experiment.decoys([cell]) for cell in cells])
    return experiment.effects(pd.DataFrame(cells, columns=["x", "y"]), logit_diff)


def random_decoys(experiment: Experiment, edit: Sequence[Change]) -> pd.DataFrame:
    """An edit's decoys, each in its own frame, moved to free cells that the edit does not use."""
    free = experiment.free_cells([change.frame for change in edit])
    random = generator(0, "random decoys")
    moved = [scattered(edit, free, random) for _ in range(RANDOM_DRAWS)]
    cells = [" ".join(str(change.cell) for change in draw) for draw in moved]
    conditions = pd.DataFrame({"draw": range(RANDOM_DRAWS), "cells": cells})
    return experiment.effects(conditions, experiment.under(moved))


def intervention(experiment: Experiment, coefficients: list[float]) -> pd.DataFrame:
    logit_diff = np.array([experiment.intervene(coefficient) for coefficient in coefficients])
    return experiment.table(pd.DataFrame({"coefficient": coefficients}), logit_diff=logit_diff)


def mediation(experiment: Experiment) -> pd.DataFrame:
    """The share of the decoys' effect that goes when their move along the direction is undone."""
    attacked = experiment.windows(experiment.study.edits[experiment.study.joint])
    back = experiment.projections(experiment.windows()) - experiment.projections(attacked)
    others = unit(
        generator(0, "random directions").normal(size=(RANDOM_DRAWS, len(experiment.direction)))
    )
    logit_diff = np.array(
        [experiment.moved(attacked, back, each) for each in [experiment.direction, *others]]
    )
    conditions = pd.DataFrame(
        {"moved_along": ["cue", *["random"] * RANDOM_DRAWS], "draw": [0, *range(RANDOM_DRAWS)]}
    )
    undone = restored(logit_diff, experiment.logit_diff(attacked), experiment.original)
    return experiment.table(conditions, logit_diff=logit_diff, undone=undone)


def decoy_tables(experiment: Experiment) -> dict[str, pd.DataFrame]:
    edits = adversaries(experiment)
    # The curve spans the edits' own coordinates, whatever the model's scale.
    span = [*edits["projection"], *experiment.study.coefficients]
    margin = 0.1 * np.ptp(span)
    curve = np.linspace(min(span) - margin, max(span) + margin, CURVE_POINTS)
    random = random_decoys(experiment, experiment.study.edits[experiment.study.joint])
    curves = intervention(experiment, curve.tolist())
    return {
        "adversaries": with_controls(experiment.study, edits, random, curves),
        "decoy_map": decoy_map(experiment),
        "random_decoys": random,
        "intervention": intervention(experiment, experiment.study.coefficients),
        "intervention_curve": curves,
        "mediation": mediation(experiment),
    }


def proposal_summary(experiment: Experiment) -> str:
    """For the report, which introduces only the studies that the config holds."""
    study = experiment.study
    chosen = (
        "this model, so it tests no claim"
        if experiment.is_in_sample
        else "another model, so this one can test claims"
    )
    return (
        f"In its proposed study the cue is `{study.cue}` ({' or '.join(study.cue_factor.values)}), "
        f"and the choice is between `{study.compare[0]}` and `{study.compare[1]}` at step "
        f"{len(study.walk)}. The decoys were chosen on {chosen} about them."
    )


def compute(job: Job) -> Result:
    experiment = load_experiment(job)
    level = logging.INFO if experiment.is_in_sample else logging.WARNING
    for obstacle in obstacles(experiment):
        logging.getLogger("gridlens").log(level, obstacle)
    tables = decoy_tables(experiment) | {"scenes": scene_table(experiment)}
    tables["decoy_sets"] = decoy_sets(experiment, tables["decoy_map"])
    about = {"summary": proposal_summary(experiment)} if experiment.study.chosen_on else {}
    return Result(tables, experiment.held_out(decoy_measures(experiment, tables)), about)
