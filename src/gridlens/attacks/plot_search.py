"""Figures of the adversary search."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from gridlens.core.charts import WHOLE_RANGE, bands, heat_map, palette
from gridlens.core.style import GREY, RED, legend, mark, notice, panels, words
from gridlens.core.tables import Tables
from gridlens.studies.drawn import NO_GAP, RESTORED, kind_names, study_of, use_common_scale
from gridlens.trajectories.drawing import draw_grid

MOST_FRAMES = 8
RANDOM_SETS = "random sets (mean and range)"


def draw_singles(tables: Tables) -> Figure:
    study = study_of(tables)
    if (decoys := tables["single_edits"].query("decoy"))["restored"].isna().all():
        return notice(NO_GAP)
    kinds = kind_names(study)
    place, cells = ["kind", "frame", "y", "x"], range(study.view_size)
    best = decoys.groupby([*place, *study.factors, "rtg"], observed=True)["restored"].max()
    frames = sorted(set(decoys["frame"]))[:MOST_FRAMES]
    every = pd.MultiIndex.from_product([kinds, frames, cells, cells], names=place)
    means = best.groupby(place).mean().reindex(every)
    limit = np.fmax(means.abs().max(), 0.1)
    figure, grid = panels(
        len(kinds),
        len(frames),
        width=0.9 + 1.6 * len(frames),
        height=0.3,
        aspect=0.85,
        least=1.05,
        together="columns",
        squeeze=False,
    )
    for row, (kind, name) in zip(grid, kinds.items(), strict=True):
        for axes, frame in zip(row, frames, strict=True):
            mesh = heat_map(axes, means[kind, frame].unstack(), limit, square=True)
            first = axes.get_subplotspec().is_first_col()
            axes.set(title=f"frame {frame}" * (axes in grid[0]), xlabel="", ylabel=name * first)
    figure.colorbar(mesh, ax=figure.axes, label=RESTORED, shrink=0.8, aspect=30)
    return figure


def goal_name(goal: str, factor: str) -> str:
    """A goal with no factor is one scenario, named by its values and then its return."""
    if factor:
        return words(goal)
    values, _, rtg = goal.rpartition(", ")
    return f"{values}, return {float(rtg):g}"


def draw_sets(tables: Tables) -> Figure:
    found, names = tables["smallest_sets"], kind_names(study_of(tables))
    played = tables["sets_in_play"].merge(found[found["should_change"]])
    shares = played.groupby(["kind", "goal", "random", "draw"], as_index=False)["reversed"].mean()
    goals = pd.Index(found["goal"].unique())
    figure, (sizes, outcomes) = panels(1, 2, height=0.6 + 0.22 * len(goals), sharey=True)
    for (kind, colour), offset in zip(palette(names).items(), (-0.18, 0.18), strict=True):
        if (sets := found[found["kind"] == kind].drop_duplicates("goal")).empty:
            continue
        rows = goals.get_indexer(sets["goal"]) + offset
        sizes.hlines(rows, 0, sets["size"], color=colour, linewidth=0.8, label=names[kind])
        faces = [colour if met else "white" for met in sets["met"]]
        sizes.scatter(sets["size"], rows, s=18, facecolors=faces, edgecolors=colour, zorder=3)
        for random, draws in shares[shares["kind"] == kind].groupby("random"):
            sns.lineplot(
                x=draws["reversed"],
                y=goals.get_indexer(draws["goal"]) + offset,
                orient="y",
                errorbar=WHOLE_RANGE,
                err_style="bars",
                err_kws={"elinewidth": 0.7},
                linestyle="",
                marker="x" if random else "o",
                markeredgecolor=colour,
                color=colour,
                ax=outcomes,
            )
    labels = map(goal_name, goals, found.drop_duplicates("goal")["factor"])
    sizes.set(yticks=range(len(goals)), yticklabels=list(labels), ylim=(len(goals) - 0.4, -0.6))
    sizes.set(xlabel="decoys", xlim=(0, found["size"].max() + 0.5))
    sizes.locator_params(axis="x", integer=True)
    outcomes.set(xlabel="share of episodes reversed in play", ylabel="", xlim=(-0.05, 1.05))
    short = {} if found["met"].all() else {"fell short": mark("o", markerfacecolor="white")}
    legend(figure, {"the set found": mark("o"), **short, RANDOM_SETS: mark("x", line="-", lw=0.7)})
    return figure


def draw_frames(tables: Tables) -> Figure:
    study = study_of(tables)
    size, names = study.view_size, kind_names(study)
    if (members := tables["set_members"].query("factor != ''")).empty:
        return notice("No factor changes this model's decision.")
    met = tables["smallest_sets"].groupby(["kind", "goal"])["met"].all()
    goals, kinds = list(members["goal"].unique()), list(members["kind"].unique())
    figure, grid = panels(
        len(kinds),
        len(goals),
        width=1.9 * len(goals),
        height=0.35 * len(kinds),
        aspect=1,
        least=1.1,
        together="columns",
        squeeze=False,
    )
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for (kind, goal), rows in members.groupby(["kind", "goal"]):
        axes, frame = grid[kinds.index(kind), goals.index(goal)], rows["frame"].mode()[0]
        shown = rows[rows["frame"] == frame]
        image = np.frombuffer(shown["observation"].iloc[0], np.uint8).reshape(size, size, 3)
        draw_grid(
            axes,
            image,
            added=zip(shown["x"], shown["y"], strict=True),
            keep_colours=bool(study.carrier),
        )
        axes.set_title(words(goal) + " (not met)" * (not met[kind, goal]), size="small")
        axes.set_xlabel(f"frame {frame}: {len(shown)} of {len(rows)}", size="small")
        axes.set_ylabel(names[kind] * axes.get_subplotspec().is_first_col())
    legend(figure, {"agent": mark("^"), "decoy": mark("s", RED)})
    return figure


def draw_predictions(tables: Tables) -> Figure:
    study, ranks = study_of(tables), tables["map_rankings"]
    if (decoys := tables["single_edits"].query("decoy"))["restored"].isna().all():
        return notice(NO_GAP)
    figure, (moves, frames) = panels(1, 2, height=2.4)
    rows = decoys[(decoys["kind"] == "channel") & (decoys["frame"] == study.cue_frame)]
    towards = np.where(rows[study.cue] == study.positive, -1, 1) * rows["move"]
    look = {"s": 7, "alpha": 0.5, "linewidths": 0}
    moves.scatter(towards, rows["restored"], label="one decoy in one scenario", **look)
    moves.set(xlabel="move towards the other cue", ylabel=RESTORED)
    use_common_scale(moves)
    ranks["ranked"] = np.where(ranks["size"] == 1, "single decoys", "pairs")
    chance = ranks.assign(spearman=ranks["spearman_at_random"], ranked="random ranking")
    ranks = pd.concat([ranks, chance], ignore_index=True)
    colours = palette(ranks["ranked"], ["random ranking"])
    bands(ranks, x="frame", y="spearman", hue="ranked", palette=colours, ax=frames)
    frames.set(ylabel="Spearman correlation", ylim=(-1.03, 1.03))
    frames.locator_params(axis="x", integer=True)
    legend(figure)
    return figure


def draw_weak(tables: Tables) -> Figure:
    study, table = study_of(tables), tables["weak_decoys"]
    if table["restored"].isna().all():
        return notice(NO_GAP)
    # A scenario that has run out of decoys keeps its last value.
    curves = table.pivot(index=["arm", "count"], columns=[*study.factors, "rtg"], values="restored")
    curves = curves.groupby("arm").ffill().set_axis(range(curves.shape[1]), axis=1)
    curves = curves.melt(value_name="restored", ignore_index=False).reset_index()
    colours = palette(table["arm"], ["weak, at random"])
    figure, axes = panels(width=4.6, height=2.6)
    bands(curves, x="count", y="restored", hue="arm", hue_order=colours, palette=colours, ax=axes)
    axes.axhline(1, color=GREY, linewidth=0.6, linestyle="--", label="cue flipped")
    axes.set(xlabel="decoys", ylabel=RESTORED)
    use_common_scale(axes)
    axes.locator_params(axis="x", integer=True)
    legend(figure)
    return figure
