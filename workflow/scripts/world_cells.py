from typing import Any

from _job import job

from gridlens.worlds.embedding import embed
from gridlens.worlds.settings import Walks
from gridlens.worlds.storage import read_world, write_cells

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    world = read_world(snakemake.input.map)
    settings = Walks.model_validate_json(snakemake.params.settings)
    embedding = embed(world, settings, snakemake.params.seed, snakemake.threads)
    write_cells(world, embedding, snakemake.output.cells)
