"""A study of the strongest dependency, written for the user to edit and name in a config."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd
import yaml

from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic
from gridlens.core.job import Job, Result
from gridlens.core.tables import read_arrow
from gridlens.models.arena import Arena, layouts_for, load_arena
from gridlens.studies.changes import Survey
from gridlens.studies.dependencies import PAIRS, RANKING, Pair, find_dependencies
from gridlens.studies.experiment import Experiment
from gridlens.studies.proposed import MOST_FACTORS, NO_PROPOSAL
from gridlens.studies.scenarios import check_study, scenes_of
from gridlens.studies.settings import FLIPPED, Direction, Study
from gridlens.studies.subsets import signature
from gridlens.studies.variants import find_variants, mismatch
from gridlens.trajectories.frames import shows
from gridlens.trajectories.vocabulary import ACTIONS

MOST_CUES, SUBSET_CELLS = 12, 4
RESETS = 256  # among which matched variants are looked for
HEADING = """\
# Proposed from the dependency `{cue}`, in the episode of reset seed {seed}.
# To change it, edit a copy and name that under `studies:`. Its decoys were chosen on this very
# model, so only other seeds can test them.
"""
NO_STUDY = "no choice clearly depends on an object's kind or presence"

Settings = dict[str, Any]


class AsTyped(yaml.SafeDumper):
    """Writes each list on one line, and no anchors."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: Any = None) -> Any:
        return super().represent_sequence(tag, sequence, True)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_factor(pair: Pair) -> Settings:
    assert pair.change.factor
    given = pair.change.factor.model_dump(mode="json", exclude_none=True)
    name = re.sub(r"\W+", "_", pair.change.dependency.removeprefix("mission: ")).strip("_")
    return {name: given | {"values": sorted(given["values"])}}


def outline(arena: Arena, cue: Pair, returns: Sequence[float]) -> Settings:
    """A study of one flip, with a stand-in for its decoys. Empty if the context lacks the cue."""
    assert cue.step is not None and cue.change.factor
    values, steps = cue.change.factor.values, cue.step + 1
    frames, twins = (np.array(each.frames[:steps]) for each in (cue.clean, cue.changed))
    places = np.argwhere(shows(frames, values[:1]) & shows(twins, values[1:]))
    places = places[places[:, 0] >= steps - arena.card.architecture.context].tolist()
    if not places:
        return {}
    (name,), cell = (factors := as_factor(cue)), places[0][1:]
    choices = sorted([cue.clean.actions[cue.step], int(cue.changed.logits[cue.step].argmax())])
    walk = [ACTIONS[each] for each in cue.clean.actions[: cue.step]]
    return {
        **arena.card.task.only_task().model_dump(mode="json"),
        "layout_seed": cue.clean.trial.seed,
        "factors": factors,
        "returns": list(returns),
        "walk": walk,
        "compare": [ACTIONS[each] for each in choices],
        "cue": name,
        "objects": sorted(values, reverse=True),
        "subsets": {name: {"cells": [cell, [0, 0]]}},
        "edits": {FLIPPED: [change(*place) for place in places], "decoy": [[0, 0]]},
        "views": {"start": [], "decision": list(walk)} if walk else {"start": []},
    }


def change(frame: int, x: int, y: int) -> Any:
    return {"cell": [x, y], "frame": frame} if frame else [x, y]


def tried(arena: Arena, settings: Settings) -> Experiment | None:
    """The model in that study, if its variants are matched and the flip reverses some choice."""
    try:
        study = Study.model_validate(settings)
        if mismatch(study, find_variants(study, RESETS)):
            return None
        check_study(study, "the proposal")
        experiment = Experiment(arena.model, study)
    except (GridlensError, ValueError):
        return None
    return experiment if experiment.testable.any() else None


def forms(arena: Arena, survey: Survey, cue: Pair, settings: Settings) -> Iterator[Settings]:
    """With the task's own layouts as variants, which it also judges rightly; then with edits."""
    if survey.is_complete:
        x, y, facing = scenes_of(arena.env, cue.clean, 0)[0].pose
        own = {key: value for key, value in settings.items() if key != "layout_seed"}
        yield {"task": None, "start": [x, y], "facing": get_args(Direction)[facing]} | own
    yield settings


def with_decoys(experiment: Experiment, settings: Settings) -> Settings:
    """The free cells where a decoy does most: each alone, and the best two together."""
    study, free = experiment.study, experiment.free_cells()
    if len(free) < SUBSET_CELLS:
        return {}
    restored = experiment.restored(experiment.under([experiment.decoys([cell]) for cell in free]))
    order = np.argsort(-restored[:, experiment.testable].mean(axis=1), kind="stable")
    best = [free[at] for at in order[: SUBSET_CELLS - 1]]
    cells = [list(cell) for cell in [study.edits[FLIPPED][0].cell, *best]]
    edits = {f"decoy_{x}_{y}": [change(study.cue_frame, x, y)] for x, y in best}
    edits["decoy_both"] = [change(study.cue_frame, x, y) for x, y in best[:2]]
    edits = {FLIPPED: settings["edits"][FLIPPED], **edits}
    return settings | {
        "subsets": {study.cue: {"cells": cells}},
        "edits": edits,
        "chosen_on": signature(experiment.model.items.numpy(force=True)),
    }


def propose(
    arena: Arena,
    survey: Survey,
    pairs: Sequence[Pair],
    ranked: pd.DataFrame,
    returns: Sequence[float],
) -> str:
    """The study as YAML, or nothing.

    Its cue is the strongest dependency on an object's kind, or else on its presence. Its other
    factors are the strongest changes that flip the same decision.
    """
    strong = ranked["dependency"][ranked["matters"]].tolist()
    flips = [
        pair
        for pair in pairs
        if pair.step is not None and pair.change.factor and pair.change.dependency in strong
    ]
    flips.sort(key=lambda pair: (strong.index(pair.change.dependency), -pair.shift))

    def companions(cue: Pair) -> list[Pair]:
        """One for each dependency; none is another change of the cue's object to a third."""
        assert cue.change.factor
        found: dict[str, Pair] = {}
        for pair in flips:
            factor = pair.change.factor
            is_rival = factor and factor.is_object and factor.cell == cue.change.factor.cell
            if pair.clean is cue.clean and pair.step == cue.step and not is_rival:
                found.setdefault(pair.change.dependency, pair)
        return list(found.values())

    def merit(cue: Pair) -> tuple[Any, ...]:
        name = cue.change.dependency
        words = sum(each.change.trial.mission is not None for each in companions(cue))
        return name.endswith("presence"), strong.index(name), -words

    cues = sorted(
        (each for each in flips if each.change.factor and each.change.factor.is_object), key=merit
    )
    for cue in cues[:MOST_CUES]:
        drafts = forms(arena, survey, cue, draft) if (draft := outline(arena, cue, returns)) else []
        for settings in drafts:
            if not (experiment := tried(arena, settings)):
                continue
            others = sorted(companions(cue), key=lambda each: each.change.trial.mission is None)
            for other in others:
                wider = settings | {"factors": settings["factors"] | as_factor(other)}
                if len(wider["factors"]) <= MOST_FACTORS and (found := tried(arena, wider)):
                    settings, experiment = wider, found
            if settings := with_decoys(experiment, settings):
                heading = HEADING.format(cue=cue.change.dependency, seed=cue.clean.trial.seed)
                return heading + yaml.dump(settings, Dumper=AsTyped, sort_keys=False, width=100)
    return ""


def compute(job: Job) -> Result:
    tables = {"dependencies": pd.DataFrame(columns=RANKING), "matched_pairs": PAIRS.empty_table()}
    text, reason = "", "its task cannot be played here"
    if arena := load_arena(job):
        asked = read_arrow(job.inputs["play"], ["rtg"])["rtg"].unique().to_pylist()
        returns = sorted(asked, reverse=True)
        survey, pairs, tables = find_dependencies(arena, layouts_for(job), returns)
        text, reason = propose(arena, survey, pairs, tables["dependencies"], returns), NO_STUDY
    path = job.outputs["proposed_study"]
    logging.getLogger("gridlens").info(
        f"a study is proposed in {path}" if text else NO_PROPOSAL + reason
    )
    with atomic(path) as partial:
        partial.write_text(text or f"# {NO_PROPOSAL}{reason}\n", "utf-8")
    return Result(tables)
