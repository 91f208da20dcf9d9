"""Steering: vectors added to the stream, by layer, token and coefficient."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.mechanisms.activations import record, rerun
from gridlens.mechanisms.directions import own_direction
from gridlens.mechanisms.settings import Steering
from gridlens.studies.experiment import Experiment, load_experiment
from gridlens.studies.factors import cue_moves, observation_token


def vectors(experiment: Experiment, activations: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """By scenario, all as long as a − b. b is the mean activation with the scenario's own cue, and
    a the mean with the other."""
    cue = experiment.labels[experiment.study.cue].to_numpy()
    same = cue[:, None] == cue
    a, b = (each @ activations / each.sum(1, keepdims=True) for each in (~same, same))
    ways = {
        "a − b": a - b,
        "a alone": a,
        "cue direction": np.outer(cue_moves(experiment), experiment.direction),
        "random direction": generator(0, "steering").normal(size=a.shape),
    }
    length = np.linalg.norm(a - b, axis=1, keepdims=True)
    return {name: unit(way) * length for name, way in ways.items()}


def steered(
    experiment: Experiment, sites: dict[str, Tensor], site: str, token: int, added: NDArray[Any]
) -> NDArray[Any]:
    """Logit differences with `added` at one token, both by trial and scenario."""
    shifts = sites[site].new_tensor(added)[:, :, None]
    at = torch.tensor([token], device=shifts.device)
    return rerun(experiment, sites, site, len(added), lambda x: x.index_add(2, at, shifts))


def steering_measures(experiment: Experiment, table: pd.DataFrame) -> list[Measure]:
    """At the deciding token, once a layer has had the chance to bring the cue there.

    At a token that shows the cue, a − b is the flip itself, and would win by construction.
    """
    claimed = table.query("token == 'last' and layer > 0 and coefficient == 1")
    claimed = claimed[:0] if experiment.last_token_holds_cue else claimed
    by_layer = (
        claimed[claimed["vector"] == name]["restored"]
        .to_numpy()
        .reshape(-1, len(experiment.labels))
        for name in ("a − b", "a alone")
    )
    return experiment.measures("steering_difference", *(pd.DataFrame(x).mean() for x in by_layer))


def steer(experiment: Experiment, settings: Steering) -> Result:
    model, study = experiment.model, experiment.study
    _, sites = record(model, experiment.windows())
    own = {
        name: own_direction(given, model.items.numpy(force=True), study.view_size)
        for name, given in settings.directions.items()
    }
    tokens = {
        "cue": observation_token(experiment, study.cue_frame),
        "last": observation_token(experiment, len(study.walk)),
    }
    # The claim is made at 1.
    coefficients, parts = sorted({*settings.coefficients, 1.0}), []
    for layer, (place, token) in itertools.product(range(len(model.blocks)), tokens.items()):
        if token < 0:
            continue
        site = f"{layer}.residual"
        activations = sites[site][:, token].numpy(force=True)
        for name, vector in (vectors(experiment, activations) | own).items():
            added = np.multiply.outer(coefficients, np.broadcast_to(vector, activations.shape))
            conditions = {
                "vector": name,
                "layer": layer,
                "token": place,
                "coefficient": coefficients,
            }
            found = steered(experiment, sites, site, token, added)
            parts.append(experiment.effects(pd.DataFrame(conditions), found))
    table = pd.concat(parts)
    return Result({"steering": table}, steering_measures(experiment, table))


def compute(job: Job) -> Result:
    return steer(load_experiment(job), job.parse(Steering))
