from typing import Any

import pyarrow as pa
from _job import job

from gridlens.core.tables import vector_column, write_table
from gridlens.geometry.embeddings import item_table, similarity_table
from gridlens.models.cards import read_item_embeddings

snakemake: Any = globals()["snakemake"]

with job(snakemake):
    embeddings = read_item_embeddings(snakemake.input.model)
    items = pa.Table.from_pandas(item_table(embeddings))
    write_table(
        items.append_column("embedding", vector_column(embeddings)), snakemake.output.embeddings
    )
    write_table(
        similarity_table(embeddings, snakemake.params.channels), snakemake.output.similarity
    )
