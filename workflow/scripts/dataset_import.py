from typing import Any

from _job import job

from gridlens.trajectories.settings import Source
from gridlens.trajectories.sources import import_steps
from gridlens.trajectories.steps import write_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    source = Source.model_validate_json(snakemake.params.settings)
    write_steps(import_steps(source), source, snakemake.output.steps)
