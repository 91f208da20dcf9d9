"""Known variables: what minigrid knows at a step, found by playing its episode again."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.world_object import Door
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.models.missions import split_words
from gridlens.trajectories.frames import BACKGROUND, Frames, shows
from gridlens.trajectories.layouts import lookalikes
from gridlens.trajectories.vocabulary import COLOURS, OBJECTS, STATES

HEADINGS = ("east", "south", "west", "north")
THINGS = [name for name in OBJECTS if name not in (*BACKGROUND, "agent")]
REMEMBERED = "remembered"  # starts the name of each variable about what is out of view
MOST_DOORS, MOST_PLACES = 4, 4
# A cell is a fixed place if it holds an object in this share of the layouts.
FIXED = 0.9

Cell = tuple[int, int]
Thing = tuple[str, str]  # its kind and colour


class Replayed(NamedTuple):
    layout: int  # the same for layouts that differ by a rotation, since views turn with the agent
    things: dict[Cell, Thing]  # at the start
    size: Cell
    poses: NDArray[Any]  # by step: x, y and heading
    doors: list[list[str]]  # by step, their states in the order of x and then y


def things_at(cells: NDArray[Any], where: Any = True) -> dict[Cell, Thing]:
    places = np.argwhere(where & shows(cells, THINGS)).tolist()
    return {(x, y): (OBJECTS[cells[x, y, 0]], COLOURS[cells[x, y, 1]]) for x, y in places}


def replayed(env: MiniGridEnv, seed: int, frames: Frames, actions: NDArray[Any]) -> Replayed | None:
    """None if minigrid does not show these frames again."""
    image = env.reset(seed=seed)[0]["image"]
    layout, things = min(lookalikes(env, mirror=False)), things_at(env.grid.encode())
    doors = [door for cell in things if isinstance(door := env.grid.get(*cell), Door)][:MOST_DOORS]
    poses, states = [], []
    for step, frame in enumerate(frames):
        if step:
            image = env.step(int(actions[step - 1]))[0]["image"]
        if image.tobytes() != frame.tobytes():
            return None
        poses.append((*env.agent_pos, env.agent_dir))
        states.append([STATES[door.encode()[2]] for door in doors])
    return Replayed(layout, things, (env.width, env.height), np.array(poses), states)


def views_in_world(frames: Frames, episode: Replayed) -> Frames:
    """By step and cell of the world, what the frame shows there; `unseen` elsewhere."""
    size = frames.shape[1]
    forward = np.array(DIR_TO_VEC)[episode.poses[:, 2]]
    right = forward[:, ::-1] * (-1, 1)
    step, x, y = np.nonzero(frames[..., 0])
    across, ahead = x[:, None] - size // 2, size - 1 - y[:, None]
    at = episode.poses[step, :2] + across * right[step] + ahead * forward[step]
    inside = ((at >= 0) & (at < episode.size)).all(axis=1)
    world = np.zeros((len(frames), *episode.size, 3), np.uint8)
    world[step[inside], *at[inside].T] = frames[step, x, y][inside]
    # The frame shows what is carried at the agent's own cell.
    world[np.arange(len(frames)), *episode.poses[:, :2].T] = OBJECTS.index("empty"), 0, 0
    return world


def cue_places(episodes: Sequence[Replayed]) -> list[Cell]:
    """The cells that nearly always start with an object, but not always the same one."""
    held = Counter(cell for each in episodes for cell in each.things)
    fixed = sorted(cell for cell, count in held.items() if count >= FIXED * len(episodes))
    varied = [at for at in fixed if len({each.things.get(at) for each in episodes} - {None}) > 1]
    return varied[:MOST_PLACES]


def described(name: str, thing: Thing | None) -> dict[str, str]:
    return {name.format("object"): thing[0], name.format("colour"): thing[1]} if thing else {}


def remembered(
    frames: Frames, episode: Replayed, steps: Sequence[int], context: int, places: Sequence[Cell]
) -> list[dict[str, str]]:
    """For each step, objects that an earlier frame of its window shows and its own does not."""
    world = views_in_world(frames, episode)
    times = np.arange(len(frames))[:, None, None]
    last_seen = np.maximum.accumulate(np.where(world[..., 0], times, -context))
    x, y = np.indices(episode.size)

    def nearness(step: int, cell: Cell) -> int:
        agent_x, agent_y, _ = episode.poses[step]
        return -abs(cell[0] - agent_x) - abs(cell[1] - agent_y)

    cues = {f"{{}} at ({at[0]},{at[1]})": at for at in places}
    if not places and len(sightings := np.argwhere(shows(world, THINGS))):
        start = sightings[0, 0]
        seen = things_at(world[start])
        cues = {"first {}": max(seen, key=lambda cell: nearness(start, cell))}
    rows = []
    for step in steps:
        when = last_seen[step]
        hidden = things_at(world[when.clip(0), x, y], (when < step) & (when > step - context))
        order = {cell: (when[cell], nearness(step, cell)) for cell in hidden}
        chosen = cues | ({"last {}": max(order, key=order.__getitem__)} if hidden else {})
        row: dict[str, str] = {}
        for name, cell in chosen.items():
            row |= described(f"{REMEMBERED} {name}", hidden.get(cell))
        rows.append(row)
    return rows


def in_mission(mission: str) -> dict[str, str]:
    """The first two objects that it names, and the colour that stands before each."""
    words, found = split_words(mission), {}
    named = [pair for pair in zip(["", *words], words, strict=False) if pair[1] in THINGS]
    for which, (before, kind) in zip(["mission's", "mission's second"], named, strict=False):
        found[f"{which} object"] = kind
        if before in COLOURS:
            found[f"{which} colour"] = before
    return found


def carried(frame: Frames) -> dict[str, str]:
    kind, colour, _ = frame[len(frame) // 2, -1]
    if OBJECTS[kind] not in THINGS:
        return {"carried object": "nothing"}
    return described("carried {}", (OBJECTS[kind], COLOURS[colour]))


def known_variables(
    frames: Sequence[Frames],
    missions: Sequence[str],
    episodes: Sequence[Replayed | None],
    steps: Sequence[Sequence[int]],
    context: int,
) -> pd.DataFrame:
    """A row for each of each episode's `steps`, and a column of words for each variable.

    A variable is null where it has no value. An episode that could not be played again has only
    those that its frames and mission give.
    """
    places, rows = cue_places([each for each in episodes if each]), []
    for views, mission, episode, chosen in zip(frames, missions, episodes, steps, strict=True):
        told = in_mission(mission)
        known = [carried(views[step]) | told for step in chosen]
        if episode:
            memories = remembered(views, episode, chosen, context, places)
            for row, step, memory in zip(known, chosen, memories, strict=True):
                x, y, heading = episode.poses[step]
                row |= {"x": str(x), "y": str(y), "heading": HEADINGS[heading], **memory}
                row |= {f"door {n}": state for n, state in enumerate(episode.doors[step], 1)}
        rows += known
    table, pose = pd.DataFrame(rows), ["x", "y", "heading"]
    return table[[name for name in pose if name in table] + sorted(set(table) - set(pose))]
