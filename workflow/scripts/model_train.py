import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from _job import job

from gridlens.core.files import sha256
from gridlens.core.tables import write_table
from gridlens.models.settings import Recipe
from gridlens.models.store import save_model
from gridlens.models.training import Workspace, train
from gridlens.trajectories.context import warn_of_short_context
from gridlens.trajectories.steps import read_steps

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    params, output = snakemake.params, snakemake.output
    # Not a declared output, since Snakemake deletes those when a job fails.
    workspace = Workspace(
        Path(output.model).with_name(".training"), f"{params.code} {sha256(snakemake.input.steps)}"
    )
    recipe = Recipe.model_validate_json(params.settings)
    steps = read_steps(snakemake.input.steps)
    warn_of_short_context(steps, recipe.context)
    model, curves = train(steps, recipe, params.seed, workspace)
    shutil.copytree(
        workspace.snapshots,
        output.snapshots,
        ignore=shutil.ignore_patterns(".*"),
        dirs_exist_ok=True,
    )
    write_table(pd.DataFrame(curves), output.curves)
    save_model(model, output.model)
