"""The figure of what predicts a defeat."""

from matplotlib.figure import Figure

from gridlens.core.charts import mean_marks, strips
from gridlens.core.style import BLUE, GREY, legend, mark, notice, panels
from gridlens.core.tables import Tables

TOO_FEW = "Too few layouts have both single edits that defeat the model and ones that do not."
NAMES = {
    "distance": "distance from floor",
    "likeness": "likeness to own objects",
    "push": "push on the action",
    "whole embedding": "these three",
    "everything": "with how it is seen",
    "no embedding": "only how it is seen",
    "shuffled labels": "shuffled labels",
}
CONTROLS = ("no embedding", "shuffled labels")


def draw_predictors(tables: Tables) -> Figure:
    if not len(scores := tables["defeat_predictors"]):
        return notice(TOO_FEW)
    scores = scores.assign(name=scores["predictor"].map(NAMES))
    colours = {name: GREY if key in CONTROLS else BLUE for key, name in NAMES.items()}
    attacks = scores.groupby("attack", sort=False)
    figure, grid = panels(1, len(attacks), height=2.4, least=2.5, squeeze=False)
    for axes, (attack, rows) in zip(grid.flat, attacks, strict=True):
        look = {"x": "auc", "y": "name", "order": list(colours), "ax": axes, "legend": False}
        strips(rows, hue="name", palette=colours, **look)
        mean_marks(rows, **look)
        axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(title=f"single {attack}s", xlabel="area under ROC", ylabel="", xlim=(-0.04, 1.04))
        axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())
    marks = {
        "a held-out layout": mark("o", BLUE),
        "under a control": mark("o", GREY),
        "mean": mark("|", "black"),
        "chance": mark(colour=GREY, line=":"),
    }
    legend(figure, marks)
    return figure
