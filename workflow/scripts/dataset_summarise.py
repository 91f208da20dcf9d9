from typing import Any

from _job import job

from gridlens.core.tables import write_table
from gridlens.trajectories.summary import episode_counts

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    write_table(episode_counts(snakemake.input.steps), snakemake.output.episodes)
