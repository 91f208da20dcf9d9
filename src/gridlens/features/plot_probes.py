"""Figures of probes."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridlens.core.charts import colour_bar_above, heat_map
from gridlens.core.effects import mean_interval
from gridlens.core.style import BLUE, GREY, ORANGE, PURPLE, RED, SKY, legend, mark, panels
from gridlens.core.tables import Tables

SPLITS = {"layout": "held-out layouts", "episode": "held-out episodes of the same layouts"}
SCORES = {
    "score": ("the model", BLUE),
    "embeddings": ("its embeddings alone", SKY),
    "untrained": ("untrained model", ORANGE),
    "shuffled": ("shuffled labels", GREY),
}
EFFECTS = {
    "effect_of_weights": ("along the probe's weights", PURPLE),
    "effect_of_weights_at_random": ("random, as far as along the weights", "#c4c4c4"),
    "effect_of_means": ("along its values' means", RED),
    "effect_of_means_at_random": ("random, as far as along the means", "#444444"),
}
INTERVAL = {"95% interval": mark(line="-", lw=0.7)}


def interval_bars(
    axes: Axes, table: pd.DataFrame, x: str, hue: str, looks: Mapping[str, tuple[str, Any]]
) -> None:
    """For each variable, a bar for each of `looks`: the mean over blocks, with its interval."""
    rows = table[table[hue].isin(list(looks))]
    sns.barplot(
        rows.assign(**{hue: rows[hue].map(lambda name: looks[name][0])}),
        x=x,
        y="variable",
        order=table["variable"].unique(),
        hue=hue,
        hue_order=[label for label, _ in looks.values()],
        palette=dict(looks.values()),
        saturation=1,
        errorbar=lambda values: mean_interval(values)[1:],
        err_kws={"linewidth": 0.7, "color": "black"},
        ax=axes,
    )
    axes.set(ylabel="")


def draw_best_probes(tables: Tables) -> Figure:
    table = tables["best_probes"]
    height = 0.7 + 0.36 * table["variable"].nunique()
    figure, (scores, effects) = panels(1, 2, height=height, sharey=True, least=2.5)
    interval_bars(scores, table, "value", "measure", SCORES)
    scores.set(xlabel="score: 0 is chance, 1 is perfect", xlim=(None, 1.02))
    interval_bars(effects, table, "value", "measure", EFFECTS)
    effects.set(xlabel="change in action probabilities", xlim=(0, None))
    effects.locator_params(axis="x", nbins=4)
    legend(figure, INTERVAL, f"On {SPLITS[table['split'][0]]}")
    return figure


def draw_probe_map(tables: Tables) -> Figure:
    table = tables["probes"]
    variables, tokens = table["variable"].unique(), table.drop_duplicates("token")
    titles = {"score": "the model", "untrained": "untrained model"}
    height = 0.6 + len(tokens) * (0.6 + 0.16 * len(variables))
    figure, grid = panels(
        len(tokens), 2, height=height, sharey=True, squeeze=False, least=2.5, together="columns"
    )
    for row, (token, kind) in zip(grid, tokens[["token", "kind"]].to_numpy()[::-1], strict=True):
        here = table[table["token"] == token]
        for axes, (column, title) in zip(row, titles.items(), strict=True):
            values = here.pivot(index="variable", columns="layer", values=column).loc[variables]
            mesh = heat_map(axes, values, signed=False, number_from=0)
            axes.set(title=f"{title}: {kind}, token −{-token}", ylabel="")
    colour_bar_above(figure, mesh, "held-out score")
    return figure
