"""Download a model, or check its folder, and record which one later jobs must use."""

import json
from typing import Any

from _job import job

from gridlens.core.files import atomic
from gridlens.language.download import describe

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    record = describe(**json.loads(snakemake.params.settings))
    with atomic(snakemake.output.model) as partial:
        partial.write_text(json.dumps(record | {"checksum": snakemake.params.folder}, indent=2))
