from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.returns import sweep_returns
from gridlens.research.settings import Returns

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(sweep_returns(work.experiment(), work.settings(Returns)))
