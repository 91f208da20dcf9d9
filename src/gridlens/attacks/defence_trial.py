"""A defended model beside its original, under a fresh search."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress

import pandas as pd

from gridlens.attacks.defence import defended
from gridlens.attacks.distractors import Distractors
from gridlens.attacks.episodes import (
    BUDGETS,
    Attack,
    at_random,
    attack_table,
    played_out,
    searched,
    tactics_for,
)
from gridlens.attacks.robustness import measure_robustness
from gridlens.attacks.salience import SALIENCE, salience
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

EVERY, RANDOM = "every_distractor", "random_"
TRIES_AT_ONCE = 24  # in each layout that still stands
OUTCOMES = ["model", "attack", "budget", "layout_seed", "defeated"]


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


def attacked(arena: Arena, layouts: int, known: pd.DataFrame | None = None) -> pd.DataFrame:
    """Episodes with no attack, and under the exhaustive, the searched and the random ones.

    The last two are read from `known`, the model's own table of attacks.
    """
    clean = arena.play([Trial(seed) for seed in arena.fresh_seeds(layouts)])
    won, kinds = [each for each in clean if each.won], tactics_for(arena)
    attacks = [Attack("none", 0, each) for each in clean]
    attacks += every_distractor(Distractors(arena, won))
    if known is None:
        for tactic in (kind(arena, won) for kind in kinds if won):
            attacks += [*searched(tactic, layouts), *at_random(tactic)]
    else:
        known = known[known["attack"].str.removeprefix(RANDOM).isin([each.name for each in kinds])]
    return pd.concat([attack_table(attacks).to_pandas(), known])


def outcomes(episodes: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The share of each model's episodes that are lost, by attack, budget and layout.

    A layout that is lost without an attack is lost under all of them. An attack that no layout
    has room for gets no rows.
    """
    table = pd.concat(each.assign(model=name) for name, each in episodes.items())
    table["defeated"] = table["outcome"] != "success"
    lost = table.pivot_table("defeated", ["model", "layout_seed"], ["attack", "budget"]).fillna(0)
    lost = lost.clip(lower=lost["none", 0], axis=0)
    return lost.melt(value_name="defeated", ignore_index=False).reset_index()[OUTCOMES]


def lost_to_search(table: pd.DataFrame) -> pd.DataFrame:
    """By layout and model: 1 if it is lost with no attack, or under any that a search finds."""
    found = table[~table["attack"].str.startswith(RANDOM)]
    return found.pivot_table("defeated", "layout_seed", "model", "max")


def protection(table: pd.DataFrame) -> Iterator[Measure]:
    for seed, after, before in lost_to_search(table)[["defended", "original"]].itertuples():
        yield Measure("defence_protects", f"layout of seed {seed}", after, before)


def summary(table: pd.DataFrame) -> str:
    """Of the random attacks, it gives the kind that does the original most harm."""
    most, lost = BUDGETS[-1], lost_to_search(table)
    means = table[table["budget"].isin([0, most])].pivot_table("defeated", "attack", "model")
    shares = {"with no attack": means.loc["none"]}
    if len(random := means[means.index.str.startswith(RANDOM)]):
        worst = str(random["original"].idxmax())
        shares[f"to {most} {worst.replace('_', ' ')}s"] = random.loc[worst]
    shares["to searched attacks"] = lost.mean()
    return f"of {len(lost)} layouts, the defended copy loses " + ", ".join(
        f"{share['defended']:.0%} {cause} (the original {share['original']:.0%})"
        for cause, share in shares.items()
    )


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
    logger, measures = logging.getLogger("gridlens"), list[Measure]()
    distances = pd.DataFrame(columns=SALIENCE)
    if arena := load_arena(job):
        play, attacks = read_table(job.inputs["play"]), read_table(job.inputs["attacks"])
        threats = set(attacks["attack"][attacks["outcome"] != "success"])
        study = job.parse(Study, "study") if job.settings["study"] else None
        # A copy that is trained against distractors alone falls to decoys that the original bore.
        threats |= {ViewDecoys.name} if study or Distractors.name in threats else set()
        kinds = [kind for kind in tactics_for(arena) if kind.name in threats]
        if not kinds:
            logger.warning("no attack was found, so none is trained against")
        returns, layouts = play["rtg"].unique().tolist(), layouts_for(job)
        models["defended"] = defended(arena, kinds, returns, layouts, job.settings["rounds"])
        before = attacked(arena, layouts, attacks)
        after = attacked(Arena(models["defended"], arena.rtg), layouts)
        table = outcomes({"original": before, "defended": after})
        distances = salience(
            models, arena.play([Trial(each) for each in arena.fresh_seeds(layouts)])
        )
        # A copy that was trained against nothing is the original, and tests no defence.
        if kinds:
            measures += protection(table)
            logger.info(summary(table))
        with suppress(Inapplicable):
            in_study = robustness_of(models, study, play) if study else in_study
    save_model(models["defended"], job.outputs["defended"])
    tables = {"defence": table, "defence_in_study": in_study, "salience": distances}
    return Result(tables, measures)
