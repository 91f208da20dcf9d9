"""Worlds: map, graph or paths → walks → embeddings → 3D view, rooms or clusters, and routes."""

from collections.abc import Callable
from typing import Any

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.claims import shipped
from gridlens.worlds import costs
from gridlens.worlds.entries import WorldEntry
from gridlens.worlds.settings import ExperimentSettings, Source, View, Walks

HERE = "gridlens.worlds"
Need = Callable[[WorldEntry], float]


def on_world(
    part: str, memory_mb: Need, minutes: Need = costs.minutes_for_all_seeds, **record: Any
) -> Analysis[WorldEntry]:
    """By default, an analysis that reads the map and the embedding of each seed."""

    def cost(world: WorldEntry) -> Cost:
        return Cost(memory_mb(world), minutes(world), costs.threads(world))

    usual: dict[str, Any] = {
        "inputs": ["map", "paths", "cells"],
        "check": WorldEntry.check,
        "reads": lambda world: world.pick("seeds", *Walks.model_fields),
        "tables": [part],
        "measures": f"{part}_measures" if "claims" in record else "",
    }
    return Analysis(
        name=f"world_{part}",
        scope="worlds",
        target="worlds",
        cost=cost,
        drawing_mb=costs.map_mb,
        **usual | record,
    )


def is_map(world: WorldEntry) -> bool:
    return not world.settings.is_graph


def reading(part: str, compute: str, applies: Any, **record: Any) -> Analysis[WorldEntry]:
    """One of the ways to make a world's first table."""
    usual: dict[str, Any] = {
        "inputs": [],
        "reads": lambda world: world.pick(*Source.model_fields),
        "sources": lambda world: world.settings.files,
        "tables": ["map"],
    }
    record = usual | record | {"compute": f"{HERE}.{compute}", "applies": applies}
    return on_world(part, costs.map_mb, costs.minutes, **record)


RECORDED = ["map", "paths", "floor"]
ANALYSES = [
    reading("map", "storage:store_map", is_map),
    reading(
        "edges",
        "storage:store_graph",
        lambda world: world.settings.edges and not world.settings.paths,
    ),
    reading("paths", "storage:store_graph", lambda world: world.settings.paths, tables=RECORDED),
    reading(
        "dataset",
        "visited_cells:compute",
        lambda world: world.dataset,
        inputs=["steps", "layouts"],
        tables=RECORDED,
    ),
    on_world(
        "cells",
        costs.embedding_mb,
        costs.minutes,
        compute=f"{HERE}.experiment:embed_cells",
        inputs=["map", "paths"],
        reads=lambda world: world.pick(*Walks.model_fields) | {"seed": world.settings.seeds[0]},
    ),
    on_world(
        "view",
        costs.embedding_mb,
        costs.minutes,
        compute=f"{HERE}.view:compute",
        reads=lambda world: world.pick(*View.model_fields),
        figures=[
            Figure(
                "map",
                "The world",
                "The world as it was read: a map with its walls and teleporters, the cells that "
                "recorded paths visit, or how many links a graph's nodes have. A map's rooms are "
                "the parts that one-cell gaps in its walls divide it into.",
                ["map"],
                f"{HERE}.plot_maps:map_figure",
            ),
            Figure(
                "view",
                "The embedding in 3D",
                "Each dot is a cell or node, placed by Isomap so that near vectors lie near each "
                "other. Warm dots are few moves from the starred one. Parts that no move joins are "
                "laid side by side.",
                ["view", "map"],
                f"{HERE}.plot_views:view_figure",
            ),
        ],
    ),
    on_world(
        "controls",
        costs.controls_mb,
        compute=f"{HERE}.shapes:compute",
        requires="a map with the teleporters, the pull or the rooms that the claim is about",
        applies=is_map,
        chosen=lambda world: world.survey.has_pads or world.settings.pull or world.has_rooms,
        reads=lambda world: (
            world.pick(*ExperimentSettings.model_fields) | {"rooms": world.has_rooms}
        ),
        tables=["controls", "angles"],
        figures=[
            Figure(
                "controls",
                "With and without the cause",
                "Left, the world; right, the same cells with the same colours, embedded without "
                "the teleporters, the pull or the inner walls. A shape that shows on both sides "
                "is not due to that cause. Where the map has rooms, the last row gives the angles "
                "between them over all seeds, with lines at the post's 90° and 45°.",
                ["controls", "angles", "map"],
                f"{HERE}.plot_views:controls_figure",
            )
        ],
        claims=shipped(
            "wormhole_fold wormhole_paths black_hole_funnel rooms_cluster rooms_orthogonal "
            "rooms_orthogonal_3d doors_between"
        ),
    ),
    on_world(
        "rooms",
        costs.rooms_mb,
        compute=f"{HERE}.room_scores:compute",
        requires="a map with rooms",
        applies=is_map,
        chosen=lambda world: world.has_rooms,
        figures=[
            Figure(
                "rooms",
                "Rooms and doors from the embedding",
                "Left, rooms found by clustering the embedding, with found doors black. Right, the "
                "control: Ward's clustering of the cells' coordinates. Colours repeat where rooms "
                "are many.",
                ["rooms", "map"],
                f"{HERE}.plot_maps:rooms_figure",
            )
        ],
        claims=shipped("rooms_found doors_found"),
    ),
    on_world(
        "clusters",
        costs.controls_mb,
        compute=f"{HERE}.clusters:compute",
        requires="a world with `edges:`",
        applies=lambda world: world.settings.is_graph,
        reads=lambda world: world.pick("seeds", "clusters", *Walks.model_fields),
        figures=[
            Figure(
                "clusters",
                "Clusters from the embedding",
                "The 3D view with a colour for each cluster of the full vectors, and the sizes of "
                "the largest 30. Colours repeat where clusters are many.",
                ["clusters", "view", "map"],
                f"{HERE}.plot_graphs:clusters_figure",
            )
        ],
        claims=shipped("clusters_modular"),
    ),
    on_world(
        "walker",
        costs.controls_mb,
        compute=f"{HERE}.random_walker:compute",
        requires="a world with `dataset:`, or with `paths:` and their map or edges",
        applies=lambda world: world.settings.is_recorded,
        inputs=["map", "paths", "cells", "floor"],
        reads=lambda world: (
            world.pick(*ExperimentSettings.model_fields)
            | {"is_floor_given": world.settings.is_floor_given}
        ),
        figures=[
            Figure(
                "walker",
                "Beside a random walker",
                "Where the recorded paths go, and how they embed the places that they visit, "
                "beside a walker that moves at random on the same ground. The last panels give "
                "each place's cosine with that walker's expected embedding. Their control is "
                "random walks with the same starts and lengths, which differ by chance alone.",
                ["walker", "view", "map"],
                f"{HERE}.plot_graphs:walker_figure",
            )
        ],
        claims=shipped("paths_differ"),
    ),
    on_world(
        "routes",
        costs.routes_mb,
        compute=f"{HERE}.route_scores:compute",
        requires="a world with `routes: true`",
        chosen=lambda world: world.settings.routes,
        tables=["route", "routes", "routes_by_walks"],
        figures=[
            Figure(
                "route",
                "A route",
                "From the map's start to its goal, or else the longest of the random trips. Each "
                "step goes to the neighbour that a method finds most like the goal. A map with "
                "teleporters is also shown without them; for a graph, the moves left are shown.",
                ["route", "map"],
                f"{HERE}.plot_maps:route_figure",
            ),
            Figure(
                "routes",
                "How far routes reach",
                "Trips between random cells: the share that arrive, and the length of those "
                "routes, first by how far apart the ends are and then by the number of walks that "
                "the navigator learnt from. It must arrive within three times the fewest moves. "
                "The exact solve uses a map's true moves, and no walks.",
                ["routes", "routes_by_walks"],
                f"{HERE}.plot_scores:routes_figure",
                claims=["routes_arrive", "routes_short"],
            ),
        ],
        claims=shipped("routes_arrive routes_short"),
    ),
    on_world(
        "scenarios",
        costs.routes_mb,
        compute=f"{HERE}.route_scores:compute_scenarios",
        applies=lambda world: world.scenarios,
        chosen=lambda world: world.settings.routes or world.settings.scenarios,
        sources=lambda world: {"scenarios": world.scenarios},
        check=WorldEntry.check_scenarios,
        figures=[
            Figure(
                "scenarios",
                "The map's own trips",
                "The trips of a MovingAI scenario file, by its buckets; later buckets hold longer "
                "trips. Lengths are compared with the fewest of our four moves, not with the "
                "file's lengths, which allow diagonal ones.",
                ["scenarios"],
                f"{HERE}.plot_scores:scenarios_figure",
            )
        ],
    ),
    on_world(
        "options",
        costs.routes_mb,
        compute=f"{HERE}.option_scores:compute",
        requires="a map with rooms",
        chosen=lambda world: world.has_rooms and world.settings.options is not False,
        inputs=["map", "paths", "cells", "rooms"],
        tables=["options", "payback"],
        figures=[
            Figure(
                "options",
                "Learning with options",
                "Each dot is one task: the steps that Q-learning takes to find a route within 1.5 "
                "times the shortest. A learner with options also pays for its walks.",
                ["options"],
                f"{HERE}.plot_scores:options_figure",
                claims=["options_help"],
            ),
            Figure(
                "payback",
                "When options repay their walks",
                "The walks are paid for once and serve every goal. A learner has repaid them where "
                "its line falls below 1. The lines follow from the mean steps for one goal.",
                ["payback"],
                f"{HERE}.plot_scores:payback_figure",
                claims=["options_repay"],
            ),
        ],
        claims=shipped("options_help options_repay"),
    ),
]
