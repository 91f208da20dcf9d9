"""A model in a study's scenarios: its decision under edits and interventions."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray

from gridlens.core.effects import CONTROLS_TOO_CLOSE, MIN_CONTROL_GAP, restored
from gridlens.core.errors import GridlensError, Inapplicable
from gridlens.core.job import Job, Measure, measures_of
from gridlens.core.vectors import unit
from gridlens.models.network import LAST_TOKEN, DecisionTransformer, Hook, Inputs, unhooked
from gridlens.models.store import load_model
from gridlens.models.windows import PADDING, Windows, history_windows
from gridlens.studies.factors import counterparts
from gridlens.studies.scenarios import apply_edit, walk
from gridlens.studies.settings import FLIPPED, Cell, Change, Study
from gridlens.studies.subsets import cue_direction, is_chosen_on
from gridlens.studies.variants import find_variants, mismatch
from gridlens.trajectories.frames import Frames, free_cells
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS

NOT_REVERSED = "flipped does not reverse the choice"


def scattered(
    edit: Sequence[Change], free: Sequence[Cell], random: np.random.Generator
) -> list[Change]:
    """An edit's changes, moved to random ones of the free cells that it does not use."""
    used = {change.cell for change in edit}
    spare = [cell for cell in free if cell not in used]
    drawn = random.permutation(len(spare))
    return [change.at(spare[index]) for change, index in zip(edit, drawn, strict=False)]


class Experiment:
    """Scenarios run by variant, then return. Arrays are indexed by scenario unless they say so."""

    def __init__(self, model: DecisionTransformer, study: Study) -> None:
        self.model, self.study = model, study
        for action in [*study.compare, *study.walk]:
            if ACTIONS.index(action) >= model.card.actions:
                raise GridlensError(f"the study needs `{action}`, an action that the model lacks")
        if study.cue_is_word and not model.card.words:
            raise Inapplicable("the study's cue is a word, and the model reads no missions")
        variants = find_variants(study)
        self.mismatch = mismatch(study, variants)
        scenarios = list(itertools.product(variants, study.returns))
        self.variants = [variant for variant, _ in scenarios]
        self.labels = pd.DataFrame([{**variant.factors, "rtg": rtg} for variant, rtg in scenarios])
        env = make_env(study)
        # By scenario and step of the walk.
        self.frames = np.array(
            [[scene.frame for scene in walk(env, each.trial, study.walk)] for each in self.variants]
        )
        self.original = self.logit_diff(self.windows())
        self.flipped = self.logit_diff(self.named_windows(FLIPPED))

    @cached_property
    def direction(self) -> NDArray[Any]:
        """PC1 of the cue's subset, or the mean move of the last observation between two words."""
        if not self.study.cue_is_word:
            return cue_direction(self.model.items.numpy(force=True), self.study)
        last = self.mission_parts(self.windows())[:, -1]
        is_positive = (self.labels[self.study.cue] == self.study.positive).to_numpy()
        return unit(last[is_positive].mean(axis=0) - last[~is_positive].mean(axis=0))

    @property
    def last_token_holds_cue(self) -> bool:
        """If so, attention need not carry the cue to the decision."""
        last, twins = self.frames[:, -1], counterparts(self, self.study.cue)
        return self.study.cue_is_word or bool((last != last[twins]).any())

    @cached_property
    def names(self) -> list[str]:
        return [", ".join(map(str, row)) for row in self.labels.itertuples(index=False)]

    def position(self, frame: int) -> int:
        """Where a frame of the walk lies in the window; negative if the context has lost it."""
        return self.model.card.architecture.context - len(self.study.walk) - 1 + frame

    @property
    def testable(self) -> NDArray[np.bool_]:
        """The scenarios that can test a claim: matched ones in which the cue decides."""
        gap = np.abs(self.flipped - self.original)
        return (self.original * self.flipped < 0) & (gap >= MIN_CONTROL_GAP) & (not self.mismatch)

    def measures(self, claim: str, values: ArrayLike, controls: ArrayLike) -> list[Measure]:
        """One for each scenario, which is null unless that is testable."""
        return measures_of(
            claim, self.names, np.where(self.testable, values, np.nan), np.asarray(controls)
        )

    @property
    def is_in_sample(self) -> bool:
        return is_chosen_on(self.study, self.model.items.numpy(force=True))

    def held_out(self, measures: Iterable[Measure]) -> list[Measure]:
        """For claims that rest on the study's cells: none if those were chosen on this model."""
        return [] if self.is_in_sample else list(measures)

    def room(self, kind: str = "channel") -> NDArray[np.bool_]:
        """By frame and cell: what is free in every scenario, and shows no factor."""
        same = (self.frames == self.frames[0]).all(axis=(0, -1))
        return free_cells(self.frames[0], kind) & same

    def free_cells(self, frames: Sequence[int] = ()) -> list[Cell]:
        """The cells with room for a decoy in all these frames, or else in the cue's."""
        free = self.room()[list(frames or [self.study.cue_frame])].all(axis=0)
        return [(x, y) for x, y in np.argwhere(free).tolist()]

    def decoys(self, cells: Sequence[Cell]) -> list[Change]:
        return [Change(cell=cell, frame=self.study.cue_frame) for cell in cells]

    def edited(self, edit: Sequence[Change]) -> Frames:
        pairs = zip(self.frames, self.variants, strict=True)
        return np.array(
            [apply_edit(frames, edit, self.study, variant) for frames, variant in pairs]
        )

    def windows(self, *edits: Sequence[Change]) -> Windows:
        """Every scenario under each edit in turn, or unedited."""
        frames = np.concatenate([self.edited(edit) for edit in edits or [[]]])
        actions = [[ACTIONS.index(action) for action in self.study.walk]] * len(frames)
        returns = [[rtg] * frames.shape[1] for rtg in self.labels["rtg"]] * max(len(edits), 1)
        missions = [variant.mission for variant in self.variants] * max(len(edits), 1)
        return history_windows(self.model.card, list(frames), actions, returns, missions)

    def named_windows(self, name: str) -> Windows:
        """Every scenario under one of the study's edits, or under `original`."""
        if name == FLIPPED and self.study.cue_is_word:
            return self.windows()[counterparts(self, self.study.cue)]
        return self.windows(self.study.edits.get(name, []))

    def compared(self, logits: torch.Tensor) -> torch.Tensor:
        first, second = map(ACTIONS.index, self.study.compare)
        return logits[..., first] - logits[..., second]

    @torch.inference_mode()
    def logit_diff(self, windows: Windows, hook: Hook = unhooked) -> NDArray[np.float64]:
        return self.compared(self.model(windows, LAST_TOKEN, hook)[:, 0]).double().numpy(force=True)

    def under(self, edits: Sequence[Sequence[Change]]) -> NDArray[np.float64]:
        """Logit differences by edit and scenario."""
        return np.array([self.logit_diff(self.windows(edit)) for edit in edits])

    @property
    def yardstick(self) -> NDArray[np.float64]:
        """The flipped decision. A proposal's factors may leave the cue idle, and then it is NaN."""
        return np.where(self.testable | (not self.study.chosen_on), self.flipped, np.nan)

    def restored(self, logit_diff: NDArray[Any]) -> NDArray[Any]:
        return restored(logit_diff, self.original, self.yardstick)

    @torch.inference_mode()
    def coordinates(self, frames: Frames) -> NDArray[np.float64]:
        """Each frame's coordinate along the cue's direction."""
        embedded = self.model.embed_frames(torch.tensor(frames, device=self.model.items.device))
        return embedded.numpy(force=True) @ self.direction

    def projections(self, windows: Windows) -> NDArray[np.float64]:
        """The same for each observation, by window and step. A word's includes the mission's."""
        coordinates = self.coordinates(windows.frames)[windows.frame]
        if self.study.cue_is_word:
            coordinates = coordinates + self.mission_parts(windows) @ self.direction
        return np.where(windows.frame == PADDING, 0, coordinates)

    def cue_coordinates(self, name: str) -> NDArray[np.float64]:
        """That of the cue's frame under a named edit, even if the context has lost the frame."""
        if self.study.cue_is_word:
            return self.projections(self.named_windows(name))[:, -1]
        return self.coordinates(
            self.edited(self.study.edits.get(name, []))[:, self.study.cue_frame]
        )

    @torch.inference_mode()
    def mission_parts(self, windows: Windows) -> NDArray[Any]:
        """What the mission adds to each observation, by window, step and feature."""
        assert self.model.mission
        inputs = Inputs.of(windows, self.model.items.device)
        return self.model.mission.conditioning(inputs, unhooked).numpy(force=True)

    def moved(
        self, windows: Windows, distances: NDArray[Any], direction: NDArray[Any]
    ) -> NDArray[Any]:
        """Logit differences with observations moved along `direction`, by window and step."""
        shift = self.model.items.new_tensor(distances[..., None] * direction)
        return self.logit_diff(windows, lambda site, x: x + shift if site == "observation" else x)

    def intervene(self, coefficient: float) -> NDArray[Any]:
        """Logit differences with the cue's coordinate in its frame set to `coefficient`."""
        windows = self.windows()
        in_frame = np.arange(windows.frame.shape[1]) == self.position(self.study.cue_frame)
        return self.moved(
            windows, (coefficient - self.projections(windows)) * in_frame, self.direction
        )

    def table(self, conditions: pd.DataFrame, **columns: NDArray[Any]) -> pd.DataFrame:
        """A row for each scenario and condition, from arrays by condition and scenario."""
        rows = self.labels.merge(conditions, how="cross")
        return rows.assign(**{name: values.T.ravel() for name, values in columns.items()})

    def effects(
        self, conditions: pd.DataFrame, logit_diff: NDArray[Any], **more: NDArray[Any]
    ) -> pd.DataFrame:
        rows = self.table(
            conditions, logit_diff=logit_diff, restored=self.restored(logit_diff), **more
        )
        reason = NOT_REVERSED if self.study.chosen_on else CONTROLS_TOO_CLOSE
        return rows.assign(reason=pd.Series(reason, rows.index).where(rows["restored"].isna()))


def load_experiment(job: Job) -> Experiment:
    return Experiment(load_model(job.inputs["model"]), job.parse(Study, "study"))
