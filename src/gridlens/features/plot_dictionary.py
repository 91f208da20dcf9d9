"""Figures of the autoencoder."""

import math
from textwrap import fill, wrap

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from gridlens.core.charts import mean_marks, strips
from gridlens.core.effects import share_interval
from gridlens.core.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    full_width,
    legend,
    mark,
    notice,
    panels,
)
from gridlens.core.tables import Tables
from gridlens.features.plot_probes import INTERVAL, SPLITS, interval_bars
from gridlens.trajectories.drawing import draw_grid

SPLICES = {
    "unchanged": "unchanged",
    "autoencoder": "autoencoder",
    "components": "principal components",
    "mean": "the mean alone",
}
UNITS = {
    "autoencoder": ("a feature", BLUE),
    "components": ("a principal component", ORANGE),
    "neurons": ("a neuron", GREEN),
    "random": ("a random direction", GREY),
    "probes": ("a probe", PURPLE),
}
SUBJECTS = {"model": "the model", "untrained": "untrained model", "noise": "Gaussian noise"}
COUNTS = {"live": "live features", "stable": "found by both seeds", "dimensions": "dimensions"}
RELATIONS = {
    "opposed": "a variable's two values",
    "exclusive": "two of its many values",
    "unrelated": "different variables",
}
FRAME_INCHES = 0.7
LETTERS_AN_INCH = 16
# A weaker correlation is not named, since the best of many is never zero.
LEAST_MATCH = 0.2


def draw_reconstruction(tables: Tables) -> Figure:
    table = tables["reconstructions"]
    splices, features = tables["splices"], tables["autoencoder_features"]
    figure, (explained, play, firing) = panels(1, 3, height=1.9, least=2.2)
    bars = {"y": "name", "color": BLUE, "saturation": 1, "width": 0.6}
    named = table.assign(name=table["method"].map(SPLICES))
    sns.barplot(named, x="variance_explained", ax=explained, **bars)
    explained.set(xlabel="variance explained", ylabel="", xlim=(0, 1))
    sns.barplot(
        splices.assign(name=splices["method"].map(SPLICES), won=splices["won"].astype(float)),
        x="won",
        errorbar=lambda won: share_interval(won)[1:],
        err_kws={"linewidth": 0.7, "color": "black"},
        ax=play,
        **bars,
    )
    layouts = splices["layout_seed"].nunique()
    play.set(xlabel=f"success on {layouts} layouts", ylabel="", xlim=(0, 1))
    firing.hist(100 * features["frequency"][features["live"]], 20, color=BLUE)
    firing.set(xlabel="% of steps at which it fires", ylabel="live features")
    firing.set_title(f"{(~features['live']).sum()} of {len(features)} are dead")
    legend(figure, INTERVAL)
    return figure


def draw_frames(features: pd.DataFrame, frames: pd.DataFrame) -> Figure:
    """A row for each of these rows of `autoencoder_features`, from the table `feature_frames`."""
    columns = min(frames.groupby("feature").size().max(), int(full_width() / FRAME_INCHES))
    width = min(full_width(), 1.2 * max(columns, 3))
    has_missions, side = frames["mission"].nunique() > 1, width / columns
    height = len(features) * (side + 0.45 + 0.3 * has_missions)
    figure = Figure((width, height), layout="constrained")
    bands = figure.subfigures(len(features), squeeze=False).flat
    for band, row in zip(bands, features.itertuples(), strict=True):
        title = f"Feature {row.feature} fires at {row.frequency:.0%} of steps"
        if row.correlation >= LEAST_MATCH:
            title += f"; {row.variable} is {row.value} (r = {row.correlation:.2f})"
        else:
            title += "; it matches no known variable"
        if pd.notna(row.effect):
            title += f"; effect {row.effect:.2f} (at random {row.effect_at_random:.2f})"
        band.suptitle(fill(title, int(LETTERS_AN_INCH * width)), size="small", x=0.01, ha="left")
        grid = band.subplots(1, columns, squeeze=False)[0]
        shown = frames[frames["feature"] == row.feature][:columns]
        for axes in grid[len(shown) :]:
            axes.set_axis_off()
        for axes, frame in zip(grid, shown.itertuples(), strict=False):
            cells = np.frombuffer(frame.observation, np.uint8)
            draw_grid(axes, cells.reshape(math.isqrt(len(cells) // 3), -1, 3))
            mission = wrap(frame.mission * has_missions, int(LETTERS_AN_INCH * side), max_lines=3)
            label = "\n".join([f"step {frame.step}", *mission])
            axes.set_xlabel(label, size="small", labelpad=1, parse_math=False)
    return figure


def draw_top_features(tables: Tables) -> Figure:
    features, frames = tables["autoencoder_features"], tables["feature_frames"]
    if frames.empty:
        return notice("No feature ever fires.")
    return draw_frames(features[features["live"]][: tables.settings["drawn"]], frames)


def draw_units(tables: Tables) -> Figure:
    if (scores := tables["unit_scores"]).empty:
        return notice("No known variable varies in the held-out steps.")
    table = scores.groupby(["variable", "method", "block"], sort=False)["score"].mean()
    overall = table.groupby(["method", "block"]).mean().reset_index()
    table = pd.concat([overall.assign(variable="mean of all"), table.reset_index()])
    figure, axes = panels(width=5.5, height=0.6 + 0.42 * table["variable"].nunique())
    interval_bars(axes, table.reset_index(drop=True), "score", "method", UNITS)
    axes.set(xlabel="score: 0 is chance, 1 is perfect", xlim=(None, 1.02))
    legend(figure, INTERVAL, f"On {SPLITS[scores['split'][0]]}")
    return figure


def draw_superposition(tables: Tables) -> Figure:
    census = tables["superposition"]
    census["name"], pairs = census["subject"].map(SUBJECTS), tables["feature_pairs"]
    figure, (counts, antipodal, cosines) = panels(1, 3, height=2.2, least=2.2)
    long = census.rename(columns=COUNTS).melt("name", list(COUNTS.values()))
    sns.barplot(long, x="value", y="name", hue="variable", saturation=1, ax=counts)
    for bars in counts.containers:
        counts.bar_label(bars, size="small", padding=2)
    counts.set(xlabel="count", ylabel="", xlim=(0, 1.3 * long["value"].max()))
    sns.barplot(census, x="antipodal", y="name", color=PURPLE, width=0.5, ax=antipodal)
    antipodal.bar_label(antipodal.containers[0], fmt="{:.2f}", size="small", padding=2)
    antipodal.set(xlabel="share with an antipode", ylabel="", xlim=(0, 1))
    if len(pairs):
        pairs["name"] = pairs["relation"].map(lambda name: fill(RELATIONS[name], 13))
        pairs = pairs.sort_values("relation", key=lambda each: each.map(list(RELATIONS).index))
        strips(pairs, x="cosine", y="name", color=GREY, ax=cosines)
        mean_marks(pairs, x="cosine", y="name", ax=cosines)
    cosines.set(xlabel="cosine of two features", ylabel="", xlim=(-1.05, 1.05))
    legend(figure, {"a pair of values": mark(".", GREY)} if len(pairs) else {})
    return figure
