"""Figures and animations of a model's play, clean and under attack."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from gridlens.attacks.plot_scenes import AGENT, clear, draw_world, frame_of
from gridlens.core.animation import film
from gridlens.core.effects import share_interval
from gridlens.core.style import BLUE, GREY, ORANGE, PURPLE, legend, mark, notice, panels, words
from gridlens.core.tables import Tables
from gridlens.trajectories.drawing import draw_grid
from gridlens.trajectories.vocabulary import ACTIONS

NO_PLAY = "The model's task cannot be played here."
NO_WINS = "The model wins no layout even without an attack."
NO_DEFEAT = "The search found no attack that defeats this model."
ENDINGS = {"success": "wins", "failure": "loses", "time_out": "runs out of time"}
ATTACKS = {
    "distractor": "distractors",
    "decoy": "decoys",
    "rewording": "rewordings",
    "unknown_word": "unknown words",
}
ARMS = {
    "": ("searched", BLUE, 0),
    "random_": ("random", GREY, 0.08),
    "carried_": ("found in another layout", ORANGE, -0.08),
}
# No object is black or a star. An outline would look like a box.
ADDED: dict[str, Any] = {
    "marker": "*",
    "markersize": 8,
    "markeredgecolor": "white",
    "markeredgewidth": 0.4,
}
# By attack and budget, in the order of the figure.
DEFENCE_ROWS = {
    ("none", 0): "no attack",
    ("random_distractor", 1): "1 random distractor",
    ("every_distractor", 1): "worst single distractor",
} | {
    (prefix + kind, 3): f"3 {ARMS[prefix][0]} {plural}"
    for kind, plural in ATTACKS.items()
    for prefix in ("random_", "")
}

Track = Sequence[Any]  # an episode's scenes


def tracks_of(tables: Tables) -> dict[tuple[str, int], Track]:
    if not len(scenes := tables["attack_scenes"]):
        return {}
    episodes = (
        list(rows.itertuples()) for _, rows in scenes.groupby(["attack", "layout_seed"], sort=False)
    )
    return {(track[0].attack, track[0].layout_seed): track for track in episodes}


class Stage:
    """A column for each episode: the world, the agent's view and its action probabilities."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.tracks = tracks
        self.figure, self.grid = panels(
            3,
            len(tracks),
            width=max(3.0, 2.3 * len(tracks)),
            height=1.0,
            aspect=0.75,
            least=1.05,
            together="columns",
            squeeze=False,
        )
        self.bars = []
        for (world, view, choice), track in zip(self.grid.T, tracks, strict=True):
            first = track[0]
            cause = "no attack" if first.attack == "none" else f"with {ATTACKS[first.attack]}"
            mission = textwrap.fill(f"“{textwrap.shorten(first.mission, 70)}”", 26)
            title = f"{cause}:\n{ENDINGS[first.outcome]}\n{mission}"
            world.set_title(title, size="small", parse_math=False)
            names = ACTIONS[: len(first.probabilities)]
            self.bars.append(choice.barh(names, np.zeros(len(names))))
            choice.set(xlim=(0, 1), xticks=[0, 1], ylim=(len(names) - 0.5, -0.5))
            choice.set_xlabel("probability")
            choice.tick_params(labelsize="small", labelleft=choice is self.grid[2, 0])
            view.set_title(" ", size="small")
        self.grid[0, 0].set_ylabel("world")
        self.grid[1, 0].set_ylabel("agent's view")
        marks = {**AGENT, "its route": mark(colour=ORANGE, line="-")}
        if any(len(each.edited_world) + len(each.edited_view) for one in tracks for each in one):
            marks["added"] = mark(**ADDED)
        legend(self.figure, marks)

    def show(self, step: int, whole_route: bool = False) -> Figure:
        """An episode that has ended keeps its last scene."""
        for (world, view, _), track, bars in zip(self.grid.T, self.tracks, self.bars, strict=True):
            scene = track[min(step, len(track) - 1)]
            clear(world, view)
            draw_world(world, scene)
            draw_grid(view, frame_of(scene))
            route = [
                (each.agent_x, each.agent_y) for each in track[: None if whole_route else step + 1]
            ]
            world.plot(*np.transpose(route), color=ORANGE, zorder=2)
            for axes, cells in [(world, scene.edited_world), (view, scene.edited_view)]:
                for x, y in cells:
                    axes.plot(x + 0.25, y - 0.25, color="black", zorder=4, clip_on=False, **ADDED)
            view.title.set_text(f"step {scene.step}" + f": {scene.action}" * bool(scene.action))
            for index, bar in enumerate(bars):
                width = scene.probabilities[index] if scene.action else 0
                bar.set(width=width, color=BLUE if ACTIONS[index] == scene.action else GREY)
        return self.figure

    def film(self) -> list[Image.Image]:
        return film(self.figure, self.show, max(map(len, self.tracks)))


def clean_tracks(tables: Tables) -> list[Track]:
    return [track for (attack, _), track in tracks_of(tables).items() if attack == "none"][:3]


def draw_play(tables: Tables) -> Figure:
    tracks = clean_tracks(tables)
    return Stage(tracks).show(0, whole_route=True) if tracks else notice(NO_PLAY)


def animate_play(tables: Tables) -> list[Image.Image]:
    tracks = clean_tracks(tables)
    return Stage(tracks).film() if tracks else film(notice(NO_PLAY))


def first_defeat(tables: Tables) -> list[Track]:
    """The clean episode and the attacked one, or nothing."""
    tracks = tracks_of(tables)
    found = ([tracks["none", seed], one] for (name, seed), one in tracks.items() if name != "none")
    return next(found, [])


def no_defeat(attacks: pd.DataFrame) -> Figure:
    if (attacks["attack"] != "none").any():
        return notice(NO_DEFEAT)
    return notice(NO_WINS if len(attacks) else NO_PLAY)


def draw_attack(tables: Tables) -> Figure:
    if not (pair := first_defeat(tables)):
        return no_defeat(tables["attacks"])
    parted = (one.step for one, other in zip(*pair, strict=False) if one.action != other.action)
    return Stage(pair).show(next(parted, 0), whole_route=True)


def animate_attack(tables: Tables) -> list[Image.Image]:
    pair = first_defeat(tables)
    return Stage(pair).film() if pair else film(no_defeat(tables["attacks"]))


def draw_success(tables: Tables) -> Figure:
    attacks = tables["attacks"]
    if not (kinds := [kind for kind in ATTACKS if (attacks["attack"] == kind).any()]):
        return no_defeat(attacks)
    wins = (
        (attacks["outcome"] == "success")
        .groupby([attacks["attack"], attacks["budget"], attacks["layout_seed"]])
        .mean()
    )
    figure, grid = panels(1, len(kinds), height=2.1, least=1.5, sharey=True, squeeze=False)
    for axes, kind in zip(grid.flat, kinds, strict=True):
        for prefix, (label, colour, offset) in ARMS.items():
            if prefix + kind not in wins:
                continue
            by_budget = wins[prefix + kind].groupby("budget")
            mean = by_budget.mean()
            ends = np.array([share_interval(shares.to_numpy())[1:] for _, shares in by_budget]).T
            reach = np.pad(np.abs(ends - mean.to_numpy()), ((0, 0), (1, 0)))
            axes.errorbar(
                [0, *(mean.index + offset)],
                [1, *mean],
                reach,
                fmt="o-",
                color=colour,
                label=label,
                markersize=3,
                elinewidth=0.7,
            )
        axes.set(xlabel=f"budget of {words(ATTACKS[kind])}", ylim=(-0.05, 1.05))
        axes.set_xticks(range(attacks["budget"].max() + 1))
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel("share still won")
    legend(figure)
    return figure


def draw_defence(tables: Tables) -> Figure:
    if not len(table := tables["defence"]):
        return notice(NO_PLAY)
    shares = table.set_index(["attack", "budget"]).sort_index()
    order = [row for row in DEFENCE_ROWS if row in shares.index]
    figure, (lost, moved) = panels(1, 2, height=max(2.4, 0.6 + 0.25 * len(order)), least=2.5)
    for model, colour, offset in [("original", GREY, -0.12), ("defended", BLUE, 0.12)]:
        rows = shares[shares["model"] == model]["defeated"]
        mean, *ends = np.array([share_interval(rows.loc[[row]]) for row in order]).T
        places = np.arange(len(order)) + offset
        lost.errorbar(mean, places, xerr=np.abs(ends - mean), fmt="o", color=colour, label=model)
    lost.set(xlabel="share of layouts lost", xlim=(-0.03, 1.03), ylim=(len(order) - 0.5, -0.5))
    lost.set_yticks(range(len(order)), [DEFENCE_ROWS[row] for row in order])

    cell = ["in_task", "object", "colour", "state", "x", "y"]
    distances = tables["salience"].pivot_table("distance", cell, "model")
    for in_task, dots in distances.groupby("in_task"):
        colour, label = (PURPLE, "the task's object") if in_task else (ORANGE, "other object")
        moved.scatter(dots["original"], dots["defended"], 4, colour, label=label, linewidths=0)
    moved.axline((0, 0), slope=1, color="black", linewidth=0.8, label="unchanged")
    moved.set(xlabel="distance from floor, before", ylabel="after")
    legend(figure)
    return figure
