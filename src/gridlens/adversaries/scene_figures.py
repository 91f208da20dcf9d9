"""Figures and animations of a study's task, views, walk and edits."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from gridlens.core.files import atomic
from gridlens.core.style import BLUE, FULL_WIDTH, ORANGE, PURPLE, SKY, panels, save
from gridlens.core.tables import read_table
from gridlens.trajectories.drawing import draw_grid, number_cells, outline
from gridlens.trajectories.vocabulary import OBJECTS, item_name

MAX_VARIANTS = 4
MAX_COLUMNS = 8
MILLISECONDS_A_STEP = 600
SUBSET_COLOURS = (ORANGE, BLUE, PURPLE, SKY)


def frame_of(scene: Any) -> NDArray[Any]:
    side = round((len(scene.frame) / 3) ** 0.5)
    return np.reshape(scene.frame, (side, side, 3))


def draw_world(axes: Axes, scene: Any) -> None:
    pose = (scene.agent_x, scene.agent_y, scene.agent_direction)
    draw_grid(axes, np.reshape(scene.world, (scene.world_width, -1, 3)), pose)


def strip(scenes: Sequence[Any], titles: Sequence[str]) -> tuple[Figure, Any]:
    """A column for each scene: the world above and the agent's view below."""
    side = min(FULL_WIDTH / len(scenes), 1.9)
    figure, grid = panels(
        2, len(scenes), width=side * len(scenes), height=2 * side + 0.1, squeeze=False
    )
    for (above, below), scene, title in zip(grid.T, scenes, titles, strict=True):
        draw_world(above, scene)
        draw_grid(below, frame_of(scene))
        above.set_title(title)
    grid[0, 0].set_ylabel("world")
    grid[1, 0].set_ylabel("agent's view")
    return figure, grid


def animate(scenes: pd.DataFrame, title: Callable[[Any], str], path: Path) -> None:
    """The variants side by side, step by step; one that ends early keeps its last scene."""
    tracks = [list(track.itertuples()) for _, track in scenes.groupby("variant", sort=False)]
    figure, grid = strip([track[0] for track in tracks], [title(track[0]) for track in tracks])
    figure.set_dpi(100)
    canvas, images = FigureCanvasAgg(figure), []
    for step in range(max(map(len, tracks))):
        for (above, below), track in zip(grid.T, tracks, strict=True):
            scene = track[min(step, len(track) - 1)]
            for artist in [*above.patches, *above.collections, *below.patches, *below.collections]:
                artist.remove()
            draw_world(above, scene)
            draw_grid(below, frame_of(scene))
            above.set_title(title(scene))
        canvas.draw()
        figure.set_layout_engine("none")
        images.append(
            Image.fromarray(np.asarray(canvas.buffer_rgba()))
            .convert("RGB")
            .quantize(64, Image.Quantize.FASTOCTREE)
        )
    pauses = [MILLISECONDS_A_STEP] * (len(images) - 1) + [3 * MILLISECONDS_A_STEP]
    with atomic(path) as partial:
        images[0].save(partial, save_all=True, append_images=images[1:], duration=pauses, loop=0)


class Scenes:
    def __init__(self, folder: Path, factors: Sequence[str]) -> None:
        self.figures, self.factors = folder / "figures", factors
        scenes = read_table(folder / "scenes.parquet")
        self.variants = list(scenes["variant"].unique()[:MAX_VARIANTS])
        self.scenes = scenes[scenes["variant"].isin(self.variants)]
        self.members = read_table(folder / "components.parquet")

    def of(self, kind: str, variant: str | None = None) -> pd.DataFrame:
        rows = self.scenes[self.scenes["kind"] == kind]
        return rows if variant is None else rows[rows["variant"] == variant]

    def label(self, scene: Any) -> str:
        values = zip(self.factors, scene.variant.split(", "), strict=True)
        return "\n".join(f"{factor.replace('_', ' ')}: {value}" for factor, value in values)

    def mark_subsets(self, axes: Axes, scene: Any) -> list[str]:
        """Outline the subsets' items that the scene shows, and return their names."""
        frame, names = frame_of(scene), []
        for index, (subset, members) in enumerate(self.members.groupby("subset", sort=False)):
            for item in members.itertuples():
                if OBJECTS[frame[item.x, item.y, 0]] == item.channel:
                    outline(axes, item.x, item.y, SUBSET_COLOURS[index % len(SUBSET_COLOURS)])
                    names.append(f"{subset}: {item_name(item.channel, item.x, item.y)}")
        number_cells(axes, len(frame))
        return names

    def draw_task(self) -> None:
        played = self.of("play")
        starts = list(played[played["step"] == 0].itertuples())
        figure, grid = strip(starts, list(map(self.label, starts)))
        for axes, variant in zip(grid[0], self.variants, strict=True):
            route = self.of("play", variant)
            axes.plot(route["agent_x"], route["agent_y"], color=ORANGE, zorder=2)
        save(figure, self.figures, "fig01_task")
        animate(played, self.label, self.figures / "fig01_task.gif")

    def draw_views(self) -> None:
        views = list(self.of("view", self.variants[0]).itertuples())[:MAX_COLUMNS]
        figure, grid = strip(views, [view.name for view in views])
        for axes, view in zip(grid[1], views, strict=True):
            self.mark_subsets(axes, view)
        save(figure, self.figures, "fig08_views")

        last = list(self.of("view", self.variants[-1]).itertuples())
        examples = [views[0], last[0], *last[1:][-1:]]
        figure, row = panels(1, len(examples), height=3.0)
        for axes, view in zip(row, examples, strict=True):
            draw_grid(axes, frame_of(view))
            axes.set(title=view.name, xlabel="\n".join(self.mark_subsets(axes, view)))
        save(figure, self.figures, "fig03_vocabulary")

    def draw_walk(self) -> None:
        def caption(scene: Any) -> str:
            return f"step {scene.step}: {scene.action or 'decide'}"

        walk = list(self.of("walk", self.variants[0]).itertuples())
        shown = [
            walk[index]
            for index in np.unique(np.linspace(0, len(walk) - 1, MAX_COLUMNS).round().astype(int))
        ]
        save(strip(shown, list(map(caption, shown)))[0], self.figures, "fig15_walk")
        animate(
            self.of("walk"),
            lambda scene: f"{self.label(scene)}\n{caption(scene)}",
            self.figures / "fig15_walk.gif",
        )

    def draw_edits(self) -> None:
        variants = [self.variants[0], self.variants[-1]]
        columns = len(self.of("edit", variants[0]))
        side = max(min(FULL_WIDTH / columns, 1.9), 1.0)
        figure, grid = panels(2, columns, width=side * columns, height=2 * side + 0.1)
        for row, variant in zip(grid, variants, strict=True):
            unedited = list(self.of("walk", variant).itertuples())
            for axes, scene in zip(row, self.of("edit", variant).itertuples(), strict=True):
                frame = frame_of(scene)
                changed = np.argwhere((frame != frame_of(unedited[scene.step])).any(axis=-1))
                draw_grid(axes, frame, added=[(x, y) for x, y in changed])
                number_cells(axes, len(frame))
                axes.set_title(scene.name if row[0] is grid[0, 0] else "")
            row[0].set_ylabel(self.label(unedited[0]))
        save(figure, self.figures, "fig16_edits")


def draw_scenes(folder: Path, factors: Sequence[str]) -> None:
    scenes = Scenes(folder, factors)
    scenes.draw_task()
    scenes.draw_views()
    scenes.draw_walk()
    scenes.draw_edits()
