from pathlib import Path
from typing import Any

from _job import job

from gridlens.core.tables import write_table
from gridlens.models.sweeps import gather

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    tables = gather(Path(snakemake.input[0]).parents[1], snakemake.params.members)
    for path in map(Path, snakemake.output):
        write_table(tables.get(path.stem, {}), path)
