from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.circuits import trace

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(trace(work.experiment()))
