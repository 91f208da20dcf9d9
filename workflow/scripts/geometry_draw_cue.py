from pathlib import Path
from typing import Any

from _job import job

from gridlens.geometry.figures import draw_cue

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    draw_cue(Path(snakemake.input.embeddings).parent, snakemake.params.cue)
