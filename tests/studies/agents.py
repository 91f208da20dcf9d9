"""Agents for the Memory study: a trained one, and null subjects that lack what a claim is about.

memory_gated.safetensors is seed 0 of `{dataset: memory, mlp: gated}`, stored in half precision.
So are door_key and fetch, which had 1,300 and 1,400 steps of the default recipe on DoorKey-6x6 and
Fetch-5x5-N2.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from gridlens import api
from gridlens.claims.verdicts import judge
from gridlens.config import merge
from gridlens.core.claims import shipped_claims
from gridlens.models.architecture import Architecture, Card
from gridlens.models.network import DecisionTransformer
from gridlens.studies.choice import shipped_study
from gridlens.studies.experiment import Experiment
from gridlens.studies.settings import Study
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.settings import Dataset, Task
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.teacher import generate
from gridlens.trajectories.vocabulary import OBJECTS

STORED = Path(__file__).with_name("memory_gated.safetensors")
EMPTY, KEY, BALL = map(OBJECTS.index, ("empty", "key", "ball"))
# Where the study's walk shows the instruction and the targets.
REAL_CELLS = [(2, 6), *((x, y) for x in (1, 5) for y in range(2, 7))]


def amended(**changes):
    return Study.model_validate(merge(shipped_study("memory").model_dump(), changes))


def in_study(model, **changes):
    return Experiment(model, amended(**changes))


def stored(name):
    return api.load_model(STORED.with_stem(name))


def trained():
    return api.load_model(STORED)


def untrained(seed=0, task=None, max_time=9, **shape):
    torch.manual_seed(seed)
    card = Card(
        architecture=Architecture(**{"width": 64, "context": 5} | shape),
        task=task or Task(),
        actions=7,
        max_time=max_time,
        best_return=0.892,
    )
    return DecisionTransformer(card).requires_grad_(False)


def immune(seed=0):
    """The trained agent, to which a key or ball off the real cells is floor with a little noise."""
    model, random = trained(), torch.Generator().manual_seed(seed)
    items = by_place(model.items)
    for x, y in set(np.ndindex(7, 7)) - set(REAL_CELLS):
        items[[KEY, BALL], x, y] = items[EMPTY, x, y] + 0.02 * torch.randn(2, 64, generator=random)
    return model


def sensitive(model, **changes):
    """An untrained agent in the study, with its readout set so that the cue reverses its choice."""
    experiment = in_study(model, **changes)
    gain = 4 / np.abs(experiment.flipped - experiment.original).mean()
    middle = (experiment.flipped + experiment.original)[0] / 2
    model.readout.bias[0] -= middle
    model.readout.weight *= gain
    model.readout.bias *= gain
    return in_study(model, **changes)


@cache
def steps_file(folder):
    dataset, path = Dataset(episodes=1500), folder / "memory" / "steps.parquet"
    write_steps(generate(dataset), dataset, path)
    return path


def verdicts(*runs):
    """By claim, for the measures of one run, or of one run for each seed."""
    rows = pd.concat(pd.DataFrame(each).assign(seed=seed) for seed, each in enumerate(runs))
    return {
        name: judge(
            shipped_claims()[name],
            *group[["value", "control", "seed"]].to_numpy(float).T,
            group["case"].to_numpy(str),
        ).verdict
        for name, group in rows.groupby("claim")
    }


def held(*runs):
    """The claims that hold on any of the runs alone, or on them all as seeds."""
    judged = [verdicts(*runs), *map(verdicts, runs)]
    return {name for each in judged for name, verdict in each.items() if verdict == "holds"}
