from typing import Any

from _job import job

from gridlens.core.measures import write_measures
from gridlens.core.tables import read_table, write_table
from gridlens.worlds.experiment import Experiment
from gridlens.worlds.option_scores import score_options

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    runs, measures = score_options(
        Experiment.from_files(snakemake.input, snakemake.params.settings, snakemake.threads),
        read_table(snakemake.input.rooms),
    )
    write_table(runs, snakemake.output.options)
    write_measures(measures, snakemake.output.measures)
