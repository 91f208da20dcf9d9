import logging
from typing import Any

from _job import job

from gridlens.core.errors import GridlensError
from gridlens.core.tables import write_table
from gridlens.models.play import SCHEMA, evaluate
from gridlens.models.store import load_model

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    model = load_model(snakemake.input.model)
    returns = snakemake.params.returns or sorted({model.card.best_return, 0}, reverse=True)
    try:
        write_table(evaluate(model, returns, snakemake.params.episodes), snakemake.output.play)
    except GridlensError as error:
        # A model whose task is not installed here still has embeddings to study.
        logging.getLogger("gridlens").warning(f"no play: {error}")
        write_table(SCHEMA.empty_table(), snakemake.output.play, {"reason": str(error)})
