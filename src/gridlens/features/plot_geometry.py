"""Figures of norms, cosines, subsets and feature maps."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridlens.core.charts import heat_map, mean_marks, palette, strips
from gridlens.core.style import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    legend,
    mark,
    notice,
    panels,
    words,
)
from gridlens.core.tables import Tables
from gridlens.features.plot_names import name_points
from gridlens.trajectories.drawing import outline
from gridlens.trajectories.vocabulary import CHANNEL_OFFSETS, CHANNELS

NAMED_ITEMS = 8
LEAST_NAMED = 0.05  # of the items; a channel with fewer has no room for its name
# The least that the scales cover, so that models can be compared side by side.
COMMON_GROWTH = 20  # times the initial norm
COMMON_MOVE = 3.0  # along a direction
KINDS = np.array(["object", "colour", "state"])
RELATIONS = ["same cell", "same channel", "neither"]


def draw_norms(tables: Tables) -> Figure:
    items = tables["embeddings"]
    items["column"] = items["channel"].map(CHANNELS.index)
    items["kind"] = KINDS[np.searchsorted(CHANNEL_OFFSETS, items["column"], "right") - 1]
    longest = items.nlargest(NAMED_ITEMS, "norm")
    figure, axes = panels(height=3)
    by_channel = {"x": "channel", "y": "norm", "order": CHANNELS, "hue": "kind", "ax": axes}
    strips(items.drop(longest.index), palette=palette(KINDS), **by_channel)
    strips(longest, palette=palette(KINDS), jitter=False, **by_channel)
    initial = items["norm"].sum() / items["relative_norm"].sum()
    axes.axhline(initial, color=GREY, linestyle="--", linewidth=0.8, label="initial norm")
    top = max(COMMON_GROWTH * initial, 1.1 * items["norm"].max())
    axes.set(xlabel="", ylabel="L2 norm", ylim=(0, top))
    last = longest["column"].max()
    beside = (last + 1.5, "right") if last < 0.65 * len(CHANNELS) else (last - 1.5, "left")
    points = longest[["column", "norm"]].to_numpy()
    name_points(axes, points, list(longest["item"]), *beside, inches=2.3)
    legend(figure)
    return figure


def draw_similarity(tables: Tables) -> Figure:
    pairs = tables["similarity"]
    items = pairs[pairs["relation"] == "same item"]
    cosines = pd.DataFrame(pairs["cosine"].to_numpy().reshape(len(items), -1))
    order = items["clustered_row"].to_numpy().argsort()
    figure, (plain, clustered) = panels(1, 2, height=0.3, aspect=0.78)
    unnamed = {"square": True, "xticklabels": False, "yticklabels": False}
    heat_map(plain, cosines, **unnamed)
    mesh = heat_map(clustered, cosines.iloc[order, order], **unnamed)
    channels = items["item"].str.split().str[0].reset_index(drop=True)
    middles = channels.index.to_series().groupby(channels, sort=False).mean() + 0.5
    shares = channels.value_counts(normalize=True)
    middles = middles[shares[middles.index] >= LEAST_NAMED]
    plain.set_xticks(middles, middles.index)
    plain.set_yticks(middles, middles.index)
    plain.set_title("by channel, then x, then y")
    clustered.set_title("clustered")
    figure.colorbar(mesh, ax=figure.axes, label="cosine", shrink=0.8, aspect=30)
    return figure


def draw_cosines(tables: Tables) -> Figure:
    pairs = tables["similarity"]
    if (grown := pairs[pairs["both_grown"] & (pairs["item"] < pairs["other"])]).empty:
        return notice("No two items have grown far enough beyond their initial norm.")
    figure, axes = panels(height=2.2)
    rows = {"x": "cosine", "y": "relation", "order": RELATIONS, "ax": axes}
    strips(grown, color=SKY, **rows)
    mean_marks(grown, estimator="median", label="median", **rows)
    counts = grown["relation"].value_counts()
    labels = [f"{relation}\n({counts.get(relation, 0):,} pairs)" for relation in RELATIONS]
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.set(xlim=(-1.02, 1.02), yticks=range(len(labels)), yticklabels=labels, ylabel="")
    legend(figure, {"one pair of items": mark("o", SKY, markersize=3)})
    return figure


def draw_components(axes: Axes, members: pd.DataFrame) -> None:
    for _, pair in members.groupby(["x", "y"]):
        axes.plot(pair["pc1"], pair["pc2"], color=GREY, linewidth=1, zorder=1, label="same cell")
    looks = {"palette": [ORANGE, BLUE], "markers": ["D", "o"], "s": 26}
    sns.scatterplot(members, x="pc1", y="pc2", hue="channel", style="channel", ax=axes, **looks)
    axes.set(xlim=(-1.7, 1.7), ylim=(-1.3, 1.3), aspect="equal")
    for positive, rows in members.groupby(members["pc1"] > 0):
        cells = [f"({row.x},{row.y})" for row in rows.itertuples()]
        beside = (1.2, "right") if positive else (-1.2, "left")
        name_points(axes, rows[["pc1", "pc2"]].to_numpy(), cells, *beside, inches=1.6)


def draw_subsets(tables: Tables, of_cue: bool) -> Figure:
    subsets = chosen_subsets(tables, of_cue)
    explained = tables["directions"].set_index(["subset", "component"])["explained_variance"]
    pairs = tables["subset_cosines"].set_index("subset")["cosine"]
    figure, grid = panels(len(subsets), 2, aspect=0.85, height=0.1, squeeze=False)
    for (cosines, components), (subset, members) in zip(grid, subsets.items(), strict=True):
        names = list(members["item"])
        values = pd.DataFrame(pairs[subset].to_numpy().reshape(len(names), -1), names, names)
        mesh = heat_map(cosines, values, number_from=0)
        figure.colorbar(mesh, aspect=30, pad=0.02, ticks=[-1, 0, 1])
        cosines.set_title(f"{words(subset)}: cosines")
        draw_components(components, members)
        x, y = (f"PC{n} ({explained[subset, n]:.0%} of variance)" for n in (1, 2))
        components.set(title=f"{words(subset)}: principal components", xlabel=x, ylabel=y)
    legend(figure)
    return figure


def draw_maps(tables: Tables, of_cue: bool, components: Sequence[int]) -> Figure:
    subsets, table = chosen_subsets(tables, of_cue), tables["feature_maps"]
    shown = list(product(subsets, components))
    # Several pairs stay side by side, or a narrow figure would be longer than a page.
    least = 1.7 if of_cue else 1.4
    figure, grid = panels(
        len(shown), 2, width=6.4, height=0.25 * len(shown), aspect=0.8, least=least, squeeze=False
    )
    for row, (subset, component) in zip(grid, shown, strict=True):
        members = subsets[subset]
        channels = list(members["channel"].unique())
        maps = table[(table["subset"] == subset) & (table["component"] == component)]
        maps = maps.set_index(["channel", "y", "x"])["value"].loc[channels]
        strongest = maps.abs().max()
        limit = max(strongest, COMMON_MOVE)
        for axes, channel in zip(row, channels, strict=True):
            values = maps[channel].unstack()
            mesh = heat_map(axes, values, limit, number_from=0.15 * strongest, square=True)
            for x, y in members[["x", "y"]].drop_duplicates().to_numpy() + 0.5:
                outline(axes, x, y, "black").set_linewidth(0.9)
            axes.set_title(f"{words(subset)} PC{component}: {channel}")
            axes.set_ylabel("y" * axes.get_subplotspec().is_first_col())
        figure.colorbar(mesh, ax=row, label="embedding · direction", shrink=0.85, aspect=30)
    legend(figure, {"a cell of the subset": mark("s", markerfacecolor="none", markersize=7)})
    return figure


def chosen_subsets(tables: Tables, of_cue: bool) -> dict[str, pd.DataFrame]:
    """The members of the cue's subset, or of all the others."""
    cue, subsets = (
        tables.settings["study"]["cue"],
        tables["components"].groupby("subset", sort=False),
    )
    return {name: members for name, members in subsets if (name == cue) == of_cue}


def draw_cue_subset(tables: Tables) -> Figure:
    return draw_subsets(tables, of_cue=True)


def draw_cue_pc1(tables: Tables) -> Figure:
    return draw_maps(tables, of_cue=True, components=[1])


def draw_cue_pc2(tables: Tables) -> Figure:
    return draw_maps(tables, of_cue=True, components=[2])


def draw_other_subsets(tables: Tables) -> Figure:
    return draw_subsets(tables, of_cue=False)


def draw_other_maps(tables: Tables) -> Figure:
    return draw_maps(tables, of_cue=False, components=[1, 2])
