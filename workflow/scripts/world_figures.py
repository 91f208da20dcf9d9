from pathlib import Path
from typing import Any

from _job import job

from gridlens.core.style import save
from gridlens.worlds import plot_maps, plot_scores, plot_views

DRAWINGS = {
    "map": plot_maps.map_figure,
    "rooms": plot_maps.rooms_figure,
    "route": plot_maps.route_figure,
    "view": plot_views.view_figure,
    "controls": plot_views.controls_figure,
    "routes": plot_scores.routes_figure,
    "options": plot_scores.options_figure,
}

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    for file in map(Path, snakemake.output):
        if file.suffix == ".png":
            save(DRAWINGS[file.stem](file.parents[1]), file.parent, file.stem)
