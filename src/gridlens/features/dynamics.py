"""When a study's features form in training, and how the cue's spreads over the embeddings."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result
from gridlens.core.statistics import rank_correlation
from gridlens.features.discovery import item_frequencies
from gridlens.models.store import load_model
from gridlens.studies.experiment import Experiment, load_experiment
from gridlens.studies.factors import study_features
from gridlens.studies.subsets import subset_rows
from gridlens.trajectories.steps import Steps, read_steps

# A cell carries the feature once its contrast is this share of the largest final one.
CARRIES = 0.25


def snapshot_files(folder: str | Path) -> list[tuple[int, Path]]:
    files = Path(folder).glob("step*.safetensors")
    return sorted((int(file.stem.removeprefix("step")), file) for file in files)


def follow(final: Experiment, snapshots: Iterable[tuple[int, Path]], steps: Steps) -> Result:
    """A cell's contrast is its first object's lead over its second, along the final direction."""
    if final.study.cue_is_word:
        raise Inapplicable("the cue is a word, which has no embeddings at cells to follow")
    study, cells = final.study, list(np.ndindex(final.frames.shape[2:4]))
    rows, last = subset_rows(study, cells), final.model.items.numpy(force=True)
    finished = study_features(last, study)
    contrast = np.subtract(*last[rows]) @ final.direction
    least = CARRIES * np.abs(contrast).max()
    summary, contrasts = [], {}
    for step, file in snapshots:
        then = Experiment(load_model(file), study)
        embeddings = then.model.items.numpy(force=True)
        contrasts[step] = np.subtract(*embeddings[rows]) @ final.direction
        effects = then.restored(then.under([study.edits[study.joint]]))[0]
        shared = {
            "step": step,
            "cue_effect": np.abs(then.flipped - then.original).mean(),
            "decoys_restore": pd.Series(effects).mean(),
            "cells_carrying": (np.abs(contrasts[step]) >= least).sum(),
        }
        summary += [
            {**shared, "feature": name, "cosine": abs(each.direction @ finished[name].direction)}
            for name, each in study_features(embeddings, study).items()
        ]
    times, by_step = np.array(list(contrasts)), np.array(list(contrasts.values()))
    spread = pd.DataFrame(cells, columns=["x", "y"]).assign(
        frequency=item_frequencies(final.model, steps)[rows].sum(0),
        carries=np.abs(contrast) >= least,
        half_formed_at=np.nan,
    )
    for cell in np.flatnonzero(spread["carries"]):
        shares = by_step[:, cell] / contrast[cell]
        after = np.argmax(shares >= 0.5)
        around = slice(max(after - 1, 0), after + 1)
        spread.loc[cell, "half_formed_at"] = np.interp(0.5, shares[around], times[around])
    order, chance = rank_correlation(
        spread["frequency"].to_numpy(), -spread["half_formed_at"].to_numpy()
    )
    spread = pd.DataFrame({"step": times}).merge(spread, how="cross")
    return Result(
        {
            "dynamics": pd.DataFrame(summary),
            "feature_spread": spread.assign(contrast=by_step.ravel()),
        },
        final.held_out(
            [Measure("frequent_items_first", "", order if final.testable.any() else np.nan, chance)]
        ),
    )


def compute(job: Job) -> Result:
    snapshots = snapshot_files(job.inputs["snapshots"])
    return follow(load_experiment(job), snapshots, read_steps(job.inputs["steps"]))
