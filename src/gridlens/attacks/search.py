"""Adversary search: score the edits, find the smallest sets, and try those in play."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.attacks.costs import beam_width, check_search
from gridlens.attacks.edits import Edits, padded
from gridlens.attacks.predictions import map_rankings, weak_decoys
from gridlens.attacks.settings import Kind, Search
from gridlens.attacks.smallest import Goal, Scored, goals, score_pairs, smallest_set
from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.models.arena import Arena
from gridlens.studies.experiment import Experiment, load_experiment

RANDOM_SETS = 16
RANDOM_SETS_PLAYED = 3
FLIP_CLAIMS = {"channel": "search_flips", "whole": "whole_objects_flip"}


class Adversary(NamedTuple):
    kind: Kind
    goal: Goal
    sets: list[NDArray[Any]]  # the one found, then random ones of its size


def with_controls(edits: Edits, kind: Kind, goal: Goal, found: NDArray[Any]) -> Adversary:
    random, pool = generator(0, "random sets", kind, goal.name), edits.decoys(kind)
    others = [edits.apart(random.permutation(pool))[: len(found)] for _ in range(RANDOM_SETS)]
    return Adversary(kind, goal, [found, *others])


def outcome_rows(edits: Edits, adversary: Adversary) -> pd.DataFrame:
    kind, goal, sets = adversary
    experiment = edits.experiment
    logit_diff = edits.everywhere(padded(sets), goal.scenarios)
    original = experiment.original[goal.scenarios]
    changed = logit_diff * original < 0
    return experiment.labels.iloc[goal.scenarios].assign(
        kind=kind,
        goal=goal.name,
        factor=goal.factor,
        size=len(sets[0]),
        decoys=edits.describe(sets[0]),
        met=(logit_diff[0] * goal.signs > 0).all(),
        original=original,
        logit_diff=logit_diff[0],
        should_change=goal.signs * original < 0,
        changed=changed[0],
        changed_at_random=changed[1:].mean(axis=0),
    )


def play_rows(edits: Edits, adversaries: Sequence[Adversary]) -> pd.DataFrame:
    """The model picks its own actions, and sees each decoy at its step if that cell is free."""
    experiment = edits.experiment
    trials = [
        (scenario, kind, goal.name, goal.factor, draw, chosen)
        for kind, goal, sets in adversaries
        for draw, chosen in enumerate(sets[: 1 + RANDOM_SETS_PLAYED])
        for scenario in goal.scenarios
    ]
    rows = pd.DataFrame(trials, columns=["scenario", "kind", "goal", "factor", "draw", "edits"])
    pairs = zip(experiment.variants, experiment.labels["rtg"], strict=True)
    starts = [variant.trial._replace(rtg=rtg) for variant, rtg in pairs]
    arena, scenario = Arena(experiment.model), rows.pop("scenario").to_numpy()
    clean = arena.play(starts)
    sets = zip(scenario, rows.pop("edits"), strict=True)
    attacked = arena.play([starts[at].with_edits(*edits.in_play(chosen)) for at, chosen in sets])
    rows["random"] = rows["draw"] > 0
    rows["clean_outcome"] = [clean[each].outcome for each in scenario]
    rows["outcome"] = [each.outcome for each in attacked]
    ends = rows[["clean_outcome", "outcome"]]
    rows["reversed"] = ends.ne("time_out").all(axis=1) & ends["outcome"].ne(ends["clean_outcome"])
    if experiment.study.layout_seed is not None:
        # Many tasks whose layouts are edited can be lost only by running out of time.
        rows["reversed"] |= ends["clean_outcome"].eq("success") & ends["outcome"].eq("time_out")
    return experiment.labels.iloc[scenario].reset_index(drop=True).join(rows)


def search_measures(
    experiment: Experiment, found: pd.DataFrame, played: pd.DataFrame
) -> Iterator[Measure]:
    """`found` is indexed by scenario. Those that are not testable count for nothing."""
    testable = experiment.testable[found.index]
    found = found.assign(changed=found["changed"].astype(float).where(testable))
    alone = found[found["factor"] == ""]
    for row in alone.itertuples():
        yield Measure(FLIP_CLAIMS[row.kind], row.goal, row.changed, row.changed_at_random)
    # The study's decoys can stand in only for a factor that chooses between the same things.
    study = experiment.study
    alike = [
        name
        for name, factor in study.factors.items()
        if name != study.cue and factor.cell and set(factor.values) == set(study.decoys)
    ]
    others = found[found["factor"].isin(alike) & (found["kind"] == "channel")]
    for goal, rows in others.groupby("goal", sort=False):
        shares = rows.groupby("should_change")[["changed", "changed_at_random"]].mean()
        yield Measure("other_factors_flip", goal, *(shares.loc[True] - shares.loc[False]))
    for goal in alone["goal"][(alone["changed"] == 1) & (alone["kind"] == "channel")]:
        rows = played[(played["goal"] == goal) & (played["kind"] == "channel")]
        shares = rows.groupby("random")["reversed"].mean()
        # The task judges by the layout that it made, so an edited one may be impossible to win.
        if study.layout_seed is not None and rows["clean_outcome"].ne("success").any():
            shares *= np.nan
        yield Measure("adversaries_work_in_play", goal, *shares)


def member_rows(edits: Edits, adversary: Adversary) -> pd.DataFrame:
    """Each decoy of a set, with the frame that it makes in the first scenario that must change."""
    _, goal, (found, *_) = adversary
    experiment, members = edits.experiment, np.sort(found)
    scenario = goal.scenarios[np.argmin(goal.signs * experiment.original[goal.scenarios])]
    images = [
        edits.shown(experiment.frames[scenario, frame], frame, found).tobytes()
        for frame in edits.frame[members]
    ]
    rows = edits.table.iloc[members].drop(columns="decoy")
    return rows.assign(edit=members, goal=goal.name, factor=goal.factor, observation=images)


def scored_rows(experiment: Experiment, sets: pd.DataFrame, found: NDArray[Any]) -> pd.DataFrame:
    """`Experiment.table` for millions of rows: text is stored once, as categories."""
    labels = experiment.labels.astype(dict.fromkeys(experiment.study.factors, "category"))
    rows = labels.merge(sets, how="cross")
    return rows.assign(
        logit_diff=found.T.ravel(), restored=experiment.restored(found).T.ravel().astype(np.float32)
    )


def search(experiment: Experiment, settings: Search) -> Result:
    shape = experiment.model.card.architecture
    check_search(settings, shape, experiment.study, "search")
    beam = beam_width(settings, shape, experiment.study)
    edits = Edits(experiment, settings.objects)
    every = np.arange(len(edits.table))
    alone = edits.everywhere(every[:, None])
    adversaries, pairs = [], []
    for kind in dict.fromkeys(settings.kinds):
        decoys = edits.decoys(kind)
        singles = Scored(decoys[:, None], alone[decoys])
        pairs.append(score_pairs(edits, singles, settings.pairs))
        for goal in goals(experiment):
            chosen = smallest_set(edits, goal, singles, pairs[-1], settings.largest, beam)
            adversaries.append(with_controls(edits, kind, goal, chosen))

    found = pd.concat(outcome_rows(edits, each) for each in adversaries)
    played = play_rows(edits, adversaries)
    paired = Scored(*map(np.concatenate, zip(*pairs, strict=True)))
    rankings, weak = map_rankings(edits, alone, paired), weak_decoys(edits, settings.weak)
    # A word's decoys are no copies of it, so nothing says that they act along its direction.
    predicted = [] if experiment.study.cue_is_word else [*rankings.measures, *weak.measures]
    tables = {
        "single_edits": scored_rows(
            experiment, edits.table.reset_index(names="edit"), alone
        ).assign(move=edits.moves.ravel()),
        "edit_pairs": scored_rows(
            experiment,
            pd.DataFrame(paired.sets, columns=["first", "second"], dtype=np.int32),
            paired.logit_diff,
        ),
        "smallest_sets": found,
        "set_members": pd.concat(member_rows(edits, each) for each in adversaries),
        "sets_in_play": played,
    }
    return Result(
        {**tables, **rankings.tables, **weak.tables},
        [
            *search_measures(experiment, found, played),
            *experiment.held_out(predicted),
        ],
    )


def compute(job: Job) -> Result:
    return search(load_experiment(job), job.parse(Search))
