"""Put decoys in the templates' slots."""

from typing import Any

from _job import job
from language_job import LanguageJob

from gridlens.language.decoys import decoy_experiment
from gridlens.language.pool import read_pool
from gridlens.language.settings import Decoys
from gridlens.language.vocabulary import Vocabulary

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    run = LanguageJob(snakemake)
    settings = Decoys(**run.settings["decoys"])
    vocabulary = Vocabulary(run.model, read_pool(run.settings["pool"]))
    trials, seed = run.trials(settings.items), run.settings["seed"]
    run.finish(decoy_experiment(run.model, vocabulary, trials, settings, seed, run.parts))
