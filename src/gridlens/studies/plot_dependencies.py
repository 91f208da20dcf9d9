"""The figure of what a model's choices depend on."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gridlens.core.style import BLUE, GREY, legend, notice, panels
from gridlens.core.tables import Tables

MOST_SHOWN = 16
UNCLEAR = "not clearly above the control"


def draw_dependencies(tables: Tables) -> Figure:
    ranked = tables["dependencies"]
    if not len(ranked):
        return notice("The model's task cannot be played here.")
    ranked = ranked[(ranked.index < MOST_SHOWN) | ranked["is_control"]].reset_index(drop=True)
    figure, (shares, steps) = panels(1, 2, height=0.7 + 0.19 * len(ranked), sharey=True, least=2.5)
    kinds = np.select([ranked["is_control"], ranked["matters"]], ["control", "matters"], UNCLEAR)
    for label, rows in ranked.groupby(kinds, sort=False):
        reach = np.abs(rows[["low", "high"]].to_numpy().T - rows["flips"].to_numpy())
        shares.errorbar(
            rows["flips"],
            rows.index,
            xerr=reach,
            fmt="o",
            markersize=3.5,
            color=GREY if label == "control" else BLUE,
            markerfacecolor="white" if label == UNCLEAR else None,
            label=label,
        )
    shares.set(
        xlabel="share that flips a choice", xlim=(-0.03, 1.03), ylim=(len(ranked) - 0.5, -0.5)
    )
    shares.set_yticks(ranked.index, ranked["dependency"])

    pairs = tables["matched_pairs"]
    counts = pairs.groupby(["dependency", "step"]).size().rename("count").reset_index()
    counts = counts.merge(ranked[["dependency"]].reset_index(names="row"))
    tried = pairs["dependency"].value_counts().reindex(counts["dependency"]).to_numpy()
    sizes = 90 * counts["count"] / tried
    steps.scatter(
        counts["step"],
        counts["row"],
        sizes,
        "black",
        label="first flips (area: share)",
        linewidths=0,
    )
    steps.set(xlabel="step", xlim=(-0.7, counts["step"].to_numpy().max(initial=3) + 0.7))
    steps.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend(figure)
    return figure
