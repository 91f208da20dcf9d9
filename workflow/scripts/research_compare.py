from typing import Any

import pandas as pd
from _job import job

from gridlens.core.measures import write_measures
from gridlens.core.tables import read_metadata, read_table, write_table
from gridlens.research.causes import cause_measures, cause_table
from gridlens.research.contrasts import Contrast

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    contrasts = [Contrast(*each) for each in snakemake.params.contrasts]
    robustness = pd.concat(
        read_table(path).assign(subject=subject, seed=seed)
        for path, (subject, seed) in zip(snakemake.input, snakemake.params.about, strict=True)
    )
    metadata = read_metadata(snakemake.input[0])
    write_table(robustness, snakemake.output.robustness, metadata)
    write_table(cause_table(robustness, contrasts), snakemake.output.causes, metadata)
    write_measures(cause_measures(robustness, contrasts), snakemake.output.cause_measures)
