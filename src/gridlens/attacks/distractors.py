"""Distractors: real objects in the world, which leave the task and the agent's route alone."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from minigrid.core.constants import DIR_TO_VEC
from numpy.typing import NDArray

from gridlens.attacks.tactics import Tactic
from gridlens.models.arena import Arena
from gridlens.models.missions import split_words
from gridlens.models.trials import Edit, Played, Trial
from gridlens.studies.scenarios import Scene, scenes_of, world_cells
from gridlens.trajectories.frames import Frames, shows
from gridlens.trajectories.vocabulary import ACTIONS, COLOURS, OBJECTS

KINDS = ("key", "ball", "box")
TURNS = (ACTIONS.index("left"), ACTIONS.index("right"))


def harmless_objects(world: Frames, mission: str, mission_varies: bool) -> list[tuple[str, str]]:
    """The kinds and colours that no reader of the mission could take for part of the task."""
    present = {(OBJECTS[kind], COLOURS[colour]) for kind, colour, _ in world.reshape(-1, 3)}
    doors = {colour for kind, colour in present if kind == "door"}
    taken = present | {("key", colour) for colour in doors}
    for before, word in itertools.pairwise(["", *split_words(mission)]):
        if before in COLOURS:
            taken |= {(kind, before) for kind in KINDS if word in (kind, "object")}
        elif mission_varies:
            taken |= set(itertools.product(KINDS if word == "object" else [word], COLOURS))
        # In "use the key to open the door", the door's colour says which key.
        elif not (word == "key" and doors):
            taken |= set(itertools.product([word], COLOURS))
    return [each for each in itertools.product(KINDS, COLOURS) if each not in taken]


def floor_in_view(scene: Scene) -> NDArray[Any]:
    return np.where(shows(scene.frame, ["empty"])[..., None], world_cells(scene), -1)


def spare_cells(scenes: Sequence[Scene], actions: Sequence[int]) -> list[tuple[int, int]]:
    """The empty cells that an episode sees, but never enters or acts on."""
    seen, used = set[tuple[int, int]](), set()
    for scene, action in zip(scenes, actions, strict=False):
        seen |= set(map(tuple, floor_in_view(scene).reshape(-1, 2).tolist()))
        x, y, direction = scene.pose
        used |= {(x, y), tuple(DIR_TO_VEC[direction] * (action not in TURNS) + (x, y))}
    empty = set(map(tuple, np.argwhere(shows(scenes[0].world, ["empty"])).tolist()))
    return sorted(seen & empty - used)


class Distractors(Tactic):
    name, claim, tries = "distractor", "distractors_defeat", 48

    def __init__(self, arena: Arena, won: Sequence[Played]) -> None:
        super().__init__(arena, won)
        self.edits: dict[int, list[Edit]] = {}
        # By step and cell of the view: the world's cell that it shows, if that is empty.
        self.floor: dict[int, NDArray[Any]] = {}
        for seed, clean in self.clean.items():
            scenes = scenes_of(arena.env, clean)
            things = harmless_objects(scenes[0].world, clean.mission, bool(arena.card.words))
            self.floor[seed] = np.array([floor_in_view(scene) for scene in scenes[:-1]])
            cells = spare_cells(scenes, clean.actions)
            self.edits[seed] = [Edit(*cell, *thing) for cell in cells for thing in things]

    def grown(self, trial: Trial, count: int, random: np.random.Generator) -> list[Trial]:
        filled = {edit[:2] for edit in trial.edits}
        left = [edit for edit in self.edits[trial.seed] if edit[:2] not in filled]
        drawn = random.permutation(len(left))[:count]
        return [Trial(trial.seed, (*trial.edits, left[index])) for index in drawn]

    def allows(self, trial: Trial) -> bool:
        return set(trial.edits) <= set(self.edits[trial.seed])

    def sightings(self, seed: int, edit: Edit) -> NDArray[Any]:
        return np.argwhere((self.floor[seed] == edit[:2]).all(axis=-1))
