from typing import Any

from _job import job

from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from gridlens.worlds.experiment import Experiment
from gridlens.worlds.route_scores import example_routes, score_routes

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    experiment = Experiment.from_files(
        snakemake.input, snakemake.params.settings, snakemake.threads
    )
    routes, measures = score_routes(experiment)
    write_table(routes, snakemake.output.routes)
    example = example_routes(experiment.world, routes, experiment.settings.seeds[0])
    write_table(example, snakemake.output.route)
    write_measures(measures, snakemake.output.measures)
