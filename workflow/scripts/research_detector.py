from typing import Any

from _job import job
from research_job import ResearchJob

from gridlens.research.detector import detect
from gridlens.research.settings import Replays
from gridlens.trajectories.steps import read_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    work = ResearchJob(snakemake)
    work.save(detect(work.experiment(), read_steps(snakemake.input.steps), work.settings(Replays)))
