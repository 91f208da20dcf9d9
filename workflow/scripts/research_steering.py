from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.settings import Steering
from gridlens.research.steering import steer

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(steer(work.experiment(), work.settings(Steering)))
