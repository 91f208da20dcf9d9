from typing import Any

from _job import job

from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.teacher import generate

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    dataset = Dataset.model_validate_json(snakemake.params.settings)
    write_steps(generate(dataset), dataset, snakemake.output.steps)
