"""What each world shows, which follows from its settings and its map."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gridlens.core.catalogue import Exhibit, Figure
from gridlens.core.errors import GridlensError
from gridlens.worlds.limits import MAX_CELLS_FOR_ROOMS, check_embedding_size, check_rooms_size
from gridlens.worlds.maps import read_layout, read_map
from gridlens.worlds.settings import WorldSettings

FIGURES = {
    "view": [
        Figure(
            "map",
            "The world",
            "Dark cells are walls and blue ones water. S is the start and G the goal; a dashed "
            "line joins a teleporter's two pads. Arrows show a pull, and tints the map's rooms, "
            "with doors white.",
            "map",
        ),
        Figure(
            "view",
            "The embedding in 3D",
            "Each dot is a cell, placed by Isomap; lines join cells that touch on the map. Warm "
            "cells are few moves from the starred one, which is the first pad, the centre of a "
            "pull, or else the start or the centre. Where the map has rooms, a further panel "
            "colours them, with doors black.",
            "view",
        ),
    ],
    "controls": [
        Figure(
            "controls",
            "With and without the cause",
            "Left, the world; right, the same cells with the same colours, embedded without the "
            "teleporters, the pull or the inner walls. A shape that shows on both sides is not "
            "due to that cause. Where the map has rooms, the last row gives the angles between "
            "them over all seeds, with lines at the post's 90° and 45°.",
            "controls",
        )
    ],
    "rooms": [
        Figure(
            "rooms",
            "Rooms and doors from the embedding",
            "Left, rooms found by clustering the embedding, with found doors black. Right, the "
            "control: Ward's clustering of the cells' coordinates. Colours repeat where rooms "
            "are many.",
            "rooms",
        )
    ],
    "routes": [
        Figure(
            "route",
            "A route",
            "From S, each step goes to the neighbour whose expected visits are most like those "
            "of G, as solved from the true moves. The control steps to the neighbour nearest G in "
            "a straight line; a cross marks where a route is stuck. A world with teleporters is "
            "also shown without them.",
            "route",
        ),
        Figure(
            "routes",
            "How far routes reach",
            "Routes between random cells: the share that arrive, and the length of those over "
            "the shortest, by how far apart the ends are. Expected visits are solved from the "
            "world's true moves, with no walks and no labels; only the sampled embedding, that of "
            "cells.parquet, is learnt.",
            "routes",
        ),
    ],
    "options": [
        Figure(
            "options",
            "Learning with options",
            "Each dot is one task: the steps that Q-learning takes to find a route within 1.5 "
            "times the shortest. Bars are medians; crosses ran out of steps. The dashed "
            "line is what the walks cost; both learners with options owe that too.",
            "options",
        )
    ],
}
TABLES = {
    "view": ["map", "cells", "view"],
    "controls": ["controls"],
    "rooms": ["rooms", "angles"],
    "routes": ["route", "routes"],
    "options": ["options"],
}


class Survey(NamedTuple):
    """What the workflow must know of a map before any job runs. The defaults suit MiniGrid."""

    cells: int = 1000
    has_inner_walls: bool = True
    has_pads: bool = False


def survey_map(file: Path) -> Survey:
    with suppress(GridlensError):  # `check_world` reports it, if there is work to do
        layout = read_map(file)
        return Survey(layout.cells, layout.has_inner_walls, bool(layout.pads))
    return Survey()


def parts_of(settings: WorldSettings, survey: Survey) -> list[str]:
    rooms = settings.rooms
    if rooms is None:
        rooms = settings.options or (survey.has_inner_walls and survey.cells <= MAX_CELLS_FOR_ROOMS)
    wanted = {
        "view": True,
        "controls": survey.has_pads or settings.pull or rooms,
        "rooms": rooms,
        "routes": settings.routes,
        "options": rooms if settings.options is None else settings.options,
    }
    return [part for part, is_wanted in wanted.items() if is_wanted]


def exhibit(name: str, parts: list[str]) -> Exhibit:
    return Exhibit(
        stage="worlds",
        name=name,
        folder=f"worlds/{name}",
        tables=[table for part in parts for table in TABLES[part]],
        figures=[figure for part in parts for figure in FIGURES[part]],
        measures=[f"{part}_measures" for part in parts if part != "view"],
        subject=name,
    )


def check_world(name: str, settings: WorldSettings) -> None:
    try:
        cells = read_layout(settings).cells
        check_embedding_size(cells, settings)
        if settings.rooms or settings.options:
            check_rooms_size(cells)
    except GridlensError as error:
        raise GridlensError(f"worlds.{name}: {error}") from None
