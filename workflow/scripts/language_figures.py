"""Draw the figures of one part of the language stage."""

from pathlib import Path
from typing import Any

from _job import job

from gridlens.core.style import save
from gridlens.core.tables import read_table
from gridlens.language.figures import draw

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    for name, table in snakemake.input.items():
        save(draw(name, read_table(table)), Path(snakemake.output[0]).parent, name)
