from pathlib import Path
from typing import Any

from _job import job

from gridlens.geometry.figures import draw_norms, draw_similarity

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    folder = Path(snakemake.input.embeddings).parent
    draw_norms(folder)
    draw_similarity(folder)
