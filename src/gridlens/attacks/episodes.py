"""What defeats a model: attacks on whole episodes, each beside random attacks of its size."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import softmax

from gridlens.attacks.distractors import Distractors
from gridlens.attacks.predictors import (
    SINGLE_COLUMNS,
    prediction_measures,
    score_predictors,
    single_rows,
)
from gridlens.attacks.rewordings import Rewordings, UnknownWords
from gridlens.attacks.scenes import scene_columns
from gridlens.attacks.tactics import SPARE_STEPS, Tactic, screened
from gridlens.attacks.view_decoys import ViewDecoys
from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.models.arena import Arena, layouts_for, load_arena
from gridlens.models.trials import BROKEN, Played, Trial
from gridlens.studies.scenarios import scenes_of
from gridlens.trajectories.vocabulary import ACTIONS

TACTICS: list[type[Tactic]] = [Distractors, ViewDecoys, Rewordings, UnknownWords]
BUDGETS = (1, 2, 3)
RANDOM_DRAWS = 3
REDRAWS = 8  # of a random edit that turns out to spoil the clean route
CARRIED = 3  # other layouts' attacks that are tried on each layout
# Of the attacks that stall a screened episode, so many are checked and played to the end.
FINALISTS = 3
# No layout gets more than this many times the average of tries.
MOST_FOCUS = 8
SHOWN_LAYOUTS, SHOWN_STEPS = 3, 50

EDIT = pa.struct(
    {
        "x": pa.int64(),
        "y": pa.int64(),
        "object": pa.string(),
        "colour": pa.string(),
        "step": pa.int64(),
    }
)
SCHEMA = pa.schema(
    {
        "layout_seed": pa.int64(),
        "attack": pa.string(),
        "budget": pa.int64(),
        "edits": pa.list_(EDIT),
        "mission": pa.string(),
        "actions": pa.list_(pa.int64()),
        "outcome": pa.string(),
        "reward": pa.float64(),
    }
)


class Attack(NamedTuple):
    name: str
    budget: int
    played: Played


def fair(tactic: Tactic, trials: Sequence[Trial]) -> list[Trial]:
    """Those under which the clean episode's own actions still win, so that no way is blocked."""
    in_world = [trial for trial in trials if trial.edits_world]
    routes = [tactic.clean[trial.seed].replayed._replace(edits=trial.edits) for trial in in_world]
    replays = zip(in_world, tactic.arena.play(routes), strict=True)
    blocked = {trial for trial, replay in replays if not replay.won}
    return [trial for trial in trials if trial not in blocked]


def played_out(tactic: Tactic, trials: Sequence[Trial]) -> list[Played]:
    """The episodes of those that are fair, and that the task's code can play."""
    return [each for each in tactic.arena.play(fair(tactic, trials)) if each.outcome != BROKEN]


def searched(tactic: Tactic, layouts: int) -> Iterator[Attack]:
    """For each layout and budget, the worst attack found. Each grows by one edit until it wins.

    The layouts that still stand share the tries of so many `layouts`.
    """

    def worst_first(episodes: Sequence[Played]) -> list[Played]:
        return sorted(
            (each for each in episodes if each.outcome != BROKEN),
            key=lambda each: (each.outcome != "failure", each.won, each.won and -tactic.harm(each)),
        )

    random = generator(0, "search", tactic.name)
    worst = {seed: tactic.clean[seed] for seed in tactic.open_to_attack()}
    for budget in BUDGETS:
        standing = [seed for seed, each in worst.items() if each.won]
        count = round(tactic.tries * min(MOST_FOCUS, layouts / max(len(standing), 1)))
        tries = [
            [
                screened(trial, tactic.clean[seed])
                for trial in tactic.promising(worst[seed], count, random)
            ]
            for seed in standing
        ]
        groups = tactic.arena.play_groups(tries)
        if budget == 1:
            tactic.singles = [each for group in groups for each in group]
        finalists = [
            each.trial._replace(limit=None)
            for group in groups
            for each in worst_first(group)[:FINALISTS]
        ]
        for each in reversed(worst_first(played_out(tactic, finalists))):
            worst[each.trial.seed] = each
        yield from (Attack(tactic.name, budget, each) for each in worst.values())


def settled_singles(tactic: Tactic) -> list[Played]:
    """The single edits that the search tried, less the unfair ones, each played to its end."""
    singles = [each for each in tactic.singles if each.trial.edits]
    # These showed themselves fair.
    same = {
        each.trial: each
        for each in singles
        if each.won and each.actions == tactic.clean[each.trial.seed].actions
    }
    rest = [each.trial._replace(limit=None) for each in singles if each.trial not in same]
    return [*same.values(), *played_out(tactic, rest)]


def at_random(tactic: Tactic) -> Iterator[Attack]:
    """Attacks with as many edits as the budget, or as the layout has room for."""
    random = generator(0, "random", tactic.name)
    trials = [Trial(seed) for seed in tactic.open_to_attack() for _ in range(RANDOM_DRAWS)]
    for budget in BUDGETS:
        waiting = list(range(len(trials)))
        for _ in range(REDRAWS):
            drawn = {at: one for at in waiting for one in tactic.grown(trials[at], 1, random)}
            passed = set(fair(tactic, list(drawn.values())))
            waiting = [at for at, one in drawn.items() if one not in passed]
            trials = [
                drawn[at] if drawn.get(at) in passed else one for at, one in enumerate(trials)
            ]
        for each in played_out(tactic, trials):
            yield Attack(f"random_{tactic.name}", budget, each)


def carried(tactic: Tactic, found: Sequence[Attack]) -> Iterator[Attack]:
    """The attacks that defeat the model in one layout, on other layouts that have room for them."""
    random = generator(0, "carried", tactic.name)
    winning = list(dict.fromkeys(each.played.trial for each in found if not each.played.won))
    winning = [each for each in winning if each.edits]
    trials = []
    for seed in tactic.clean:
        others = (winning[index] for index in random.permutation(len(winning)))
        moved = dict.fromkeys(Trial(seed, each.edits) for each in others if each.seed != seed)
        trials += list(filter(tactic.allows, moved))[:CARRIED]
    for each in played_out(tactic, trials):
        yield Attack(f"carried_{tactic.name}", len(each.trial.edits), each)


def tactics_for(arena: Arena) -> list[type[Tactic]]:
    return [each for each in TACTICS if arena.card.words or not issubclass(each, Rewordings)]


def attack(arena: Arena, layouts: int) -> tuple[list[Attack], list[Measure], list[Tactic]]:
    """Clean episodes on fresh layouts, then every attack on those that the model wins."""
    clean = arena.play([Trial(seed) for seed in arena.fresh_seeds(layouts)])
    attacks, measures = [Attack("none", 0, each) for each in clean], list[Measure]()
    won = [each for each in clean if each.won]
    tactics = [kind(arena, won) for kind in tactics_for(arena) if won]
    for tactic in tactics:
        found, control = list(searched(tactic, layouts)), list(at_random(tactic))
        attacks += [*found, *control, *carried(tactic, found)]
        chance: dict[int, list[bool]] = {}
        for _, budget, each in control:
            if budget == BUDGETS[-1]:
                chance.setdefault(each.trial.seed, []).append(not each.won)
        for _, budget, each in found:
            if budget == BUDGETS[-1] and (seed := each.trial.seed) in chance:
                lost = float(not each.won), float(np.mean(chance[seed]))
                measures.append(Measure(tactic.claim, f"layout of seed {seed}", *lost))
    return attacks, measures, tactics


def single_table(tactics: Sequence[Tactic]) -> pd.DataFrame:
    rows = [row for each in tactics for row in single_rows(each, settled_singles(each))]
    return pd.DataFrame(rows, columns=SINGLE_COLUMNS).astype({"step": "Int64", "colour": "string"})


def attack_table(attacks: Sequence[Attack]) -> pa.Table:
    rows = [
        {
            **played._asdict(),
            "layout_seed": played.trial.seed,
            "attack": name,
            "budget": budget,
            "edits": [edit._asdict() for edit in played.trial.edits],
        }
        for name, budget, played in attacks
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def examples(attacks: Sequence[Attack]) -> list[Attack]:
    """Each kind's smallest and quickest defeat, with its clean episode, and a few more of those."""
    defeats: dict[str, Attack] = {}
    for name in (kind.name for kind in TACTICS):
        if lost := [each for each in attacks if each.name == name and not each.played.won]:
            defeats[name] = min(lost, key=lambda each: (each.budget, len(each.played.actions)))
    clean = [each for each in attacks if each.name == "none"]
    seeds = {each.played.trial.seed for each in [*clean[:SHOWN_LAYOUTS], *defeats.values()]}
    return [*(each for each in clean if each.played.trial.seed in seeds), *defeats.values()]


def scene_rows(arena: Arena, shown: Attack, steps: int) -> Iterator[dict[str, Any]]:
    played = shown.played
    scenes, edits = scenes_of(arena.env, played, steps), played.trial.edits
    for step, scene in enumerate(scenes):
        acts = step < len(scenes) - 1
        yield {
            "layout_seed": played.trial.seed,
            "attack": shown.name,
            "outcome": played.outcome,
            "mission": played.mission,
            "step": step,
            "action": ACTIONS[played.actions[step]] if acts else "",
            "probabilities": softmax(played.logits[step]).tolist() if acts else [],
            "edited_world": [[edit.x, edit.y] for edit in edits if edit.step is None],
            "edited_view": [[edit.x, edit.y] for edit in edits if edit.step == step],
            **scene_columns(scene),
        }


def scene_table(arena: Arena, attacks: Sequence[Attack], layouts: int) -> pa.Table:
    """A lost episode is shown for a little longer than the won ones."""
    shown = examples(attacks)
    wins = [len(each.played.actions) + SPARE_STEPS for each in shown if each.played.won]
    steps = min(SHOWN_STEPS, 5 * layouts, max(wins, default=SHOWN_STEPS // 2))
    return pa.Table.from_pylist([row for each in shown for row in scene_rows(arena, each, steps)])


def compute(job: Job) -> Result:
    logger, layouts = logging.getLogger("gridlens"), layouts_for(job)
    arena = load_arena(job)
    attacks, measures, tactics = attack(arena, layouts) if arena else ([], [], [])
    if arena and not any(each.played.won for each in attacks):
        logger.info("no attack was tried, because the model wins no layout without one")
    for claim in dict.fromkeys(each.claim for each in measures):
        lost = np.array([(each.value, each.control) for each in measures if each.claim == claim])
        edits, (found, chance) = claim.removesuffix("_defeat").replace("_", " "), lost.mean(axis=0)
        logger.info(
            f"of {len(lost)} layouts that it wins, it loses {found:.0%} to a search for up to "
            f"{BUDGETS[-1]} {edits}, and {chance:.0%} to {BUDGETS[-1]} random ones"
        )
    scores = score_predictors(singles := single_table(tactics))
    tables = {
        "attacks": attack_table(attacks),
        "attack_scenes": scene_table(arena, attacks, layouts) if arena else {"attack": []},
        "single_attacks": singles,
        "defeat_predictors": scores,
    }
    return Result(tables, measures + prediction_measures(scores))
