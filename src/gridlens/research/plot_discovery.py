"""Figures of discovered features."""

from pathlib import Path

from gridlens.core.style import BLUE, panels, save
from gridlens.core.tables import read_table
from gridlens.studies.settings import Study

MOST_PROPOSALS = 32
NAMED_ITEMS = 4


def draw_discovery(folder: Path, study: Study | None) -> None:
    proposals = read_table(folder / "proposals.parquet")[:MOST_PROPOSALS]
    labels = [
        ", ".join(row.items.split(", ")[:NAMED_ITEMS])
        + (f" and {row.size - NAMED_ITEMS} more" if row.size > NAMED_ITEMS else "")
        for row in proposals.itertuples()
    ]
    figure, axes = panels(height=0.9 + 0.15 * len(proposals))
    axes.barh(proposals["rank"], proposals["effect"], 0.7, color=BLUE)
    axes.scatter(proposals["effect_at_random"], proposals["rank"], s=12, color="black", marker="x")
    axes.set_yticks(range(1, len(labels) + 1), labels)
    axes.set(xlabel="change in action probabilities", ylim=(len(labels) + 0.7, 0.3))
    save(figure, folder / "figures", "proposals")


def draw_recovery(folder: Path, study: Study) -> None:
    table = read_table(folder / "recovery.parquet")
    figure, (cosines, effects) = panels(1, 2, height=0.8 + 0.19 * len(table), sharey=True)
    feature = table["feature"].factorize()[0]
    rows, colours = table.index + 0.6 * feature, [f"C{index}" for index in feature]
    cosines.barh(rows, table["cosine"], 0.7, color=colours)
    effects.barh(rows, table["effect"], 0.7, color=colours)
    effects.scatter(table["effect_at_random"], rows, s=12, color="black", marker="x")
    labels = [
        f"{row.feature}: {f'proposal {row.rank:.0f}' if row.method == 'discovered' else row.method}"
        for row in table.itertuples()
    ]
    cosines.set(yticks=rows, yticklabels=labels, xlim=(0, 1), xlabel="absolute cosine")
    cosines.invert_yaxis()
    effects.locator_params(axis="x", nbins=5)
    effects.set_xlabel("change in action probabilities")
    save(figure, folder / "figures", "recovery")
