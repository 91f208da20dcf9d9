"""What a model's choices depend on: its own episodes, replayed with one thing changed."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import softmax

from gridlens.core.effects import share_interval
from gridlens.core.seeds import generator
from gridlens.models.arena import RESETS_A_LAYOUT, Arena
from gridlens.models.trials import Played, Trial
from gridlens.studies.changes import CONTROL, Alteration, Survey, word_changes, world_changes
from gridlens.studies.proposed import MOST_STEPS
from gridlens.studies.scenarios import Scene, scenes_of
from gridlens.studies.settings import Factor
from gridlens.trajectories.vocabulary import ACTIONS

LEAST_EXCESS = 0.1
PAIRS = pa.schema(
    {
        "dependency": pa.string(),
        "layout_seed": pa.int64(),
        "x": pa.int64(),
        "y": pa.int64(),
        "before": pa.string(),
        "after": pa.string(),
        "step": pa.int64(),
        "action": pa.string(),
        "action_after": pa.string(),
        "shift": pa.float64(),
    }
)
RANKING = ["dependency", "episodes", "flips", "low", "high", "control", "shift", "step", "matters"]


class Pair(NamedTuple):
    clean: Played
    change: Alteration
    changed: Played
    step: int | None  # of the first decision that flips
    shift: float  # the total variation of the action probabilities there, or else its greatest

    @property
    def factor(self) -> Factor:
        assert self.change.factor
        return self.change.factor


def matched(scene: Scene, twin: Scene, change: Alteration) -> bool:
    """Whether two scenes differ in nothing but the change. A repainted door may not have opened."""
    differs, factor = scene.world != twin.world, change.factor
    parts = factor.part if factor and not factor.is_object else slice(None)
    for edit in change.trial.edits:
        differs[edit.x, edit.y, parts] = False
    return scene.pose == twin.pose and not differs.any()


def compared(
    arena: Arena, clean: Played, scenes: Sequence[Scene], change: Alteration, changed: Played
) -> Pair:
    """A flip counts only if the two episodes are matched until then."""
    before, after = clean.logits[: len(changed.logits)], changed.logits
    shifts = np.abs(softmax(before, axis=1) - softmax(after, axis=1)).sum(axis=1) / 2
    for step in np.flatnonzero(before.argmax(1) != after.argmax(1))[:1].tolist():
        twins = scenes_of(arena.env, changed, step) if change.trial.edits else []
        if all(matched(*both, change) for both in zip(scenes, twins, strict=False)):
            return Pair(clean, change, changed, step, float(shifts[step]))
        shifts = shifts[:step]
    return Pair(clean, change, changed, None, float(shifts.max(initial=0)))


def matched_pairs(
    arena: Arena, survey: Survey, layouts: int, other_returns: Sequence[float]
) -> Iterator[Pair]:
    """On the layouts that the model wins or, if it wins none, on all."""
    episodes = arena.play([Trial(seed, limit=MOST_STEPS) for seed in arena.fresh_seeds(layouts)])
    for clean in [each for each in episodes if each.won] or episodes:
        random = generator(clean.trial.seed, "changes")
        scenes = scenes_of(arena.env, clean)[:-1]
        changes = [
            *world_changes(survey, clean, scenes, random),
            *word_changes(survey, clean, random),
        ]
        for rtg in other_returns:
            trial = clean.replayed._replace(rtg=rtg)
            changes.append(Alteration("return", trial, f"{arena.rtg:g}", f"{rtg:g}"))
        for change, changed in zip(
            changes, arena.play([each.trial for each in changes]), strict=True
        ):
            yield compared(arena, clean, scenes, change, changed)


def pair_table(pairs: Sequence[Pair]) -> pa.Table:
    rows = []
    for clean, change, changed, step, shift in pairs:
        row = {**change._asdict(), "layout_seed": clean.trial.seed, "step": step, "shift": shift}
        for edit in change.trial.edits[:1]:
            row |= {"x": edit.x, "y": edit.y}
        if step is not None:
            row["action"] = ACTIONS[clean.actions[step]]
            row["action_after"] = ACTIONS[changed.logits[step].argmax()]
        rows.append(row)
    return pa.Table.from_pylist(rows, PAIRS)


def ranking(pairs: pa.Table, has_every_layout: bool) -> pd.DataFrame:
    """A dependency matters if it clearly beats the control in the same episodes."""
    table = pairs.to_pandas().eval("flips = step.notna()", engine="python")
    by_episode = table.groupby(["dependency", "layout_seed"])[["flips", "shift"]].mean()
    controls = table[table["dependency"] == CONTROL].groupby("layout_seed")["flips"].mean()
    rows = []
    for name, episodes in by_episode.groupby("dependency"):
        flips, low, high = share_interval(episodes["flips"])
        chance = controls.reindex(episodes.index.get_level_values(1), fill_value=0)
        control, _, ceiling = share_interval(chance)
        step = table.loc[table["dependency"] == name, "step"].dropna().quantile(0.5, "lower")
        size = episodes["shift"].mean()
        matters = flips - control >= LEAST_EXCESS and (has_every_layout or low > ceiling)
        rows.append((name, len(episodes), flips, low, high, control, size, step, matters))
    found = pd.DataFrame(rows, columns=RANKING).round({"low": 12})
    found["is_control"] = found["dependency"] == CONTROL
    return found.sort_values(["low", "shift"], ascending=False, ignore_index=True)


def find_dependencies(
    arena: Arena, layouts: int, returns: Sequence[float]
) -> tuple[Survey, list[Pair], dict[str, pa.Table | pd.DataFrame]]:
    survey = Survey(arena, RESETS_A_LAYOUT * layouts)
    others = [each for each in returns if each != arena.rtg] or [0.0] * (arena.rtg != 0)
    pairs = list(matched_pairs(arena, survey, layouts, others))
    table = pair_table(pairs)
    ranked = ranking(table, survey.is_complete)
    if names := list(ranked["dependency"][ranked["matters"]]):
        logging.getLogger("gridlens").info(f"its choices depend most on {'; '.join(names[:3])}")
    return survey, pairs, {"dependencies": ranked, "matched_pairs": table}
