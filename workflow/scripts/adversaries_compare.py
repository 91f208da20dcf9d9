from pathlib import Path
from typing import Any

import pandas as pd
from _job import job

from gridlens.adversaries.transfer import transfers
from gridlens.core.measures import write_measures
from gridlens.core.tables import read_table, write_table
from gridlens.studies.settings import Study

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    study, about = Study.model_validate_json(snakemake.params.study), snakemake.params.about
    results = list(
        transfers(dict(zip(about, map(Path, snakemake.input.models), strict=True)), study)
    )
    write_table(pd.concat(rows for _, rows, _ in results), snakemake.output.transfer)
    measures = (each.about(*about[victim]) for victim, _, findings in results for each in findings)
    write_measures(measures, snakemake.output.measures)
    edits = pd.concat(
        map(read_table, snakemake.input.adversaries), keys=list(about), names=["model"]
    )
    write_table(
        edits.reset_index("model"),
        snakemake.output.adversaries,
        {"study": study.model_dump(mode="json")},
    )
