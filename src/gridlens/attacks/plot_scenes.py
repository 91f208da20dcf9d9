"""Figures and animations of a study's task, views, walk and edits."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from gridlens.core.animation import film
from gridlens.core.style import BLUE, ORANGE, PURPLE, RED, SKY, legend, mark, panels, words
from gridlens.core.tables import Tables
from gridlens.studies.channels import has_channel
from gridlens.studies.drawn import edit_name, study_of
from gridlens.trajectories.drawing import draw_grid, number_cells, outline
from gridlens.trajectories.vocabulary import item_name

MAX_VARIANTS = 4
MAX_COLUMNS = 8
SUBSET_COLOURS = (ORANGE, BLUE, PURPLE, SKY)
WIDEST_SCENE = 1.9  # inches
AGENT = {"agent": mark("^")}


def frame_of(scene: Any) -> NDArray[Any]:
    side = round((len(scene.frame) / 3) ** 0.5)
    return np.reshape(scene.frame, (side, side, 3))


def draw_world(axes: Axes, scene: Any) -> None:
    pose = (scene.agent_x, scene.agent_y, scene.agent_direction)
    draw_grid(axes, np.reshape(scene.world, (scene.world_width, -1, 3)), pose)


def two_rows(columns: int, least: float) -> tuple[Figure, Any]:
    return panels(
        2,
        columns,
        width=WIDEST_SCENE * columns,
        height=0.15,
        aspect=1,
        least=least,
        together="columns",
        squeeze=False,
    )


def strip(scenes: Sequence[Any], titles: Sequence[str], least: float) -> tuple[Figure, Any]:
    """A column for each scene: the world above and the agent's view below."""
    figure, grid = two_rows(len(scenes), least)
    for (above, below), scene, title in zip(grid.T, scenes, titles, strict=True):
        draw_world(above, scene)
        draw_grid(below, frame_of(scene))
        above.set_title(title)
        if above.get_subplotspec().is_first_col():
            above.set_ylabel("world")
            below.set_ylabel("agent's view")
    return figure, grid


def clear(*scenes: Axes) -> None:
    for axes in scenes:
        for artist in [*axes.patches, *axes.collections, *axes.lines]:
            artist.remove()


def animate(scenes: pd.DataFrame, title: Callable[[Any], str]) -> list[Image.Image]:
    """The variants side by side, step by step; one that ends early keeps its last scene."""
    tracks = [list(track.itertuples()) for _, track in scenes.groupby("variant", sort=False)]
    starts = [track[0] for track in tracks]
    figure, grid = strip(starts, list(map(title, starts)), least=1.4)

    def show(step: int) -> None:
        for (above, below), track in zip(grid.T, tracks, strict=True):
            scene = track[min(step, len(track) - 1)]
            clear(above, below)
            draw_world(above, scene)
            draw_grid(below, frame_of(scene))
            above.set_title(title(scene))

    return film(figure, show, max(map(len, tracks)))


class Scenes:
    def __init__(self, tables: Tables) -> None:
        self.tables, self.factors = tables, list(tables.settings["study"]["factors"])
        scenes = tables["scenes"]
        variants = scenes["variant"].unique()
        self.variants = list(variants[:: max(1, len(variants) // MAX_VARIANTS)])
        self.scenes = scenes[scenes["variant"].isin(self.variants)]

    def of(self, kind: str, variant: str | None = None) -> pd.DataFrame:
        rows = self.scenes[self.scenes["kind"] == kind]
        return rows if variant is None else rows[rows["variant"] == variant]

    def label(self, scene: Any) -> str:
        values = zip(self.factors, scene.variant.split(", "), strict=True)
        return "\n".join(f"{words(factor)}: {value}" for factor, value in values)

    def mark_subsets(self, axes: Axes, scene: Any) -> list[str]:
        """Outline the subsets' items that the scene shows, and return their names."""
        frame, names = frame_of(scene), []
        for index, (subset, members) in enumerate(
            self.tables["components"].groupby("subset", sort=False)
        ):
            for item in members.itertuples():
                if has_channel(frame, item.channel)[item.x, item.y]:
                    colour = SUBSET_COLOURS[index % len(SUBSET_COLOURS)]
                    outline(axes, item.x, item.y, colour, f"{words(subset)} subset")
                    names.append(f"{words(subset)}: {item_name(item.channel, item.x, item.y)}")
        number_cells(axes, len(frame))
        return names


def draw_task(tables: Tables) -> Figure:
    scenes = Scenes(tables)
    played = scenes.of("play")
    starts = list(played[played["step"] == 0].itertuples())
    figure, grid = strip(starts, list(map(scenes.label, starts)), least=1.4)
    for axes, variant in zip(grid[0], scenes.variants, strict=True):
        route = scenes.of("play", variant)
        axes.plot(route["agent_x"], route["agent_y"], color=ORANGE, zorder=2, label="its route")
    legend(figure, AGENT)
    return figure


def animate_task(tables: Tables) -> list[Image.Image]:
    scenes = Scenes(tables)
    return animate(scenes.of("play"), scenes.label)


def draw_views(tables: Tables) -> Figure:
    scenes = Scenes(tables)
    views = list(scenes.of("view", scenes.variants[0]).itertuples())[:MAX_COLUMNS]
    figure, grid = strip(views, [words(view.name) for view in views], least=1.05)
    for axes, view in zip(grid[1], views, strict=True):
        scenes.mark_subsets(axes, view)
    legend(figure, AGENT)
    return figure


def draw_vocabulary(tables: Tables) -> Figure:
    scenes = Scenes(tables)
    first = next(scenes.of("view", scenes.variants[0]).itertuples())
    last = list(scenes.of("view", scenes.variants[-1]).itertuples())
    examples = [first, last[0], *last[1:][-1:]]
    figure, row = panels(1, len(examples), height=0.7, aspect=1, least=1.5)
    for axes, view in zip(row, examples, strict=True):
        draw_grid(axes, frame_of(view))
        axes.set(title=words(view.name), xlabel="\n".join(scenes.mark_subsets(axes, view)))
    legend(figure, AGENT)
    return figure


def caption(scene: Any) -> str:
    return f"step {scene.step}: {scene.action or 'decide'}"


def draw_walk(tables: Tables) -> Figure:
    scenes = Scenes(tables)
    walk = list(scenes.of("walk", scenes.variants[0]).itertuples())
    shown = [
        walk[index]
        for index in np.unique(np.linspace(0, len(walk) - 1, MAX_COLUMNS).round().astype(int))
    ]
    figure, _ = strip(shown, list(map(caption, shown)), least=0.8)
    legend(figure, AGENT)
    return figure


def animate_walk(tables: Tables) -> list[Image.Image]:
    scenes = Scenes(tables)
    return animate(
        scenes.of("walk"),
        lambda scene: f"{scenes.label(scene)}\n{caption(scene)}",
    )


def draw_edits(tables: Tables) -> Figure:
    scenes = Scenes(tables)
    variants = [scenes.variants[0], scenes.variants[-1]]
    columns = len(scenes.of("edit", variants[0]))
    study, (figure, grid) = study_of(tables), two_rows(columns, least=1.05)
    for row, variant in zip(grid, variants, strict=True):
        unedited = list(scenes.of("walk", variant).itertuples())
        for axes, scene in zip(row, scenes.of("edit", variant).itertuples(), strict=True):
            frame = frame_of(scene)
            changed = np.argwhere((frame != frame_of(unedited[scene.step])).any(axis=-1))
            draw_grid(
                axes, frame, added=[(x, y) for x, y in changed], keep_colours=bool(study.carrier)
            )
            number_cells(axes, len(frame))
            axes.set_title(edit_name(study, scene.name) * (axes in grid[0]))
            if axes.get_subplotspec().is_first_col():
                axes.set_ylabel(scenes.label(unedited[0]), size="small")
    legend(figure, {**AGENT, "edited cell": mark("s", RED)})
    return figure
