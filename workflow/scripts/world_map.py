from typing import Any

from _job import job

from gridlens.worlds.settings import Source
from gridlens.worlds.storage import write_world
from gridlens.worlds.world import load_world

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    world = load_world(Source.model_validate_json(snakemake.params.settings))
    write_world(world, snakemake.output.map)
