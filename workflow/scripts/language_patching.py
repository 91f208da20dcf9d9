"""Patch activations by layer, token and head."""

from typing import Any

from _job import job
from language_job import LanguageJob

from gridlens.language.patching import patching_experiment
from gridlens.language.settings import Patching

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    run = LanguageJob(snakemake)
    settings = Patching(**run.settings["patching"])
    trials = run.trials(max(settings.items, settings.token_items))
    run.finish(patching_experiment(run.model, trials, settings, run.settings["seed"], run.parts))
