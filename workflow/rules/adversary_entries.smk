# Which models face decoys, and which are compared.

from gridlens.adversaries import catalogue as decoy_catalogue

COMPARISON = "comparisons/{name}"
COMPARISON_TABLES = ["transfer", "adversaries"]


def decoy_exhibits(name):
    if study_of(name):
        yield model_exhibit(
            name, decoy_catalogue.TABLES, decoy_catalogue.FIGURES, ["decoy_measures"]
        )


def models_under(study):
    return [name for name in RUNS if study_name(name) == study]


def comparison_exhibits():
    figures = decoy_catalogue.COMPARISON_FIGURES
    return [
        Exhibit(
            "comparisons", study, f"comparisons/{study}", COMPARISON_TABLES, figures, ["measures"]
        )
        for study in STUDIES.by_name
        if len(models_under(study)) > 1
    ]


def compared(file):
    return lambda wildcards: [
        f"{RESULTS}/models/{name}/{file}" for name in models_under(wildcards.name)
    ]


LATE_EXHIBITS.append(comparison_exhibits)
