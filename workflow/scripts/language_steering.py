"""Steer the last token with vectors from the cues."""

from typing import Any

from _job import job
from language_job import LanguageJob

from gridlens.language.settings import Steering
from gridlens.language.steering import steering_experiment

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    run = LanguageJob(snakemake)
    settings = Steering(**run.settings["steering"])
    trials = run.trials(settings.items)
    run.finish(steering_experiment(run.model, trials, settings, run.settings["seed"], run.parts))
