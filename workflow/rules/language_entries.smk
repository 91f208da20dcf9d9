# The language stage's entries: their settings, files and needs.

from gridlens.language import catalogue as language_catalogue
from gridlens.language import needs as language_needs
from gridlens.language.settings import Counterfactuals

COUNTERFACTUALS = section("counterfactuals", Counterfactuals)
LANGUAGE_FOLDER = f"{RESULTS}/counterfactuals/{{name}}"
LANGUAGE_EXHIBITS = [
    exhibit
    for name, entry in COUNTERFACTUALS.items()
    for exhibit in language_catalogue.exhibits(name, entry)
]
EXHIBITS += LANGUAGE_EXHIBITS
# The settings on which each job that runs the model depends.
LANGUAGE_SETTINGS = {
    "scores": ["chat"],
    "cues": ["seed", "pool"],
    "decoys": ["seed", "screen", "pool", "decoys"],
    "steering": ["seed", "screen", "steering"],
    "patching": ["seed", "screen", "patching"],
}


def language_checksum(name, field):
    value = getattr(COUNTERFACTUALS[name], field)
    on_hub = field == "model" and not locate(value).is_dir()
    if isinstance(value, str) and not on_hub:
        return checksum(value, f"counterfactuals.{name}.{field}")
    return ""


LANGUAGE_FILES = {
    field: {name: language_checksum(name, field) for name in COUNTERFACTUALS}
    for field in ("model", "items", "templates", "pool")
}


def language_files(*fields):
    return lambda wildcards: "".join(LANGUAGE_FILES[field][wildcards.name] for field in fields)


def template_seed(wildcards):
    """A table's items, and so its scores, do not depend on the seed."""
    entry = COUNTERFACTUALS[wildcards.name]
    return 0 if entry.items else entry.seed


def language_need(need, **more):
    return growing(
        lambda wildcards: need(
            COUNTERFACTUALS[wildcards.name],
            **more,
            record=f"{RESULTS}/counterfactuals/{wildcards.name}/model.json",
        )
    )


def check_language_files():
    from gridlens.language.sources import check_sources

    for name, entry in COUNTERFACTUALS.items():
        check_sources(entry, f"{CONFIG.origin}: counterfactuals.{name}")


if COUNTERFACTUALS:
    CHECKS.append(check_language_files)
