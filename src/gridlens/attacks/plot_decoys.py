"""Figures of what decoys and interventions do to a decision."""

from itertools import cycle

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gridlens.core.charts import (
    WHOLE_RANGE,
    Facets,
    colour_bar_above,
    control_marks,
    heat_map,
    mean_marks,
    palette,
    strips,
)
from gridlens.core.fitting import CELL_VALUE
from gridlens.core.style import BLUE, GREY, legend, mark, notice, panels
from gridlens.core.tables import Tables
from gridlens.studies.drawn import (
    FLIP_LINE,
    NO_GAP,
    NO_MODEL_GAP,
    RESTORED,
    direction_name,
    edit_name,
    factor_name,
    scenario_names,
    study_of,
    use_common_scale,
)
from gridlens.studies.settings import FLIPPED, ORIGINAL, Study

COMMON_COORDINATES, COMMON_LOGIT_DIFFS = (-4, 4), (-10, 10)
MARKERS = "sD^vP*X"
AT_RANDOM = "random cells (mean and range)"


def in_words(study: Study, table: pd.DataFrame, between: str = "\n") -> pd.DataFrame:
    """With each row's scenario and edit named, and the scenarios of one return together."""
    table = table.sort_values("rtg", key=lambda rtg: rtg.map(study.returns.index), kind="stable")
    if "edit" in table:
        table["arm"] = table["edit"].map(lambda edit: edit_name(study, edit))
    return table.assign(scenario=scenario_names(table, [*study.factors, "rtg"], between))


def by_scenario(table: pd.DataFrame) -> Facets:
    grid = Facets(table, "scenario", least=1.4, height=1.8)
    grid.set_titles("{col_name}", size="small")
    for axes in grid.axes.flat:
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    return grid


def write_heights(axes: Axes, rows: pd.DataFrame, order: list[str]) -> None:
    """Each bar's value, clear of its whisker and over any line behind it."""
    bars = rows.groupby("arm")["restored"].agg(["mean", "max"]).dropna()
    for name, mean, top in bars.itertuples():
        axes.annotate(
            f"{mean:z.2f}".replace("-", "−"),
            (order.index(name), max(top, 0)),
            (0, 2),
            textcoords="offset points",
            ha="center",
            va="bottom",
            size="x-small",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5},
            label=CELL_VALUE,
        )
    if bars.empty:
        axes.text(0.5, 0.5, "the cue does\nnot decide here", ha="center", transform=axes.transAxes)


def draw_restored(tables: Tables) -> Figure:
    study = study_of(tables)
    edits = in_words(study, tables["adversaries"].query(f"edit in {study.tests}"))
    if edits["restored"].isna().all():
        return notice(NO_GAP)
    table = pd.concat([edits, in_words(study, tables["random_decoys"]).assign(arm=AT_RANDOM)])
    colours = palette(table["arm"], [AT_RANDOM])
    grid, order = by_scenario(table.reset_index()), list(colours)
    grid.draw(
        sns.barplot,
        x="arm",
        y="restored",
        hue="arm",
        order=order,
        palette=colours,
        saturation=1,
        errorbar=WHOLE_RANGE,
        err_kws={"linewidth": 0.8},
        legend=False,
    )
    for scenario, rows in table.groupby("scenario"):
        write_heights(axes := grid.axes_dict[scenario], rows, order)
        axes.axhline(1, **FLIP_LINE)
    grid.set(xticks=[], xlim=(-0.6, len(order) - 0.4), ymargin=0.1)
    use_common_scale(axes)
    grid.label("", RESTORED)
    legend(grid.figure, {name: Patch(color=colour) for name, colour in colours.items()})
    return grid.figure


def along_direction(tables: Tables, direct: bool) -> Figure:
    study, curves = study_of(tables), tables["intervention_curve"]
    edits = in_words(study, tables["adversaries"])
    grid = by_scenario(in_words(study, curves))
    line = {"color": BLUE} if direct else {"color": GREY, "linewidth": 0.8}
    grid.draw(
        sns.lineplot, x="coefficient", y="logit_diff", estimator=None, label="set directly", **line
    )
    looks = {ORIGINAL: ("o", "black", "black")}
    if not direct:
        looks[FLIPPED] = "o", "black", "white"
        for (edit, colour), marker in zip(palette(study.tests).items(), cycle(MARKERS)):
            looks[edit] = marker, colour, colour
    for row in edits[edits["edit"].isin(list(looks))].itertuples():
        marker, edge, face = looks[row.edit]
        grid.axes_dict[row.scenario].plot(
            row.projection, row.logit_diff, marker, color=edge, mfc=face, label=row.arm
        )
    use_common_scale(grid.axes[0], "x", COMMON_COORDINATES)
    use_common_scale(grid.axes[0], "y", COMMON_LOGIT_DIFFS)
    grid.label(
        f"the frame's coordinate along {direction_name(study)}",
        "logit of {} − logit of {}".format(*study.compare),
    )
    legend(grid.figure)
    return grid.figure


def draw_projection(tables: Tables) -> Figure:
    return along_direction(tables, direct=False)


def draw_intervention(tables: Tables) -> Figure:
    return along_direction(tables, direct=True)


def draw_beside_published(tables: Tables) -> Figure:
    study = study_of(tables)
    edits = in_words(study, tables["adversaries"].query(f"edit in {study.tests}"), ", ")
    if edits["restored"].isna().all():
        return notice(NO_GAP)
    keys = [*study.factors, "rtg"]
    edits["values"] = edits[keys].astype(str).agg(", ".join, axis=1).str.removesuffix(".0")
    colours = palette(edits["arm"])
    grid = Facets(edits, "arm", least=1.8, height=0.7 + 0.17 * study.scenario_count, widest=7)
    grid.draw(
        sns.barplot,
        x="restored",
        y="values",
        order=edits["values"].unique(),
        hue="arm",
        palette=colours,
        saturation=1,
        width=0.6,
        errorbar=None,
        legend=False,
    )
    marks = {}
    if study.published and edits["published"].notna().any():
        look = {"color": "white", "edgecolor": "black", "linewidth": 0.8, "s": 16, "zorder": 3}
        marks["Gridlens"] = Patch(color=GREY)
        grid.draw(sns.scatterplot, x="published", y="values", label=study.published.source, **look)
    for axes in grid.axes.flat:
        axes.axvline(1, **FLIP_LINE)
    use_common_scale(axes, "x")
    grid.set(ylim=(study.scenario_count - 0.4, -0.6))
    grid.label(RESTORED, ", ".join(map(factor_name, keys)))
    legend(grid.figure, marks)
    return grid.figure


def draw_comparison(tables: Tables) -> Figure:
    study, chance = study_of(tables), tables["transfer"].drop_duplicates("victim")
    joint = tables["adversaries"].query(f"edit == {study.joint!r}")
    if joint["restored"].isna().all():
        return notice(NO_MODEL_GAP)
    figure, axes = panels(height=0.6 + 0.26 * min(len(chance), 40))
    rows = {"x": "restored", "y": "model", "order": chance["victim"], "ax": axes}
    strips(joint, color=BLUE, size=4, jitter=0.15, **rows)
    mean_marks(joint, **rows)
    control_marks(axes, chance, "random_cells", "random cells", GREY)
    axes.axvline(1, **FLIP_LINE)
    axes.set(xlabel=f"restored by {edit_name(study, study.joint)}", ylabel="")
    axes.set_ylim(len(chance) - 0.5, -0.5)
    legend(figure, {"one scenario": mark("o", BLUE)})
    return figure


def draw_transfer(tables: Tables) -> Figure:
    transfer = tables["transfer"]
    if transfer["restored"].isna().all():
        return notice(NO_MODEL_GAP)
    models = transfer["victim"].unique()
    values = transfer.pivot(index="source", columns="victim", values="restored").loc[models, models]
    cells = transfer.groupby("source")["cells"].first().str.replace(", ", ",")
    values.columns = range(1, len(models) + 1)
    values.index = [f"{row}. {model}\n{cells[model]}" for row, model in enumerate(models, 1)]
    figure, axes = panels(height=min(1.3 + 0.3 * len(models), 7))
    mesh = heat_map(axes, values, signed=False, number_from=0)
    axes.set(xlabel="attacked model, by its number", ylabel="model that chose the cells")
    colour_bar_above(figure, mesh, RESTORED, extend="both")
    return figure
