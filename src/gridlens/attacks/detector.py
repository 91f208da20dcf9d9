"""Detectors of decoys, which know only the range of each feature in the data."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from gridlens.attacks.replays import decisive_replays, replay_windows, with_decoys
from gridlens.attacks.settings import Replays
from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.models.windows import PADDING, Windows
from gridlens.studies.experiment import Experiment, load_experiment
from gridlens.studies.factors import study_features
from gridlens.trajectories.frames import BACKGROUND, Frames, frame_items, shows
from gridlens.trajectories.steps import Steps, read_steps

RANDOM_DRAWS = 8
FRAMES_AT_ONCE = 4096
SCORE_COLUMNS = ["detector", "directions", "draw", "area", "detected", "false_alarms"]
ROC_COLUMNS = ["detector", "directions", "draw", "threshold", "false_alarms", "detected"]


def readings(maps: NDArray[Any], frames: Frames) -> NDArray[Any]:
    """By frame, detector and direction: the feature's value, and the weaker of its two sides.

    `maps` is each item's coordinate along each direction.
    """
    found = []
    for low in range(0, len(frames), FRAMES_AT_ONCE):
        part = frames[low : low + FRAMES_AT_ONCE]
        values = maps[frame_items(part).reshape(len(part), -1, 3)]
        objects = values[:, :, 0] * ~shows(part, BACKGROUND).reshape(len(part), -1, 1)
        conflict = np.minimum(objects.clip(min=0).sum(1), -objects.clip(max=0).sum(1))
        found.append(np.stack([values.sum((1, 2)), conflict], 1))
    return np.concatenate(found)


def alarms(maps: NDArray[Any], known: NDArray[Any], windows: Windows) -> NDArray[Any]:
    """By window and detector: the furthest reading from the `known` ones, where 1 is their edge."""
    low, high = known.min(0), known.max(0)
    low[1] = -high[1]  # too little conflict is no sign of decoys
    half = ((high - low) / 2).clip(1e-6)
    by_frame = (np.abs(readings(maps, windows.frames) - (low + high) / 2) / half).max(2)
    scores = np.where((windows.frame == PADDING)[..., None], 0, by_frame[windows.frame])
    # Rounding keeps a frame that is at the edge from falling outside it.
    return scores.max(1).round(5)


def detect(experiment: Experiment, steps: Steps, settings: Replays) -> Result:
    """Ranges come from all the episodes but those that the detectors are tried on."""
    replays = decisive_replays(experiment, steps, min(settings.episodes, len(steps.first) // 2))
    scores, curves, found = [], [], []
    if replays:
        joint = experiment.study.edits[experiment.study.joint]
        edited = [with_decoys(experiment, r, joint, "channel", r.sightings) for r in replays]
        samples = [
            replay_windows(experiment, replays, frames)
            for frames in ([each.frames for each in replays], edited)
        ]
        others = ~np.isin(np.arange(len(steps.first)), [each.episode for each in replays])
        usual = steps.frames[np.unique(steps.frame[np.repeat(others, steps.length)])]
        embeddings = experiment.model.items.numpy(force=True)
        ours = np.array(
            [f.direction for f in study_features(embeddings, experiment.study).values()]
        )
        chance = unit(generator(0, "detectors").normal(size=(RANDOM_DRAWS, *ours.shape)))
        for draw, directions in enumerate([ours, *chance]):
            maps = embeddings @ directions.T
            known = readings(maps, usual)
            clean, attacked = (alarms(maps, known, windows).T for windows in samples)
            for name, without, under in zip(["range", "conflict"], clean, attacked, strict=True):
                labels = {
                    "detector": name,
                    "directions": "random" if draw else "study",
                    "draw": draw,
                }
                has_decoys = np.repeat([False, True], len(replays))
                curve = roc_curve(has_decoys, np.r_[without, under], drop_intermediate=False)
                points = dict(zip(["false_alarms", "detected", "threshold"], curve, strict=True))
                curves.append(pd.DataFrame(labels | points)[ROC_COLUMNS])
                area = auc(*curve[:2])
                scores.append([*labels.values(), area, (under > 1).mean(), (without > 1).mean()])
    table = pd.DataFrame(scores, columns=SCORE_COLUMNS)
    for name, rows in table.groupby("detector"):
        areas = rows.groupby("directions")["area"].mean()
        found.append(Measure(f"{name}_detects_decoys", "", areas["study"], areas["random"]))
    roc = pd.concat(curves or [pd.DataFrame(columns=ROC_COLUMNS)])
    return Result({"detectors": table, "detector_roc": roc}, experiment.held_out(found))


def compute(job: Job) -> Result:
    return detect(load_experiment(job), read_steps(job.inputs["steps"]), job.parse(Replays))
