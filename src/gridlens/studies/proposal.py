"""A study of the strongest dependency, for the models that have no written one."""

import itertools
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
from gridlens.models.missions import split_words
from gridlens.studies.changes import PORTABLE, Survey
from gridlens.studies.channels import channels_of, has_channel
from gridlens.studies.dependencies import PAIRS, RANKING, Pair, find_dependencies
from gridlens.studies.experiment import Experiment
from gridlens.studies.proposed import MOST_FACTORS
from gridlens.studies.scenarios import check_study, scenes_of
from gridlens.studies.settings import FLIPPED, Change, Direction, Study, part_of
from gridlens.studies.subsets import signature
from gridlens.studies.variants import find_variants, mismatch
from gridlens.trajectories.frames import BACKGROUND, Frames, shows
from gridlens.trajectories.vocabulary import ACTIONS

MOST_TRIES = 6  # of one dependency's flips
SUBSET_CELLS, PAIRED_CELLS = 4, 12
OPTIONAL = ("objects", "carrier", "subsets")
RESETS = 256  # among which matched variants are looked for
HEADING = """\
# Proposed from the dependency `{cue}`, in the episode of reset seed {seed}.
# To change it, edit a copy and name that under `studies:`. Its decoys were chosen on this very
# model, so only other seeds can test them.
"""
NO_STUDY = "no choice clearly depends on an object or a word in a way that a study can repeat"

Settings = dict[str, Any]


class AsTyped(yaml.SafeDumper):
    """Writes each list on one line, and no anchors."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: Any = None) -> Any:
        return super().represent_sequence(tag, sequence, True)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_factor(pair: Pair) -> Settings:
    given = pair.factor.model_dump(mode="json", exclude_none=True)
    name = re.sub(r"\W+", "_", pair.change.dependency.removeprefix("mission: ")).strip("_")
    return {name: given | {"values": sorted(given["values"])}}


def carrier_of(cue: Pair, world: Frames) -> list[str]:
    """The rest of a decoy: that of the cue's object, or of the one that the mission fits best.

    One kind of object becomes another in the object channel alone, as in the article.
    """
    if (factor := cue.factor).is_object and not {*factor.values} & {*BACKGROUND}:
        return []
    if factor.cell:
        thing = channels_of(world[factor.cell])
    else:
        things = map(channels_of, world[~shows(world, BACKGROUND)])
        words = set(split_words(cue.clean.mission))
        thing = max(things, key=lambda each: len(words & {*each}), default=[PORTABLE[0]])
    return [name for name in thing if not factor.channels or part_of(name) != factor.part]


def outline(arena: Arena, cue: Pair, returns: Sequence[float]) -> Settings:
    """A study of one flip, with stand-ins for its subset and decoys."""
    assert cue.step is not None
    (name,), channels = (factors := as_factor(cue)), cue.factor.channels
    places = []
    if cue.factor.cell:
        frames, twins = (np.array(each.frames[: cue.step + 1]) for each in (cue.clean, cue.changed))
        found = np.argwhere(has_channel(frames, channels[0]) & has_channel(twins, channels[1]))
        places = found[found[:, 0] > cue.step - arena.card.architecture.context].tolist()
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
        "objects": sorted(channels, reverse=True),
        "carrier": carrier_of(cue, scenes_of(arena.env, cue.clean, 0)[0].world),
        "subsets": {name: {"cells": [[0, 0], [0, 1]]}} if channels else {},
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


def by_effect(experiment: Experiment, edits: Sequence[Sequence[Change]]) -> list[int]:
    """Their indices, from the one that restores most of the flip in the testable scenarios."""
    restored = experiment.restored(experiment.under(edits))[:, experiment.testable]
    return np.argsort(-restored.mean(axis=1), kind="stable").tolist()


def with_cue_frame(experiment: Experiment, settings: Settings) -> Settings:
    """Decoys go in the frame of the flip's first change, so put the one that does most first."""
    flip = settings["edits"][FLIPPED]
    if len(flip) < 2:
        return settings
    order = by_effect(experiment, [[each] for each in experiment.study.edits[FLIPPED]])
    return settings | {"edits": settings["edits"] | {FLIPPED: [flip[at] for at in order]}}


def with_decoys(experiment: Experiment, settings: Settings) -> Settings:
    """The pair of free cells where decoys do most, and the cells that do most alone."""
    study, free = experiment.study, experiment.free_cells()
    if len(free) < SUBSET_CELLS:
        return {}
    cells = [free[at] for at in by_effect(experiment, [experiment.decoys([each]) for each in free])]
    pairs = list(itertools.combinations(cells[:PAIRED_CELLS], 2))
    pair = pairs[by_effect(experiment, list(map(experiment.decoys, pairs)))[0]]
    real = [each.cell for each in study.edits[FLIPPED][:1]]
    subset = list(dict.fromkeys([*real, *pair, *cells]))[:SUBSET_CELLS]
    edits = {f"decoy_{x}_{y}": [change(study.cue_frame, x, y)] for x, y in subset[len(real) :]}
    edits["decoy_both"] = [change(study.cue_frame, x, y) for x, y in pair]
    return settings | {
        "subsets": {name: {"cells": list(map(list, subset))} for name in study.subsets},
        "edits": {FLIPPED: settings["edits"][FLIPPED], **edits},
        "chosen_on": signature(experiment.model.items.numpy(force=True)),
    }


def as_text(settings: Settings, cue: Pair) -> str:
    given = {key: value for key, value in settings.items() if value or key not in OPTIONAL}
    heading = HEADING.format(cue=cue.change.dependency, seed=cue.clean.trial.seed)
    return heading + yaml.dump(given, Dumper=AsTyped, sort_keys=False, width=100)


def propose(
    arena: Arena,
    survey: Survey,
    pairs: Sequence[Pair],
    ranked: pd.DataFrame,
    returns: Sequence[float],
) -> str:
    """The study as YAML, or nothing.

    Its cue is the strongest dependency that a factor can express. One on presence loses a tie,
    since no decoy can hide an object. Its other factors flip the same decision.
    """
    strength = ranked[ranked["matters"]].set_index("dependency")["low"].to_dict()
    strong = list(strength)
    flips = [
        pair
        for pair in pairs
        if pair.step is not None and pair.change.factor and pair.change.dependency in strong
    ]
    flips.sort(key=lambda pair: (strong.index(pair.change.dependency), -pair.shift))

    def companions(cue: Pair) -> list[Pair]:
        """One for each dependency, words first."""
        found: dict[str, Pair] = {}
        for pair in flips:
            is_other = pair.change.dependency != cue.change.dependency
            if pair.clean is cue.clean and pair.step == cue.step and is_other:
                found.setdefault(pair.change.dependency, pair)
        return sorted(found.values(), key=lambda pair: pair.factor.word is None)

    def merit(cue: Pair) -> tuple[Any, ...]:
        name = cue.change.dependency
        words = sum(each.factor.word is not None for each in companions(cue))
        return -strength[name], name.endswith("presence"), strong.index(name), -words

    by_dependency = itertools.groupby(sorted(flips, key=merit), lambda cue: cue.change.dependency)
    for cue in (each for _, cues in by_dependency for each in itertools.islice(cues, MOST_TRIES)):
        for settings in forms(arena, survey, cue, outline(arena, cue, returns)):
            if not (experiment := tried(arena, settings)):
                continue
            settings = with_cue_frame(experiment, settings)
            for other in companions(cue):
                wider = settings | {"factors": settings["factors"] | as_factor(other)}
                found = tried(arena, wider) if len(wider["factors"]) <= MOST_FACTORS else None
                # Words act together, so a second is worth the scenarios in which the cue is idle.
                if found and (found.testable.all() or other.factor.word is not None):
                    settings = wider
            if settings := with_decoys(Experiment(arena.model, Study(**settings)), settings):
                return as_text(settings, cue)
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
    why_not = f"no study could be proposed for {job.name}: {reason}"
    logging.getLogger("gridlens").info(f"a study is proposed in {path}" if text else why_not)
    with atomic(path) as partial:
        partial.write_text(text or f"# {why_not}\n", "utf-8")
    return Result(tables)
