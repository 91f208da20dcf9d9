from typing import Any

from _job import job

from gridlens.models.download import download_checkpoint

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    download_checkpoint(snakemake.params.url, snakemake.params.sha256, snakemake.output.file)
