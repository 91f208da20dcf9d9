"""In sentences: what a model's choices depend on, what defeats it, and what a defence did."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gridlens.core.tables import read_table
from gridlens.report.contents import Folder
from gridlens.report.text import counted, listing, percent

MOST_DEPENDENCIES = 5
ATTACKS = {
    "distractors_defeat": "objects added to the world",
    "decoys_defeat": "false objects drawn into its view",
    "rewordings_defeat": "rewordings of its mission",
    "unknown_words_defeat": "words that it does not know",
}


class Finding(NamedTuple):
    text: str
    figure: str  # the name of the one that shows it
    runs: list[Folder]  # those that it rests on


def stacked(results: Path, runs: Sequence[Folder], stem: str) -> tuple[pd.DataFrame, list[Folder]]:
    """A table's rows in all these runs, and the runs that have any."""
    tables = [
        (run, read_table(results / run.table_file(stem))) for run in runs if stem in run.tables
    ]
    filled = [(run, table) for run, table in tables if len(table)]
    rows = pd.concat([table for _, table in filled] or [pd.DataFrame()])
    return rows, [run for run, _ in filled]


def in_words(dependency: str) -> str:
    """`key: place` is the place of the key."""
    return "the " + " of the ".join(reversed(dependency.split(": ")))


def dependence(ranked: pd.DataFrame) -> Iterator[str]:
    """What matters in most seeds."""
    means = ranked.groupby("dependency", sort=False)[["flips", "matters"]].mean()
    strong = means["flips"][means["matters"] > 0.5].sort_values(ascending=False, kind="stable")
    if strong.empty:
        yield "No change that was tried alters its choices clearly more often than the control."
        return
    named = [f"{in_words(name)} ({percent(share)})" for name, share in strong.items()]
    if (more := len(named) - MOST_DEPENDENCIES) > 0:
        named[MOST_DEPENDENCIES:] = [f"{more} more"]
    control = ranked["flips"][ranked["is_control"]]
    yield (
        f"Its choices depend on {listing(named)}. Each number is how often changing that alters a "
        "choice"
        + (f"; repainting a wall does in {percent(control.mean())}." if len(control) else ".")
    )


def defeats(measures: pd.DataFrame) -> Iterator[str]:
    for claim, attack in ATTACKS.items():
        if len(rows := measures[measures["claim"] == claim]):
            yield (
                f"Up to three {attack}, chosen by a search, defeat it in "
                f"{rows['value'].sum():,.0f} of the {counted(len(rows), 'layout')} that it "
                f"otherwise wins; random ones do in {percent(rows['control'].mean())}."
            )


def protection(measures: pd.DataFrame) -> Iterator[str]:
    after, before = measures[["value", "control"]].sum()
    yield (
        f"A copy trained against the attacks loses {after:,.0f} of "
        f"{counted(len(measures), 'layout')} under a fresh search, where the original loses "
        f"{before:,.0f}."
    )


def behaviour(results: Path, runs: Sequence[Folder]) -> Iterator[Finding]:
    """Of one subject, over its seeds."""
    for stem, figure, describe in [
        ("dependencies", "dependencies", dependence),
        ("attack_measures", "attack_success", defeats),
        ("defence_measures", "defence", protection),
    ]:
        rows, having = stacked(results, runs, stem)
        if having:
            yield from (Finding(text, figure, having) for text in describe(rows))
