"""A defended model beside its original, under a fresh search."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from gridlens.attacks.defence import defended
from gridlens.attacks.distractors import Distractors
from gridlens.attacks.episodes import Attack, attack_table, played_out, searched, tactics_for
from gridlens.attacks.robustness import measure_robustness
from gridlens.attacks.view_decoys import ViewDecoys
from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.core.tables import read_table
from gridlens.models.arena import Arena, layouts_for, load_arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.store import load_model, save_model
from gridlens.models.trials import Trial
from gridlens.studies.experiment import Experiment
from gridlens.studies.settings import Study
from gridlens.trajectories.frames import BACKGROUND, by_place
from gridlens.trajectories.vocabulary import OBJECTS

EVERY = "every_distractor"
TRIES_AT_ONCE = 24  # in each layout that still stands
OUTCOMES = ["model", "attack", "layout_seed", "defeated"]


def every_distractor(tactic: Distractors) -> Iterator[Attack]:
    """For each layout, a single distractor that defeats the model if there is any."""
    random, worst = generator(0), {seed: tactic.clean[seed] for seed in tactic.open_to_attack()}
    trials = {seed: tactic.grown(Trial(seed), len(tactic.edits[seed]), random) for seed in worst}
    for first in range(0, max(map(len, trials.values()), default=0), TRIES_AT_ONCE):
        standing = (trials[seed] for seed, each in worst.items() if each.won)
        tried = [trial for some in standing for trial in some[first : first + TRIES_AT_ONCE]]
        lost = [each.trial for each in tactic.arena.play(tried) if not each.won]
        worst |= {each.trial.seed: each for each in played_out(tactic, lost)}
    return (Attack(EVERY, 1, each) for each in worst.values())


def outcomes(arena: Arena, layouts: int, known: pd.DataFrame | None = None) -> pd.DataFrame:
    """By attack and layout. One that is lost without an attack is lost under all of them.

    The searches that are not exhaustive are read from `known`, the model's own table of attacks.
    """
    seeds, kinds = arena.fresh_seeds(layouts), tactics_for(arena)
    clean = arena.play([Trial(seed) for seed in seeds])
    won, names = [each for each in clean if each.won], [EVERY, *(kind.name for kind in kinds)]
    attacks = list(every_distractor(Distractors(arena, won)))
    for kind in kinds if known is None else []:
        attacks += searched(kind(arena, won), layouts)
    found = pd.concat([attack_table(attacks).to_pandas(), known])
    defeats = found[found["attack"].isin(names) & (found["outcome"] != "success")]
    defeated = set(zip(defeats["attack"], defeats["layout_seed"], strict=True))
    rows = [
        (name, seed, not each.won or (name, seed) in defeated)
        for name in ["none", *names]
        for seed, each in zip(seeds, clean, strict=True)
    ]
    return pd.DataFrame(rows, columns=OUTCOMES[1:])


def protection(table: pd.DataFrame) -> Iterator[Measure]:
    lost = table.pivot_table("defeated", "layout_seed", "model", "max").astype(float)
    for seed, after, before in lost[["defended", "original"]].itertuples():
        yield Measure("defence_protects", f"layout of seed {seed}", after, before)


def salience(models: Mapping[str, DecisionTransformer]) -> pd.DataFrame:
    """How far each object's embedding lies from that of empty floor at the same cell."""
    rows = []
    for name, model in models.items():
        items = by_place(model.items.numpy(force=True))
        distances = np.linalg.norm(items - items[OBJECTS.index("empty")], axis=-1)
        for kind, x, y in np.ndindex(distances[: len(OBJECTS)].shape):
            if OBJECTS[kind] not in (*BACKGROUND, "agent"):
                rows.append((name, OBJECTS[kind], x, y, distances[kind, x, y]))
    return pd.DataFrame(rows, columns=["model", "object", "x", "y", "distance"])


def robustness_of(
    models: Mapping[str, DecisionTransformer], study: Study, play: pd.DataFrame
) -> pd.DataFrame:
    return pd.concat(
        measure_robustness(Experiment(model, study), play).tables["robustness"].assign(model=name)
        for name, model in models.items()
    ).drop(columns="success")


def compute(job: Job) -> Result:
    models = dict.fromkeys(["original", "defended"], load_model(job.inputs["model"]))
    table, in_study = pd.DataFrame(columns=OUTCOMES), pd.DataFrame(columns=["model"])
    measures: list[Measure] = []
    if arena := load_arena(job):
        play, attacks = read_table(job.inputs["play"]), read_table(job.inputs["attacks"])
        threats = set(attacks["attack"][attacks["outcome"] != "success"])
        study = job.parse(Study, "study") if job.settings["study"] else None
        # A copy that is trained against distractors alone falls to decoys that the original bore.
        threats |= {ViewDecoys.name} if study or Distractors.name in threats else set()
        kinds = [kind for kind in tactics_for(arena) if kind.name in threats]
        if not kinds:
            logging.getLogger("gridlens").warning("no attack was found, so none is trained against")
        returns, layouts = play["rtg"].unique().tolist(), layouts_for(job)
        models["defended"] = defended(arena, kinds, returns, layouts, job.settings["rounds"])
        before = outcomes(arena, layouts, attacks).assign(model="original")
        after = outcomes(Arena(models["defended"], arena.rtg), layouts).assign(model="defended")
        table = pd.concat([before, after])[OUTCOMES]
        # A copy that was trained against nothing is the original, and tests no defence.
        measures = list(protection(table)) if kinds else []
        with suppress(Inapplicable):
            in_study = robustness_of(models, study, play) if study else in_study
    save_model(models["defended"], job.outputs["defended"])
    tables = {"defence": table, "defence_in_study": in_study, "salience": salience(models)}
    return Result(tables, measures)
