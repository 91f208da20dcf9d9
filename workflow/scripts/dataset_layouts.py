from typing import Any

from _job import job

from gridlens.core.tables import write_table
from gridlens.trajectories.context import prompts
from gridlens.trajectories.layouts import layout_table
from gridlens.trajectories.steps import read_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    steps = snakemake.input.steps
    write_table(
        layout_table(steps), snakemake.output.layouts, {"prompts": prompts(read_steps(steps))}
    )
