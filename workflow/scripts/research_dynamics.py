from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.dynamics import follow, snapshot_files
from gridlens.trajectories.steps import read_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(
        follow(
            work.experiment(),
            snapshot_files(snakemake.input.snapshots),
            read_steps(snakemake.input.steps),
        )
    )
