from pathlib import Path
from typing import Any

from _job import job

from gridlens.trajectories.minari_export import export_minari

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    export_minari(snakemake.input.steps, Path(snakemake.output.folder))
