from typing import Any

from _job import job

from gridlens.core.paths import locate
from gridlens.models.importing import import_checkpoint
from gridlens.models.store import save_model

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    path = snakemake.input[0] if snakemake.input else locate(snakemake.params.file)
    save_model(import_checkpoint(path), snakemake.output.model)
