from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.recovery import discover
from gridlens.research.settings import Discovery
from gridlens.trajectories.steps import read_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(
        discover(
            work.model, read_steps(snakemake.input.steps), work.settings(Discovery), work.study
        )
    )
