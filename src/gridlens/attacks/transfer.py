"""Do decoys that one model's embeddings pick out also fool the others?"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gridlens.attacks.decoys import random_decoys
from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result
from gridlens.core.tables import read_table
from gridlens.models.cards import read_card, read_item_embeddings
from gridlens.models.store import load_model
from gridlens.studies.experiment import Experiment
from gridlens.studies.settings import FLIPPED, Cell, Study
from gridlens.studies.subsets import subset_rows


def leading_cells(path: Path, study: Study, free: list[Cell]) -> tuple[Cell, ...]:
    """The free cells where swapping the two objects moves a frame furthest along the real flip.

    The cue's PC1 would not do. It is fitted on the study's cells, so it ranks those first even in
    an untrained model.
    """
    embeddings, real = read_item_embeddings(path), [each.cell for each in study.edits[FLIPPED]]
    swaps, flips = (np.subtract(*embeddings[subset_rows(study, cells)]) for cells in (free, real))
    best = np.argsort(-swaps @ flips.sum(axis=0), kind="stable")[: len(study.edits[study.joint])]
    return tuple(sorted(free[index] for index in best))


def transfers(
    models: Mapping[str, Path], study: Study
) -> Iterator[tuple[str, pd.DataFrame, list[Measure]]]:
    """For each model as the victim: what every model's decoys do to it, and the claim's measure."""
    shapes = {name: read_card(path).architecture for name, path in models.items()}
    chosen: dict[str, tuple[Cell, ...]] = {}
    for victim, path in models.items():
        experiment = Experiment(load_model(path), study)
        if not chosen:
            chosen = {
                name: leading_cells(file, study, experiment.free_cells())
                for name, file in models.items()
            }
        distinct = sorted(set(chosen.values()))
        effects = experiment.restored(
            experiment.under([experiment.decoys(cells) for cells in distinct])
        )
        by_source = effects[[distinct.index(cells) for cells in chosen.values()]]
        # Like the transferred decoys, their control lies in the cue's frame.
        joint = experiment.decoys([change.cell for change in study.edits[study.joint]])
        control = (
            random_decoys(experiment, joint)["restored"]
            .to_numpy()
            .reshape(len(experiment.labels), -1)
            .mean(axis=1)
        )
        foreign = np.array([shape != shapes[victim] for shape in shapes.values()])
        rows = pd.DataFrame(
            {
                "source": list(chosen),
                "victim": victim,
                "cells": [" ".join(map(str, cells)) for cells in chosen.values()],
                "other_architecture": foreign,
                "restored": pd.DataFrame(by_source).mean(axis=1),
                "random_cells": pd.Series(control).mean(),
                "random_cells_low": pd.Series(control).min(),
                "random_cells_high": pd.Series(control).max(),
            }
        )
        measures = []
        if foreign.any():
            measures = experiment.measures("decoys_transfer", by_source[foreign].mean(0), control)
        yield victim, rows, measures


def compute(job: Job) -> Result:
    about, study = job.settings["models"], job.parse(Study, "study")
    if study.cue_is_word:
        raise Inapplicable(
            "cells are ranked by their likeness to the cue's, and a word has no cell"
        )
    models = dict(zip(about, map(Path, job.inputs["model"]), strict=True))
    found = list(transfers(models, study))
    edits = pd.concat(map(read_table, job.inputs["adversaries"]), keys=list(about), names=["model"])
    return Result(
        {
            "transfer": pd.concat(rows for _, rows, _ in found),
            "adversaries": edits.reset_index("model"),
        },
        [each._replace(**about[victim]) for victim, _, measures in found for each in measures],
    )
