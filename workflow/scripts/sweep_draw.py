from pathlib import Path
from typing import Any

from _job import job

from gridlens.models.figures import draw_sweep

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    draw_sweep(Path(snakemake.input.summary).parent)
