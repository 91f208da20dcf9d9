"""Figures of circuits, steering, returns and training dynamics."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from gridlens.core.style import DIVERGING, GREY, SEQUENTIAL, panels, save, write_values
from gridlens.core.tables import read_table
from gridlens.studies.settings import Study

MOST_LABELS = 30


def labelled_map(axes: Axes, values: pd.DataFrame, signed: bool = False) -> AxesImage:
    colours, low = (DIVERGING, -1) if signed else (SEQUENTIAL, 0)
    image = axes.imshow(values.to_numpy(float), cmap=colours, vmin=low, vmax=1, aspect="auto")
    every = -(-values.shape[1] // MOST_LABELS)
    axes.set_xticks(range(values.shape[1])[::-every], values.columns[::-every])
    axes.set_yticks(range(len(values)), values.index)
    axes.tick_params(length=0)
    return image


def wide(rows: pd.DataFrame, index: str, columns: str, values: str) -> pd.DataFrame:
    means = rows.groupby([index, columns])[values].mean().unstack()
    return means.reindex(index=rows[index].unique(), columns=rows[columns].unique())


def head_names(rows: pd.DataFrame) -> pd.Series:
    return "layer " + rows["layer"].astype(str) + ", head " + rows["head"].astype(str)


def draw_circuits(folder: Path, study: Study) -> None:
    patching = read_table(folder / "patching.parquet").query("token_name != 'padding'")
    parts = patching["site"].map({"residual": "stream", "mlp": "MLP"})
    names = "layer " + patching["layer"].astype(str) + ", " + parts
    factors = patching.assign(row=names.fillna(head_names(patching))).groupby("factor", sort=False)
    maps = {name: wide(rows, "row", "token_name", "restored") for name, rows in factors}
    height = sum(0.45 + 0.125 * len(values) for values in maps.values())
    figure, grid = panels(len(maps), 1, height=height, squeeze=False)
    for axes, (name, values) in zip(grid.flat, maps.items(), strict=True):
        image = labelled_map(axes, values, signed=True)
        axes.set_title("return" if name == "rtg" else name)
    figure.colorbar(image, ax=grid, label="restored", shrink=0.5)
    save(figure, folder / "figures", "patching")

    weights = read_table(folder / "attention.parquet")
    weights = weights[weights["query"] == weights["query"].max()]
    summed = weights.assign(row=head_names(weights)).groupby(["row", "token_name"], sort=False)
    values = wide(summed["weight"].sum().reset_index(), "row", "token_name", "weight")
    figure, axes = panels(height=0.7 + 0.2 * len(values))
    figure.colorbar(labelled_map(axes, values), label="attention")
    save(figure, folder / "figures", "attention")

    terms = read_table(folder / "interactions.parquet")
    values = wide(terms[terms["token"] == terms["token"].max()], "term", "after", "variance")
    figure, axes = panels(height=0.9 + 0.22 * len(values))
    shares = (values / values.sum()).rename(index=lambda term: term.replace("rtg", "return"))
    image = labelled_map(axes, shares)
    write_values(image, least=0.005)
    figure.colorbar(image, label="share of variance")
    axes.set_xlabel("the last token's stream, after")
    save(figure, folder / "figures", "interactions")


def draw_steering(folder: Path, study: Study) -> None:
    table = read_table(folder / "steering.parquet")
    tokens, layers = list(table["token"].unique()), table["layer"].nunique()
    figure, grid = panels(
        len(tokens), layers, height=0.5 + 1.8 * len(tokens), sharex=True, sharey=True, squeeze=False
    )
    for (token, layer), rows in table.groupby(["token", "layer"]):
        axes = grid[tokens.index(token), layer]
        for name, curve in wide(rows, "coefficient", "vector", "restored").items():
            style = {"color": GREY} if name == "random direction" else {}
            axes.plot(curve, "o-", markersize=2.5, label=name, **style)
        axes.set_title(f"{token} token, before layer {layer}")
    figure.supxlabel("coefficient")
    figure.supylabel("restored")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    save(figure, folder / "figures", "steering")


def draw_returns(folder: Path, study: Study) -> None:
    ranges, factors = read_table(folder / "return_ranges.parquet"), list(study.factors)
    figure, axes = panels(height=3)
    for values, rows in read_table(folder / "return_sweep.parquet").groupby(factors, sort=False):
        label = ", ".join(map(" ".join, zip(factors, values, strict=True)))
        axes.plot(rows["rtg"], rows["untrained"], color=GREY, linewidth=0.6)
        (line,) = axes.plot(rows["rtg"], rows["logit_diff"], linewidth=1, label=label)
        for flat in ranges[(ranges[factors] == values).all(axis=1)].itertuples():
            part = rows[rows["rtg"].between(flat.low, flat.high)]
            axes.plot(part["rtg"], part["logit_diff"], color=line.get_color(), linewidth=3.2)
    axes.set(xlabel="return", ylabel="logit of {} − {}".format(*study.compare))
    figure.legend(loc="outside right center")
    save(figure, folder / "figures", "return_sweep")


def draw_dynamics(folder: Path, study: Study) -> None:
    summary = read_table(folder / "dynamics.parquet")
    spread = read_table(folder / "feature_spread.parquet")
    figure, ((cosines, effect), (cells, order)) = panels(2, 2, height=4.6)
    for name, curve in wide(summary, "step", "feature", "cosine").items():
        cosines.plot(curve, "o-", markersize=2.5, label=name)
    cosines.set(xlabel="step", ylabel="cosine with the final direction", ylim=(0, 1.03))
    cosines.legend()
    effect.plot(summary.groupby("step")["cue_effect"].first(), "o-", markersize=2.5)
    effect.set(xlabel="step", ylabel="the cue's effect, in logits")
    for (x, y), rows in spread.groupby(["x", "y"]):
        carries = rows["carries"].iloc[0]
        style = {"zorder": 3} if carries else {"color": "#cccccc", "linewidth": 0.5}
        (line,) = cells.plot(rows["step"], rows["contrast"], **style)
        if carries:
            point = rows[["frequency", "half_formed_at"]].iloc[0].to_numpy()
            order.scatter(*point, color=line.get_color(), s=16)
            order.annotate(f"({x},{y})", point, (3, 2), textcoords="offset points", size=6.5)
    cells.set(xlabel="step", ylabel="{} − {} at each cell".format(*study.objects))
    order.set(xlabel="share of steps with an object there", ylabel="step when half formed")
    order.margins(0.12)
    save(figure, folder / "figures", "dynamics")
