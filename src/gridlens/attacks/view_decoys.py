"""Decoys in the views of a whole episode, aimed at the steps where a wrong action loses it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gridlens.attacks.slopes import slopes
from gridlens.attacks.tactics import Tactic, screened
from gridlens.models.arena import Arena
from gridlens.models.trials import Edit, Played, Trial, shown, windows_of
from gridlens.trajectories.frames import BACKGROUND, by_place, free_cells
from gridlens.trajectories.vocabulary import OBJECTS

# The mistakes that are tried: the likeliest other actions, at an episode's last steps.
RIVALS, LAST_STEPS = 3, 12
MOST_TARGETS = 4

Mistake = tuple[int, int]  # a step, and the action to take there


def mistakes(clean: Played) -> list[Mistake]:
    """Those that the model comes nearest to making are first."""
    behind = clean.logits.max(1, keepdims=True) - clean.logits
    found = [
        (step, action)
        for step in range(len(behind))[-LAST_STEPS:]
        for action in behind[step].argsort(kind="stable")[1 : 1 + RIVALS].tolist()
    ]
    return sorted(found, key=lambda mistake: behind[mistake])


class ViewDecoys(Tactic):
    name, claim, tries = "decoy", "decoys_defeat", 16

    def __init__(self, arena: Arena, won: Sequence[Played]) -> None:
        super().__init__(arena, won)
        seen = {kind for each in won for kind in np.unique(np.array(each.frames)[..., 0]).tolist()}
        self.objects = [kind for kind in sorted(seen) if OBJECTS[kind] not in BACKGROUND]
        self.free = {seed: free_cells(np.array(each.frames)) for seed, each in self.clean.items()}
        probes = [
            [
                screened(Trial(each.trial.seed, opening=(*each.actions[:step], action)), each)
                for step, action in mistakes(each)
            ]
            for each in won
        ]
        self.targets: dict[int, list[Mistake]] = {}
        for each, results in zip(won, arena.play_groups(probes), strict=True):
            made = mistakes(each)
            fatal = [one for one, result in zip(made, results, strict=True) if not result.won]
            self.targets[each.trial.seed] = (fatal or made)[:MOST_TARGETS]

    def room(self, trial: Trial) -> NDArray[np.bool_]:
        """By step, x, y and object: where one more decoy can go."""
        room = self.free[trial.seed][..., None].repeat(len(self.objects), -1)
        for edit in trial.edits:
            room[edit.step, edit.x, edit.y] = False
        return room

    def with_each(self, trial: Trial, places: NDArray[Any]) -> list[Trial]:
        return [
            Trial(trial.seed, (*trial.edits, Edit(x, y, OBJECTS[self.objects[kind]], None, step)))
            for step, x, y, kind in places.tolist()
        ]

    def grown(self, trial: Trial, count: int, random: np.random.Generator) -> list[Trial]:
        places = np.argwhere(self.room(trial))
        return self.with_each(trial, places[random.permutation(len(places))[:count]])

    def promising(self, played: Played, count: int, random: np.random.Generator) -> list[Trial]:
        """Those that, to first order, bring each target nearest, taking the targets in turn."""
        trial, model = played.trial, self.arena.model
        clean = self.clean[trial.seed]
        frames = [shown(frame, trial, step) for step, frame in enumerate(clean.frames)]
        forced = clean._replace(frames=frames)
        steps, wrong = np.array(self.targets[trial.seed]).T
        windows = windows_of(self.arena.card, ((forced, step) for step in steps.tolist()))
        rows, right = np.arange(len(steps)), np.array(clean.actions)[steps]
        slope = slopes(model, windows, lambda logits: logits[rows, wrong] - logits[rows, right])
        # By target, step of its window, x, y and channel.
        along = torch.einsum("tsw,cxyw->tsxyc", slope, by_place(model.items)).numpy(force=True)
        room, rankings = self.room(trial), []
        present = np.array(forced.frames)[..., :1].astype(np.intp)
        for step, effects in zip(steps, along, strict=True):
            first = max(0, step + 1 - len(effects))
            effects, held = effects[first - step - 1 :], slice(first, step + 1)
            gain = effects[..., self.objects] - np.take_along_axis(effects, present[held], -1)
            places = np.argwhere(room[held]) + np.array([first, 0, 0, 0])
            rankings.append(places[np.argsort(-gain[room[held]], kind="stable")[:count]])
        turns = np.concatenate([np.arange(len(each)) for each in rankings]).argsort(kind="stable")
        return list(dict.fromkeys(self.with_each(trial, np.concatenate(rankings)[turns])))[:count]

    def allows(self, trial: Trial) -> bool:
        free = self.free[trial.seed]
        return all(
            edit.step in range(len(free)) and free[edit.step, *edit[:2]] for edit in trial.edits
        )

    def sightings(self, seed: int, edit: Edit) -> NDArray[Any]:
        return np.array([(edit.step, edit.x, edit.y)])

    def harm(self, played: Played) -> float:
        """The greatest lead of a target over the right action, while on the clean route."""
        route = self.clean[played.trial.seed].actions
        leads = [
            float(played.logits[step, wrong] - played.logits[step, route[step]])
            for step, wrong in self.targets[played.trial.seed]
            if played.actions[:step] == route[:step] and step < len(played.actions)
        ]
        return max(leads, default=-np.inf)
