from typing import Any

from _job import job

from gridlens.adversaries.decoys import decoy_tables
from gridlens.adversaries.evidence import decoy_findings
from gridlens.adversaries.experiment import Experiment
from gridlens.adversaries.scenes import scene_table
from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from gridlens.models.store import load_model
from gridlens.studies.settings import Study

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    study = Study.model_validate_json(snakemake.params.study)
    experiment = Experiment(load_model(snakemake.input.model), study)
    tables = decoy_tables(experiment) | {"scenes": scene_table(experiment)}
    for stem, table in tables.items():
        write_table(table, snakemake.output[stem], {"study": study.model_dump(mode="json")})
    findings = decoy_findings(experiment, tables)
    write_measures(
        (each.about(*snakemake.params.about) for each in findings), snakemake.output.measures
    )
