from pathlib import Path
from typing import Any

from _job import job

from gridlens.trajectories.figures import draw_episodes

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    draw_episodes(Path(snakemake.input.episodes).parent)
