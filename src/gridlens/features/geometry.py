"""The components and feature maps of a study's subsets."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Result
from gridlens.core.tables import vector_column
from gridlens.core.vectors import unit
from gridlens.features.geometry_evidence import geometry_measures
from gridlens.models.cards import read_item_embeddings
from gridlens.models.items import item_table
from gridlens.studies.settings import Subsets
from gridlens.studies.subsets import COMPONENTS, is_chosen_on, principal_components, subset_rows
from gridlens.trajectories.steps import read_steps


def feature_tables(embeddings: NDArray[Any], study: Subsets) -> dict[str, pd.DataFrame | pa.Table]:
    items = item_table(embeddings)[["item", "channel", "x", "y"]]
    geometry, members, maps, described, directions, pairs = [], [], [], [], [], []
    for name, subset in study.subsets.items():
        rows = subset_rows(study, subset.cells)
        found = principal_components(embeddings[rows])
        scores = found.scores.reshape(-1, COMPONENTS)
        members.append(
            items.loc[rows.ravel()].assign(subset=name, pc1=scores[:, 0], pc2=scores[:, 1])
        )
        for component, (direction, share) in enumerate(zip(*found[:2], strict=True), start=1):
            geometry.append((name, f"explained_variance_pc{component}", share))
            described.append({"subset": name, "component": component, "explained_variance": share})
            directions.append(direction)
            maps.append(
                items.assign(subset=name, component=component, value=embeddings @ direction)
            )
        vectors, names = unit(embeddings[rows.ravel()]), members[-1]["item"]
        pair = pd.MultiIndex.from_product([[name], names, names], names=["subset", "item", "other"])
        pairs.append(pair.to_frame(index=False).assign(cosine=(vectors @ vectors.T).ravel()))
        cosines = unit(embeddings[rows]).prod(axis=0).sum(axis=-1)
        for (x, y), cosine in zip(subset.cells, cosines, strict=True):
            geometry.append((name, f"{'_'.join(study.objects)}_cosine_{x}_{y}", cosine))
    return {
        "geometry": pd.DataFrame(geometry, columns=["subset", "measure", "value"]),
        "components": pd.concat(members),
        "subset_cosines": pd.concat(pairs),
        "feature_maps": pd.concat(maps),
        "directions": pa.Table.from_pylist(described).append_column(
            "direction", vector_column(np.array(directions))
        ),
    }


def compute(job: Job) -> Result:
    study, embeddings = job.parse(Subsets, "study"), read_item_embeddings(job.inputs["model"])
    if not study.subsets:
        raise Inapplicable("the cue's words name no objects or colours whose embeddings to compare")
    tables = feature_tables(embeddings, study)
    if is_chosen_on(study, embeddings):
        return Result(tables)
    return Result(
        tables, list(geometry_measures(embeddings, study, read_steps(job.inputs["steps"])))
    )
