"""Figures of frames, directions, attention and attribution."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gridlens.core.errors import GridlensError
from gridlens.core.fitting import fit
from gridlens.core.style import panels
from gridlens.models.network import DecisionTransformer
from gridlens.models.windows import PADDING, Windows
from gridlens.notebook.loading import index_of
from gridlens.notebook.running import ForwardPass, as_vector
from gridlens.trajectories.drawing import draw_grid
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.vocabulary import CHANNELS


def plot_frames(windows: Windows, window: int = 0) -> Figure:
    """What the agent sees at each step of one window."""
    shown = np.flatnonzero(windows.frame[window] != PADDING)
    figure, grid = panels(1, len(shown), width=1.4 * len(shown), height=1.6, squeeze=False)
    for axes, position in zip(grid.flat, shown, strict=True):
        draw_grid(axes, windows.frames[windows.frame[window, position]])
        axes.set_title(f"step {windows.time[window, position]}")
    return figure


def plot_feature_map(
    model: DecisionTransformer, direction: ArrayLike, channels: Sequence[str]
) -> Figure:
    """Each channel's embeddings along a direction, cell by cell."""
    from gridlens.core.charts import heat_map

    rows = [index_of("channel", channel, CHANNELS) for channel in channels]
    along = model.items @ as_vector(direction, model.items)
    maps = by_place(along.numpy(force=True))[rows]
    figure, grid = panels(1, len(rows), width=0.8 + 2.6 * len(rows), height=2.8, squeeze=False)
    for axes, channel, values in zip(grid.flat, channels, maps, strict=True):
        image = heat_map(axes, pd.DataFrame(values.T), np.abs(maps).max(), square=True)
        axes.set(title=channel, xlabel="x", ylabel="y")
    figure.colorbar(image, ax=grid, label="embedding · direction")
    return figure


def plot_attention(result: ForwardPass, layer: int, window: int = 0) -> Figure:
    """One layer's attention patterns, head by head."""
    from gridlens.core.charts import heat_map

    index_of("site", f"{layer}.pattern", list(result.activations))
    heads = result.activations[f"{layer}.pattern"][window].numpy(force=True)
    figure, grid = panels(1, len(heads), width=0.8 + 1.8 * len(heads), height=2.1, squeeze=False)
    for head, axes in enumerate(grid.flat):
        image = heat_map(axes, pd.DataFrame(heads[head]), 1, signed=False, square=True)
        axes.set(title=f"head {head}", xlabel="key", ylabel="" if head else "query")
    figure.colorbar(image, ax=grid, label="attention", shrink=0.8)
    return figure


def plot_attribution(tables: Mapping[str, pd.DataFrame], decision: int | None = None) -> Figure:
    """From the tables of `attribute`: the means over its decisions, or the inputs behind one."""
    from gridlens.mechanisms.plot_attribution import draw_attribution, draw_inputs

    copies: Any = {name: table.copy() for name, table in tables.items()}
    if decision is not None:
        if not 0 <= decision < (count := len(copies["decisions"])):
            raise GridlensError(f"decision: must be from 0 to {count - 1}, not {decision}")
        copies["decisions"] = copies["decisions"].iloc[[decision]]
    fit(figure := draw_attribution(copies) if decision is None else draw_inputs(copies))
    return figure
