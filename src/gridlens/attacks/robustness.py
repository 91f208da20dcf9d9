"""How far one model falls to decoys that are chosen for it, and the geometry behind that."""

import numpy as np
import pandas as pd

from gridlens.attacks.edits import Edits
from gridlens.core.job import Job, Result
from gridlens.core.tables import read_table
from gridlens.core.vectors import unit
from gridlens.models.outcomes import success_rate
from gridlens.studies.experiment import Experiment, load_experiment
from gridlens.studies.settings import FLIPPED
from gridlens.studies.subsets import principal_components, subset_rows


def cue_geometry(experiment: Experiment) -> dict[str, float]:
    """Missing for a word, which has no cell to compare the decoys' with."""
    study, embeddings = experiment.study, experiment.model.items.numpy(force=True)
    if study.cue_is_word:
        return dict.fromkeys(["pair_cosine", "explained_variance", "decoy_strength"], np.nan)
    subset = embeddings[subset_rows(study, study.subsets[study.cue].cells)]
    free = embeddings[subset_rows(study, experiment.free_cells())]
    real = embeddings[subset_rows(study, [each.cell for each in study.edits[FLIPPED]])]
    decoy, cue = (np.abs(np.subtract(*each) @ experiment.direction) for each in (free, real))
    return {
        "pair_cosine": unit(subset).prod(axis=0).sum(axis=-1).mean(),
        "explained_variance": principal_components(subset).explained[0],
        "decoy_strength": decoy.max(initial=0) / cue.max(),
    }


def measure_robustness(experiment: Experiment, play: pd.DataFrame) -> Result:
    """A row for each scenario. Effects are missing where it is not testable."""
    study, edits = experiment.study, Edits(experiment)
    pairs = edits.pairs(edits.decoys("channel", study.cue_frame))
    logit_diff = edits.everywhere(pairs)
    best = pd.DataFrame(experiment.restored(logit_diff)).max()
    joint = pd.Series(experiment.restored(experiment.under([study.edits[study.joint]]))[0])

    table = experiment.labels.assign(
        scenario=experiment.names,
        best_pair=best.where(experiment.testable),
        reversing_pairs=(logit_diff * experiment.original < 0).sum(axis=0),
        study_decoys=joint.where(experiment.testable),
        success=success_rate(play),
        **cue_geometry(experiment),
    )
    return Result({"robustness": table}, [])


def compute(job: Job) -> Result:
    return measure_robustness(load_experiment(job), read_table(job.inputs["play"]))
