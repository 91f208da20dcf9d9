"""A study's layouts, found among the task's resets, and what its walks show in them."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.studies.settings import FLIPPED, Change, Direction, Study
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS, COLOURS, OBJECTS

MAX_RESETS = 5000


class Variant(NamedTuple):
    factors: dict[str, str]
    seed: int


class Scene(NamedTuple):
    frame: NDArray[np.uint8]
    world: NDArray[np.uint8]
    pose: tuple[int, int, int]  # the agent's x, y and direction


def object_at(env: MiniGridEnv, cell: tuple[int, int]) -> str:
    if cell[0] >= env.width or cell[1] >= env.height:
        raise GridlensError(f"factors: {cell} is outside the {env.width}×{env.height} world")
    thing = env.grid.get(*cell)
    return thing.type if thing else "empty"


def find_variants(study: Study) -> list[Variant]:
    """The first reset seed for each combination of the factors' values."""
    env = make_env(study)
    wanted = list(itertools.product(*(factor.values for factor in study.factors.values())))
    seeds: dict[tuple[str, ...], int] = {}
    for seed in range(MAX_RESETS):
        env.reset(seed=seed)
        facing = get_args(Direction)[env.agent_dir]
        if study.start in (None, tuple(env.agent_pos)) and study.facing in (None, facing):
            seeds.setdefault(
                tuple(object_at(env, each.cell) for each in study.factors.values()), seed
            )
        if seeds.keys() >= set(wanted):
            return [
                Variant(dict(zip(study.factors, values, strict=True)), seeds[values])
                for values in wanted
            ]
    missing = dict(
        zip(study.factors, next(each for each in wanted if each not in seeds), strict=True)
    )
    found = ", ".join(" and ".join(values) for values in sorted(seeds)[:8])
    raise GridlensError(
        f"factors: none of {MAX_RESETS:,} resets of {study.task} gives {missing}; "
        + (f"they give {found}" if found else "none has the study's `start` and `facing`")
    )


def walk(env: MiniGridEnv, seed: int, actions: Sequence[str], may_end: bool = False) -> list[Scene]:
    """The scene at the start and after each action."""

    def scene(observation: dict[str, Any]) -> Scene:
        x, y = map(int, env.agent_pos)
        return Scene(observation["image"], env.grid.encode(), (x, y, env.agent_dir))

    scenes = [scene(env.reset(seed=seed)[0])]
    for action in actions:
        observation, _, terminated, truncated, _ = env.step(ACTIONS.index(action))
        if (terminated or truncated) and not may_end:
            raise GridlensError(f"the walk {list(actions)} ends the episode at step {len(scenes)}")
        scenes.append(scene(observation))
    return scenes


def check_flip(study: Study, variant: Variant, scenes: Sequence[Scene]) -> None:
    """Every effect is a share of the flip's, so a flip that misses the cue would void them all."""
    value = variant.factors[study.cue]
    shown = np.array([scene.frame[..., 0] == OBJECTS.index(value) for scene in scenes])
    if not any(shown[change.frame, *change.cell] for change in study.edits[FLIPPED]):
        places = [f"[{x}, {y}] of frame {frame}" for frame, x, y in np.argwhere(shown)[:6]]
        raise GridlensError(
            f"edits.{FLIPPED}: changes no cell that shows the cue. With {variant.factors}, the "
            f"walk shows `{value}` at {', '.join(places) or 'no cell'}"
        )


def check_study(study: Study, place: str) -> None:
    try:
        env = make_env(study)
        for variant in find_variants(study):
            check_flip(study, variant, walk(env, variant.seed, study.walk))
            for actions in study.views.values():
                walk(env, variant.seed, actions)
        if set(study.objects) != set(values := study.factors[study.cue].values):
            raise GridlensError(f"objects: must be the cue's two values, {' and '.join(values)}")
    except GridlensError as error:
        raise GridlensError(f"{place}: {error}") from None


def other_value(study: Study, factor: str, value: str) -> str:
    first, second = study.factors[factor].values
    return second if value == first else first


def apply_edit(
    frames: NDArray[np.uint8], edit: Sequence[Change], study: Study, variant: Variant
) -> NDArray[np.uint8]:
    """A copy of a walk's frames with the edit's changes."""
    edited = frames.copy()
    for change in edit:
        cell = edited[change.frame, *change.cell]
        cell[0] = OBJECTS.index(
            change.put or other_value(study, study.cue, variant.factors[study.cue])
        )
        if change.colour:
            cell[1:] = COLOURS.index(change.colour), 0
    return edited
