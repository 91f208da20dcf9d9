from pathlib import Path
from typing import Any

from _job import job

from gridlens.adversaries.figures import draw_decoys
from gridlens.adversaries.scene_figures import draw_scenes
from gridlens.core.tables import read_metadata
from gridlens.studies.settings import Study

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    study = Study.model_validate(read_metadata(snakemake.input.adversaries)["study"])
    folder = Path(snakemake.input.adversaries).parent
    draw_scenes(folder, list(study.factors))
    draw_decoys(folder, study)
