from typing import Any

from _job import job

from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from gridlens.worlds.experiment import Experiment
from gridlens.worlds.shapes import measure_shapes

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    views, angles, measures = measure_shapes(
        Experiment.from_files(snakemake.input, snakemake.params.settings, snakemake.threads),
        snakemake.params.rooms,
    )
    write_table(views, snakemake.output.controls)
    write_table(angles, snakemake.output.angles)
    write_measures(measures, snakemake.output.measures)
