from collections.abc import Callable
from pathlib import Path
from typing import Any

from _job import job

from gridlens.core.tables import read_metadata
from gridlens.research import plot_defence, plot_discovery, plot_mechanisms, plot_search
from gridlens.studies.settings import Study

DRAW: dict[str, Callable[[Path, Any], None]] = {
    "discovery": plot_discovery.draw_discovery,
    "recovery": plot_discovery.draw_recovery,
    "search": plot_search.draw_search,
    "replays": plot_defence.draw_replays,
    "circuits": plot_mechanisms.draw_circuits,
    "steering": plot_mechanisms.draw_steering,
    "returns": plot_mechanisms.draw_returns,
    "dynamics": plot_mechanisms.draw_dynamics,
    "detector": plot_defence.draw_detector,
    "causes": plot_defence.draw_causes,
}

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    table = Path(snakemake.input[0])
    study = read_metadata(table)["study"]
    DRAW[snakemake.params.part](table.parent, study and Study.model_validate(study))
