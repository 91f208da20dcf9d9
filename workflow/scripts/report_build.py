from pathlib import Path
from typing import Any

from _job import job

from gridlens.claims.criteria import read_claims
from gridlens.core.paths import locate
from gridlens.report.site import build_site

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    claims = read_claims(locate(snakemake.params.file))
    build_site(snakemake.params.run, claims, Path(snakemake.output.index).parent)
