"""Figures of discovered features, and of how features form."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridlens.core.charts import bands, control_marks, palette
from gridlens.core.style import BLUE, GREY, legend, mark, notice, panels, words
from gridlens.core.tables import Tables
from gridlens.features.plot_names import name_points
from gridlens.studies.drawn import study_of

MOST_PROPOSALS = 32
NAMED_ITEMS = 3
BARS: dict[str, Any] = {"y": "name", "width": 0.7, "saturation": 1, "errorbar": None}


def draw_effects(axes: Axes, table: pd.DataFrame, **colours: Any) -> None:
    sns.barplot(table, x="effect", ax=axes, **BARS, **colours)
    control_marks(axes, table, "effect_at_random", "random directions", "black")
    axes.set(xlabel="change in action probabilities", ylabel="", ylim=(len(table) - 0.4, -0.6))


def draw_discovery(tables: Tables) -> Figure:
    if (proposals := tables["proposals"][:MOST_PROPOSALS]).empty:
        return notice("No group of related items was found.")
    proposals["name"] = [
        f"{row.rank}. "
        + ", ".join(row.items.split(", ")[:NAMED_ITEMS])
        + f" and {row.size - NAMED_ITEMS} more" * (row.size > NAMED_ITEMS)
        for row in proposals.itertuples()
    ]
    figure, axes = panels(height=0.6 + 0.15 * len(proposals))
    draw_effects(axes, proposals, color=BLUE, label="the group's direction")
    legend(figure)
    return figure


def draw_recovery(tables: Tables) -> Figure:
    if (table := tables["recovery"]).empty:
        return notice("The model has no study whose directions could be looked for.")
    table["feature"] = table["feature"].map(words)
    table["name"] = [
        f"{row.feature}: {f'proposal {row.rank:.0f}' if row.method == 'discovered' else row.method}"
        for row in table.itertuples()
    ]
    figure, (cosines, effects) = panels(1, 2, height=0.6 + 0.17 * len(table), sharey=True)
    colours = {"hue": "feature", "palette": palette(table["feature"])}
    sns.barplot(table, x="cosine", ax=cosines, **BARS, **colours)
    cosines.set(xlim=(0, 1), xlabel="absolute cosine", ylabel="")
    draw_effects(effects, table, **colours)
    legend(figure)
    return figure


def draw_dynamics(tables: Tables) -> Figure:
    study, summary, spread = study_of(tables), tables["dynamics"], tables["feature_spread"]
    summary["feature"] = summary["feature"].map(words)
    spread["cell"] = "(" + spread["x"].astype(str) + "," + spread["y"].astype(str) + ")"
    figure, ((cosines, effect), (cells, order)) = panels(2, 2, height=4.4)
    bands(summary, x="step", y="cosine", hue="feature", errorbar=None, ax=cosines)
    cosines.set(ylabel="cosine with the final direction", ylim=(0, 1.03))
    cosines.legend()
    bands(summary, x="step", y="cue_effect", color="black", errorbar=None, ax=effect)
    effect.set(ylabel="the cue's effect, in logits")

    formed = spread[spread["carries"]].drop_duplicates("cell").dropna(subset="half_formed_at")
    formed = formed.sort_values("frequency", ascending=False, kind="stable")
    colours = palette(formed["cell"])
    for cell, rows in spread.groupby("cell"):
        look = {"color": colours[cell], "zorder": 3} if cell in colours else {"c": GREY, "lw": 0.3}
        cells.plot(rows["step"], rows["contrast"], **look)
    cells.set(xlabel="step", ylabel="{} − {} at each cell".format(*study.objects))
    marks = {"carries the cue": mark("", BLUE, "-"), "does not": mark("", GREY, "-", lw=0.3)}
    cells.legend(marks.values(), marks, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    points = formed[["frequency", "half_formed_at"]].to_numpy()
    order.scatter(*points.T, color=list(colours.values()), s=16, zorder=4)
    order.set(xlabel="share of steps with an object there", ylabel="step when half formed")
    order.margins(0.08)
    low, high = order.get_xlim()
    order.set(xlim=(low, high + 0.15 * (high - low)))
    name_points(
        order, points, list(colours), high, "right", inches=1.6, colours=list(colours.values())
    )
    return figure
