"""Figures of logit attribution."""

from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridlens.core.charts import bands
from gridlens.core.style import BLUE, GREY, ORANGE, SKY, full_width, legend, mark, panels
from gridlens.core.tables import Tables
from gridlens.trajectories.drawing import draw_grid, outline
from gridlens.trajectories.vocabulary import CELL_PARTS

MOST_BARS = 14
MOST_DECISIONS, MOST_FRAMES, MOST_INPUTS = 3, 2, 7
# Of a decision's largest input: smaller cells get no outline.
LEAST_OUTLINED = 0.1
# In inches. On a narrower page, a decision's bars go under its frames.
ONE_ROW_FROM = 5
LONGEST_MISSION = 70  # characters, in a title
LOGITS = "logit difference"
MEASURES = {"value": "attributed", "lost": "lost without it"}
SIDES = {"for the action": ORANGE, "against it": BLUE}


def largest(table: pd.DataFrame) -> pd.Index:
    """The names with the largest mean values, of either sign."""
    return table.groupby("name")["value"].mean().abs().nlargest(MOST_BARS).index


def mean_bars(axes: Axes, table: pd.DataFrame, title: str, **options: Any) -> None:
    look = {"errorbar": ("pi", 50), "err_kws": {"linewidth": 0.8, "color": "black"}}
    sns.barplot(table, x="value", y="name", saturation=1, ax=axes, **look, **options)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(title=title, xlabel=LOGITS, ylabel="")


def draw_attribution(tables: Tables) -> Figure:
    parts, neurons = tables["attribution"], tables["neuron_attribution"]
    figure, grid = panels(1, 3, height=2.8, least=2.2)
    names = {"head": "L{0.layer} head {0.head}", "mlp": "L{0.layer} MLP", "bias": "biases"}
    parts["name"] = [names.get(row.part, row.part).format(row) for row in parts.itertuples()]
    parts = parts[parts["name"].isin(largest(parts))].rename(columns=MEASURES)
    both = parts.melt("name", list(MEASURES.values()))
    colours = dict(zip(MEASURES.values(), [BLUE, SKY], strict=True))
    mean_bars(grid[0], both, "heads and MLPs", hue="variable", palette=colours)

    neurons["name"] = (
        "L" + neurons["layer"].astype(str) + " neuron " + neurons["neuron"].astype(str)
    )
    mean_bars(grid[1], neurons, "largest neurons", order=largest(neurons), color=BLUE)

    inputs = tables["input_attribution"]
    kinds = {"word": "words", "baseline": "mean input"}
    inputs["name"] = inputs["input"].map(kinds).fillna(inputs["name"] + " cells")
    sums = inputs.groupby(["decision", "name"])["value"].sum().unstack(fill_value=0).melt()
    mean_bars(grid[2], sums, "inputs, by kind", order=largest(sums), color=BLUE)
    legend(figure, {"middle half of the decisions": mark(line="-", lw=0.8)})
    return figure


def input_name(row: Any) -> str:
    match row.input:
        case "cell":
            return f"{row.name} ({row.x},{row.y}), step −{-row.step}"
        case "word":
            return f"word {row.position + 1}, “{row.name}”"
    return row.name


def side_colours(values: pd.Series) -> list[str]:
    return list(np.where(values > 0, *SIDES.values()))


def draw_frame(axes: Axes, cells: pd.DataFrame, scale: float) -> None:
    numbers = [
        cells[column].map(names.index)
        for column, names in zip(["name", "colour", "state"], CELL_PARTS.values(), strict=True)
    ]
    size = cells["x"].max() + 1
    draw_grid(axes, np.stack(numbers, 1).reshape(size, size, 3))
    strong = cells[cells["value"].abs() > LEAST_OUTLINED * scale]
    for row, colour in zip(strong.itertuples(), side_colours(strong["value"]), strict=True):
        outline(axes, row.x, row.y, colour).set_linewidth(0.4 + 2.6 * abs(row.value) / scale)


def draw_inputs(tables: Tables) -> Figure:
    decisions, inputs = tables["decisions"][:MOST_DECISIONS], tables["input_attribution"]
    inputs = inputs.astype(dict.fromkeys(["step", "x", "y", "position"], "Int64"))
    frames, wide = [f"frame {n}" for n in range(MOST_FRAMES)], full_width() >= ONE_ROW_FROM
    mosaic: Any = [[*frames, "bars"]] if wide else [frames, ["bars"] * MOST_FRAMES]
    height = len(decisions) * (1.9 if wide else 3.1)
    figure = Figure(figsize=(full_width(), height), layout="constrained")
    rows = figure.subfigures(len(decisions), squeeze=False).flat
    for row, decision in zip(rows, decisions.itertuples(), strict=True):
        own = inputs[inputs["decision"] == decision.decision]
        grid = row.subplot_mosaic(mosaic)
        said = shorten(
            " ".join(own["name"][own["input"] == "word"]), LONGEST_MISSION, placeholder="…"
        )
        choice = f"{decision.action} over {decision.alternative}, by {decision.logit_diff:.1f}"
        row.suptitle(
            f"“{said}”: " * bool(said) + choice.replace("-", "−"), size="medium", wrap=True
        )

        cells = own[own["input"] == "cell"]
        steps = cells["value"].abs().groupby(cells["step"]).max().nlargest(MOST_FRAMES).index
        for name in frames[len(steps) :]:
            grid[name].set_axis_off()
        for name, step in zip(frames, sorted(steps), strict=False):
            draw_frame(grid[name], cells[cells["step"] == step], cells["value"].abs().max())
            grid[name].set_title(f"step −{-step}", size="medium")

        top = own.loc[own["value"].abs().nlargest(MOST_INPUTS).index[::-1]]
        names = list(map(input_name, top.itertuples()))
        grid["bars"].barh(names, top["value"], color=side_colours(top["value"]))
        grid["bars"].axvline(0, color="black", linewidth=0.6)
        grid["bars"].set_xlabel(LOGITS)
    legend(figure, {side: mark("s", colour) for side, colour in SIDES.items()})
    return figure


def draw_removals(tables: Tables) -> Figure:
    means = tables["removals"].groupby(["parts", "chosen", "draw", "count", "few"])["share_lost"]
    table = means.mean().reset_index()
    colours = {"those with most attribution": BLUE, "at random (mean and range)": GREY}
    table["chosen"] = np.where(table["chosen"] == "top", *colours)
    figure, grid = panels(1, 2, height=2.2, sharey=True)
    for axes, (parts, rows) in zip(grid, table.groupby("parts"), strict=True):
        look = {"hue": "chosen", "hue_order": list(colours), "palette": colours}
        bands(rows, x="count", y="share_lost", ax=axes, **look)
        few = rows["count"][rows["few"]].iloc[0]
        axes.axvline(few, color="black", linestyle=":", linewidth=0.8, label="the claim's number")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(
            xlabel=f"{parts} removed", ylabel=f"share of the {LOGITS} lost", ylim=(-0.02, 1.02)
        )
    legend(figure)
    return figure
