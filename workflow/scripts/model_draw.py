from pathlib import Path
from typing import Any

from _job import job

from gridlens.models.figures import draw_training

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    draw_training(Path(snakemake.input.curves).parent)
