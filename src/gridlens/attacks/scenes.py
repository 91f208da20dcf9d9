"""The frames and worlds that the figures show, as a table, so that drawing needs no model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gridlens.models.arena import Arena
from gridlens.studies.experiment import Experiment
from gridlens.studies.scenarios import Scene, apply_edit, walk
from gridlens.studies.settings import FLIPPED, ORIGINAL
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS

MAX_RECORDED_STEPS = 20


def scene_columns(scene: Scene) -> dict[str, Any]:
    return {
        "frame": scene.frame.ravel(),
        "world": scene.world.ravel(),
        "world_width": len(scene.world),
        **dict(zip(["agent_x", "agent_y", "agent_direction"], scene.pose, strict=True)),
    }


def scene_row(kind: str, name: str, step: int, scene: Scene, action: str = "") -> dict[str, Any]:
    return {"kind": kind, "name": name, "step": step, "action": action, **scene_columns(scene)}


def scene_table(experiment: Experiment) -> pd.DataFrame:
    """Kinds: the study's `walk`, its `view`s and `edit`s, and the model's own `play`."""
    study, env = experiment.study, make_env(experiment.study)
    variants = experiment.variants[:: len(study.returns)]
    played = Arena(experiment.model, max(study.returns)).play([each.trial for each in variants])

    def rows(index: int) -> Iterator[dict[str, Any]]:
        trial = variants[index].trial
        own = [ACTIONS[action] for action in played[index].actions[:MAX_RECORDED_STEPS]]
        routes: dict[str, Sequence[str]] = {"walk": study.walk, "play": own}
        for kind, actions in routes.items():
            for step, scene in enumerate(walk(env, trial, actions, may_end=True)):
                yield scene_row(kind, "", step, scene, [*actions, ""][step])
        for name, actions in (study.views or {"start": []}).items():
            yield scene_row("view", name, len(actions), walk(env, trial, actions)[-1])
        scenes = walk(env, trial, study.walk)
        for name, edit in {ORIGINAL: [], **study.edits}.items():
            if name == FLIPPED and study.cue_is_word:
                continue
            step = edit[0].frame if edit else study.cue_frame
            frames = apply_edit(
                np.array([scene.frame for scene in scenes]), edit, study, variants[index]
            )
            yield scene_row("edit", name, step, scenes[step]._replace(frame=frames[step]))

    return pd.DataFrame(
        {"variant": ", ".join(variant.factors.values()), **row}
        for index, variant in enumerate(variants)
        for row in rows(index)
    )
