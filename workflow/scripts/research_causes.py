from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.core.tables import read_table
from gridlens.research.robustness import measure_robustness

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(measure_robustness(work.experiment(), read_table(snakemake.input.play)))
