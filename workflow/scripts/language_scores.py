"""Score an entry's items, and screen them."""

from typing import Any

from _job import job
from language_job import LanguageJob

from gridlens.language.scores import findings, score_items

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    run = LanguageJob(snakemake)
    run.finish(findings(score_items(run.model, run.items, run.parts)))
