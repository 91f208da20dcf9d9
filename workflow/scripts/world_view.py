from typing import Any

from _job import job

from gridlens.core.tables import write_table
from gridlens.worlds.isomap import isomap
from gridlens.worlds.settings import View
from gridlens.worlds.storage import read_embedding, read_world
from gridlens.worlds.view import view_columns

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    world = read_world(snakemake.input.map)
    settings = View.model_validate_json(snakemake.params.settings)
    points = isomap(world, read_embedding(snakemake.input.cells), settings, snakemake.threads)
    write_table(view_columns(world, points), snakemake.output.view)
