"""What a study's walks show in its variants, and its edits of those frames."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from minigrid.core.constants import DIR_TO_VEC
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.models.trials import Played, Trial, begin, shown
from gridlens.studies.channels import channel_edit, decoy_edit, has_channel
from gridlens.studies.settings import FLIPPED, Change, Study
from gridlens.studies.variants import Variant, find_variants, pose_of
from gridlens.trajectories.frames import BACKGROUND, Frames, put, shows
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS, STATES


class Scene(NamedTuple):
    frame: Frames
    world: Frames
    pose: tuple[int, int, int]  # the agent's x, y and direction


def world_cells(scene: Scene) -> NDArray[Any]:
    """For each cell of the view, the x and y of the world's cell that it shows."""
    size, (*here, direction) = len(scene.frame), scene.pose
    across, down = np.indices((size, size))[..., None]
    ahead, right = DIR_TO_VEC[direction], DIR_TO_VEC[(direction + 1) % 4]
    return here + ahead * (size - 1 - down) + right * (across - size // 2)


def walk(
    env: MiniGridEnv, trial: Trial, actions: Sequence[str], may_end: bool = False
) -> list[Scene]:
    """The scene at the start and after each action."""

    def scene(frame: Frames, step: int) -> Scene:
        return Scene(shown(frame, trial, step), env.grid.encode(), pose_of(env))

    scenes = [scene(begin(env, trial), 0)]
    for step, action in enumerate(actions, 1):
        observation, _, terminated, truncated, _ = env.step(ACTIONS.index(action))
        if (terminated or truncated) and not may_end:
            raise GridlensError(f"the walk {list(actions)} ends the episode at step {step}")
        scenes.append(scene(observation["image"], step))
    return scenes


def scenes_of(env: MiniGridEnv, played: Played, steps: int | None = None) -> list[Scene]:
    """Those of an episode, or of its first `steps` actions."""
    return walk(env, played.trial, [ACTIONS[each] for each in played.actions[:steps]], may_end=True)


def check_flip(study: Study, variant: Variant, scenes: Sequence[Scene]) -> None:
    """Every effect is a share of the flip's, so a flip that misses the cue would void them all."""
    value = variant.factors[study.cue]
    showing = has_channel(np.array([scene.frame for scene in scenes]), value)
    if not any(showing[change.frame, *change.cell] for change in study.edits[FLIPPED]):
        places = [f"[{x}, {y}] of frame {frame}" for frame, x, y in np.argwhere(showing)[:6]]
        raise GridlensError(
            f"edits.{FLIPPED}: changes no cell that shows the cue. With {variant.factors}, the "
            f"walk shows `{value}` at {', '.join(places) or 'no cell'}"
        )


def check_study(study: Study, place: str) -> None:
    try:
        env = make_env(study)
        for variant in find_variants(study):
            scenes = walk(env, variant.trial, study.walk)
            if not study.cue_is_word:
                check_flip(study, variant, scenes)
            for actions in study.views.values():
                walk(env, variant.trial, actions)
        if set(study.objects) != set(values := study.cue_factor.channels):
            raise GridlensError(f"objects: must be the cue's two values, {' and '.join(values)}")
    except GridlensError as error:
        raise GridlensError(f"{place}: {error}") from None


def object_of(change: Change, study: Study, variant: Variant) -> str:
    return change.put or study.decoy(variant.factors[study.cue])


def apply_edit(frames: Frames, edit: Sequence[Change], study: Study, variant: Variant) -> Frames:
    """A walk's frames with the edit's changes."""
    for change in edit:
        at, name = (change.frame, *change.cell), object_of(change, study, variant)
        on_object = not shows(frames[at], BACKGROUND)
        numbers = channel_edit(name) if change.put else decoy_edit(study, name, on_object)
        frames = put(frames, at, numbers)
        if change.colour:
            frames = put(frames, at, channel_edit(change.colour, STATES[0]))
    return frames
