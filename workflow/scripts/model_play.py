import logging
from typing import Any

from _job import job

from gridlens.core.errors import GridlensError
from gridlens.core.measures import write_measures
from gridlens.core.tables import read_arrow, read_metadata, write_table
from gridlens.models.play import SCHEMA, evaluate
from gridlens.models.store import load_model
from gridlens.models.unseen import describe_play, unseen_findings

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    model = load_model(snakemake.input.model)
    returns, trained_on = sorted({model.card.best_return, 0}, reverse=True), {None}
    for path in snakemake.input.layouts:
        returns = read_metadata(path)["prompts"]
        trained_on = set(read_arrow(path)["layout"].to_pylist())
    params, findings = snakemake.params, []
    try:
        table = evaluate(model, params.returns or returns, params.episodes, trained_on)
        logging.getLogger("gridlens").info(describe_play(table))
        write_table(table, snakemake.output.play)
        findings = list(unseen_findings(table, model.card))
    except GridlensError as error:
        # A model whose task is not installed here still has embeddings to study.
        logging.getLogger("gridlens").warning(f"no play: {error}")
        write_table(SCHEMA.empty_table(), snakemake.output.play, {"reason": str(error)})
    write_measures((each.about(*params.about) for each in findings), snakemake.output.measures)
