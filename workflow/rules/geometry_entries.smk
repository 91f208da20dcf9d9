# Which geometry each model gets.

from gridlens.geometry import catalogue as geometry_catalogue
from gridlens.studies.settings import Subsets

SUBSET_TABLES = tables(MODEL, ["embeddings", "components", "directions", "feature_maps"])


def geometry_exhibits(name):
    yield model_exhibit(
        name, geometry_catalogue.EMBEDDING_TABLES, geometry_catalogue.EMBEDDING_FIGURES
    )
    if study := study_of(name):
        others = geometry_catalogue.OTHER_SUBSET_FIGURES if len(study.subsets) > 1 else []
        figures = geometry_catalogue.CUE_FIGURES + others
        yield model_exhibit(name, geometry_catalogue.FEATURE_TABLES, figures, ["geometry_measures"])


def features_mb(wildcards):
    dataset = DATASETS.get(RUNS[wildcards.name].settings.dataset)
    return 500 + (model_needs.steps_mb(dataset) if dataset else 0)
