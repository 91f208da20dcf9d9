"""The attacks that defeat one model, on another model of the same task."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from gridlens.attacks.distractors import Distractors
from gridlens.attacks.episodes import Attack, attack_table, played_out, tactics_for
from gridlens.attacks.rewordings import Rewordings
from gridlens.core.job import Job, Measure, Result
from gridlens.core.tables import read_arrow
from gridlens.models.arena import Arena, load_arena
from gridlens.models.trials import Edit, Trial


def transferred(arena: Arena, attacks: pa.Table) -> list[Attack]:
    """Each layout's smallest winning attack, and the random ones of that size and layout.

    Left out are layouts that this model loses anyway, and attacks that lie on its own route.
    """
    rows = attacks.to_pylist()
    clean = arena.play([Trial(seed) for seed in dict.fromkeys(row["layout_seed"] for row in rows)])
    found, won = [Attack("none", 0, each) for each in clean], [each for each in clean if each.won]
    for kind in tactics_for(arena):
        tactic, sizes = kind(arena, won), dict[int, int]()
        for row in sorted(rows, key=lambda row: row["budget"]):
            if row["attack"] == kind.name and row["outcome"] != "success":
                sizes.setdefault(row["layout_seed"], row["budget"])
        for name in (kind.name, f"random_{kind.name}"):
            trials = [
                Trial(
                    seed,
                    tuple(Edit(**edit) for edit in row["edits"]),
                    row["mission"] if issubclass(kind, Rewordings) else None,
                )
                for row in rows
                if (seed := row["layout_seed"]) in tactic.clean
                and (row["attack"], row["budget"]) == (name, sizes.get(seed))
            ]
            played = played_out(tactic, list(filter(tactic.allows, trials)))
            found += [Attack(name, sizes[each.trial.seed], each) for each in played]
    return found


def carry_measures(attacks: Sequence[Attack]) -> Iterator[Measure]:
    lost: dict[tuple[str, int], list[bool]] = {}
    for name, _, played in attacks:
        lost.setdefault((name, played.trial.seed), []).append(not played.won)
    for (name, seed), outcomes in lost.items():
        if name == Distractors.name and (control := lost.get((f"random_{name}", seed))):
            shares = float(np.mean(outcomes)), float(np.mean(control))
            yield Measure("distractors_carry_over", f"layout of seed {seed}", *shares)


def compute(job: Job) -> Result:
    arena = load_arena(job)
    attacks = transferred(arena, read_arrow(job.inputs["attacks"])) if arena else []
    return Result({"carried_attacks": attack_table(attacks)}, list(carry_measures(attacks)))
