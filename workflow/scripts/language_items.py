"""Read an entry's table of items, or make one from its templates."""

import json
from typing import Any

from _job import job

from gridlens.core.tables import write_table
from gridlens.language.sources import item_columns

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    place = f"counterfactuals.{snakemake.wildcards.name}"
    columns = item_columns(
        place, **json.loads(snakemake.params.settings), seed=snakemake.params.seed
    )
    write_table(columns, snakemake.output.table)
