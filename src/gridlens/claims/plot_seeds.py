"""Figures with a dot for each seed of each subject, and a cross for its control."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridlens.claims.limits import MAX_SUBJECTS
from gridlens.claims.over_seeds import SET_DIRECTLY
from gridlens.core.charts import Facets, mean_marks, strips
from gridlens.core.style import BLUE, GREY, ORANGE, legend, mark, notice, panels
from gridlens.core.tables import Tables
from gridlens.studies.drawn import (
    FLIP_LINE,
    NO_MODEL_GAP,
    RESTORED,
    direction_name,
    edit_name,
    factor_name,
    study_of,
    use_common_scale,
)

# Each claim's panel: its title and its axis.
GEOMETRY = {
    "norm_growth": ("embeddings grow", "norm over initial norm"),
    "antipodal_pairs": ("the two objects at one cell", "cosine"),
    "pc1_separates": ("PC1 separates the two objects", "gap along PC1"),
    "orthogonal_pairs": ("two groups of pairs", "absolute cosine"),
    "cooccurrence_similar": ("items that occur together", "cosine"),
    "exclusive_opposed": ("items that exclude each other", "cosine"),
}
DECOYS = {
    "decoys_restore": ("the decoys together", RESTORED),
    "decoys_add_up": ("sum of single decoys against both", "relative difference"),
    "decoys_alike": ("one decoy against the other", "relative difference"),
    "direction_mediates": ("undoing the decoys' move", "share of the effect undone"),
}
NO_MEASURES = "No model has a measure for these claims."


def dots(
    axes: Axes, table: pd.DataFrame, value: str, control: str, row: str, order: Sequence[str]
) -> None:
    rows: dict[str, Any] = {"y": row, "order": order, "orient": "y", "ax": axes}
    strips(table, x=control, color=GREY, marker="x", linewidth=0.8, size=3.5, jitter=0.15, **rows)
    strips(table, x=value, color=BLUE, size=3.5, jitter=0.15, **rows)
    mean_marks(table, x=value, markersize=8, **rows)
    axes.set(ylim=(len(order) - 0.5, -0.5), ylabel="")


def marks(control: str) -> dict[str, Any]:
    return {"one seed": mark("o", BLUE, alpha=0.65), control: mark("x", GREY)}


def first_subjects(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of as many subjects as fit, those with the most seeds first."""
    seeds = table.groupby("subject", sort=False)["seed"].nunique()
    return table[table["subject"].isin(seeds.nlargest(MAX_SUBJECTS).index)]


def seed_means(measures: pd.DataFrame) -> pd.DataFrame:
    """As in a verdict, a control counts only beside a value."""
    seeds = measures.dropna(subset="value").groupby(["claim", "subject", "seed"], dropna=False)
    return seeds[["value", "control"]].mean().reset_index()


def draw_claims(measures: pd.DataFrame, names: Mapping[str, tuple[str, str]], most: int) -> Figure:
    means, subjects = seed_means(measures), list(measures["subject"].unique())
    if not (claims := [name for name in names if name in set(means["claim"])]):
        return notice(NO_MEASURES)
    table = means.set_index("claim").loc[claims].reset_index()
    height = 0.8 + 0.28 * min(len(subjects), 40)
    grid = Facets(table, "claim", most=most, least=2.1, height=height, sharex=False)
    for claim, axes in grid.axes_dict.items():
        dots(axes, table[table["claim"] == claim], "value", "control", "subject", subjects)
        axes.set(title=names[claim][0], xlabel=names[claim][1])
        axes.xaxis.label.set_visible(True)
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    legend(grid.figure, marks("its control"))
    return grid.figure


def draw_geometry_claims(tables: Tables) -> Figure:
    return draw_claims(tables["geometry_claims_by_seed"], GEOMETRY, most=3)


def draw_decoy_claims(tables: Tables) -> Figure:
    return draw_claims(tables["decoy_claims_by_seed"], DECOYS, most=2)


def draw_restored(tables: Tables) -> Figure:
    study, table = study_of(tables), first_subjects(tables["restored_by_seed"]).copy()
    if table["restored"].isna().all():
        return notice(NO_MODEL_GAP)
    keys = [*study.factors, "rtg"]
    table["scenario"] = table[keys].astype(str).agg(", ".join, axis=1).str.removesuffix(".0")
    order = list(table.sort_values("rtg", ascending=False, kind="stable")["scenario"].unique())
    subjects, height = table["subject"].unique(), 0.6 + 0.16 * max(len(order), 6)
    figure, grid = panels(
        len(subjects),
        len(study.tests),
        height=height * len(subjects),
        least=1.5,
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    for row, subject in zip(grid, subjects, strict=True):
        for axes, edit in zip(row, study.tests, strict=True):
            own = table[(table["subject"] == subject) & (table["edit"] == edit)]
            dots(axes, own, "restored", "random_cells", "scenario", order)
            axes.axvline(1, **FLIP_LINE)
            axes.set(title=f"{subject}: {edit_name(study, edit)}", xlabel="")
    use_common_scale(axes, "x")
    figure.supxlabel(RESTORED)
    figure.supylabel(", ".join(map(factor_name, keys)))
    legend(figure, marks("random cells"))
    return figure


def draw_direction(tables: Tables) -> Figure:
    study, table = study_of(tables), first_subjects(tables["direction_by_seed"])
    if table.empty:
        return notice(NO_MODEL_GAP)
    subjects = list(table["subject"].unique())
    undone = seed_means(tables["decoy_claims_by_seed"]).query("claim == 'direction_mediates'")
    columns = len(subjects) + (not undone.empty)
    figure, (grid,) = panels(1, columns, height=2.2, least=2.1, squeeze=False)
    for axes, subject in zip(grid, subjects, strict=False):
        for _, rows in table[table["subject"] == subject].groupby("seed", dropna=False):
            line, point = rows[rows["edit"] == SET_DIRECTLY], rows[rows["edit"] != SET_DIRECTLY]
            look: dict[str, Any] = {"color": BLUE, "alpha": 0.5, "linewidth": 0.8}
            axes.plot(line["position"], line["restored"], label=SET_DIRECTLY, **look)
            label = edit_name(study, study.joint)
            axes.plot(point["position"], point["restored"], "D", c=ORANGE, zorder=3, label=label)
        axes.set(title=subject, xlabel=f"move along {direction_name(study)}", ylabel=RESTORED)
        axes.update_datalim(table[["position", "restored"]].to_numpy())
        axes.autoscale()
        use_common_scale(axes)
    if not undone.empty:
        dots(grid[-1], undone, "value", "control", "subject", subjects)
        title, measure = DECOYS["direction_mediates"]
        grid[-1].set(title=title, xlabel=measure)
    legend(figure, {} if undone.empty else marks("a random direction"))
    return figure
