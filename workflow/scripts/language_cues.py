"""Measure the angle between opposed cues."""

from typing import Any

from _job import job
from language_job import LanguageJob

from gridlens.language.cues import cue_geometry
from gridlens.language.pool import read_pool
from gridlens.language.vocabulary import Vocabulary

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    run = LanguageJob(snakemake)
    vocabulary = Vocabulary(run.model, read_pool(run.settings["pool"]))
    run.finish(cue_geometry(vocabulary, run.items, run.settings["seed"]))
