from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.search import search
from gridlens.research.settings import Search

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(search(work.experiment(), work.settings(Search)))
