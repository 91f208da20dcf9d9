from typing import Any

from _job import job

from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from gridlens.geometry.evidence import geometry_findings
from gridlens.geometry.features import feature_tables
from gridlens.models.cards import read_item_embeddings
from gridlens.studies.settings import Subsets
from gridlens.trajectories.steps import read_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    study = Subsets.model_validate_json(snakemake.params.study)
    embeddings = read_item_embeddings(snakemake.input.model)
    for stem, table in feature_tables(embeddings, study).items():
        write_table(table, snakemake.output[stem])
    findings = geometry_findings(embeddings, study, read_steps(snakemake.input.steps))
    write_measures(
        (each.about(*snakemake.params.about) for each in findings), snakemake.output.measures
    )
