"""Figures of training and of sweeps."""

from matplotlib.figure import Figure

from gridlens.core.style import BLUE, ORANGE, legend, mark, panels
from gridlens.core.tables import Tables

COMMON_LOSS = 2.5  # a little over that of an untrained model, so that models share a scale
SWEEP_MEASURES = {
    "held_out_loss": "held-out loss",
    "success": "success in play",
    "restored": "restored by the decoys",
}


def draw_training(tables: Tables) -> Figure:
    curves = tables["curves"]
    figure, (loss, accuracy) = panels(1, 2, height=2.4)
    loss.plot(curves["step"], curves["training_loss"], color=BLUE, label="training")
    loss.plot(curves["step"], curves["held_out_loss"], color=ORANGE, label="held out")
    top = max(COMMON_LOSS, 1.05 * curves[["training_loss", "held_out_loss"]].max().max())
    loss.set(xlabel="step", ylabel="loss (nats)", ylim=(0, top))
    accuracy.plot(curves["step"], curves["held_out_accuracy"], color=ORANGE)
    accuracy.set(xlabel="step", ylabel="accuracy", ylim=(0, 1.02))
    legend(figure)
    return figure


def draw_sweep(tables: Tables) -> Figure:
    summary = tables["summary"]
    rows, labels = summary["settings"].factorize()
    measures = [name for name in SWEEP_MEASURES if summary[name].notna().any()]
    height = min(0.6 + 0.2 * len(labels), 100)
    figure, grid = panels(1, len(measures), height=height, sharey=True, squeeze=False)
    for axes, measure in zip(grid[0], measures, strict=True):
        axes.scatter(summary[measure], rows, s=16, alpha=0.7, linewidths=0)
        axes.set(xlabel=SWEEP_MEASURES[measure])
        if measure != "held_out_loss":
            axes.update_datalim([(0, 0), (1, 0)])
        axes.grid(axis="y")
    labels = labels.str.replace("_", " ")
    grid[0, 0].set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5))
    legend(figure, {"one seed": mark("o", BLUE, alpha=0.7)})
    return figure
