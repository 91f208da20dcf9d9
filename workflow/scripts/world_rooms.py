from typing import Any

from _job import job

from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from gridlens.worlds.experiment import Experiment
from gridlens.worlds.room_scores import score_rooms

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    rooms, measures = score_rooms(
        Experiment.from_files(snakemake.input, snakemake.params.settings, snakemake.threads)
    )
    write_table(rooms, snakemake.output.rooms)
    write_measures(measures, snakemake.output.measures)
