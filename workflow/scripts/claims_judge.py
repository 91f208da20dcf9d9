from typing import Any

from _job import job

from gridlens.claims.criteria import read_claims
from gridlens.claims.table import claims_table, gather_measures
from gridlens.core.paths import locate
from gridlens.core.tables import write_table

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    claims = read_claims(locate(snakemake.params.file))
    measures = gather_measures(snakemake.input, claims)
    write_table(measures, snakemake.output.measures)
    write_table(claims_table(measures, claims), snakemake.output.claims)
