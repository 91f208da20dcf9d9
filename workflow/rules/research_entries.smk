# Each model's `research:` settings, the parts that apply to it, and the models to compare.

from gridlens.core import settings as core_settings
from gridlens.research import catalogue as research_catalogue
from gridlens.research import needs as research_needs
from gridlens.research.contrasts import contrasts, making_of
from gridlens.research.settings import Research

PARTS = research_catalogue.PARTS


@cache
def research_of(name):
    run = RUNS[name]
    with plain_errors():
        return core_settings.parse(
            Research, run.settings.research, f"{CONFIG.origin}: models.{run.entry}.research"
        )


RESEARCHED = [name for name, run in RUNS.items() if run.settings.research is not None]
CHOSEN_PARTS = {name: research_of(name).parts for name in RESEARCHED}


def part_exhibits(part, name):
    """Nothing if the part does not apply to this model."""
    listing, study = PARTS[part], study_of(name)
    if study and part == "search":
        place = f"{CONFIG.origin}: models.{RUNS[name].entry}.research.search"
        with plain_errors():
            research_needs.check_search(
                research_of(name).search, task_and_shape(name)[1], study, place
            )
    if (study or part == "discovery") and (name in TRAINED or "snapshots" not in listing.needs):
        scored = [research_catalogue.RECOVERY] if study and part == "discovery" else []
        yield model_exhibit(name, listing.tables, [*listing.figures, *scored], [f"{part}_measures"])


def direction_checksums(name):
    place = f"models.{RUNS[name].entry}.research.steering.directions"
    files = research_of(name).steering.files
    return [checksum(file, f"{place}.{label}") for label, file in files.items()]


def check_directions():
    for name in RESEARCHED:
        steering = research_of(name).steering
        if steering.directions and not (name in IMPORTED and IMPORTED[name].is_remote):
            import numpy as np

            from gridlens.research.directions import own_direction
            from gridlens.trajectories.vocabulary import CHANNELS

            task, shape = task_and_shape(name)
            blank = np.zeros((len(CHANNELS) * task.view_size**2, shape.width))
            for label, given in steering.directions.items():
                try:
                    own_direction(given, blank, task.view_size)
                except GridlensError as error:
                    place = f"models.{RUNS[name].entry}.research.steering.directions.{label}"
                    raise CONFIG.error(f"{place}: {error}") from None


@cache
def comparison_under(study):
    """The contrasts among a study's trained models, and the models in them.

    If some of those models choose the part `causes`, the others are left out.
    """
    names = [name for name in TRAINED if study_name(name) == study]
    names = [name for name in names if "causes" in CHOSEN_PARTS.get(name, ())] or names
    made, seeds = {}, {}
    for name in names:
        run = RUNS[name]
        made[run.subject] = making_of(run.settings, DATASETS[run.settings.dataset])
        seeds.setdefault(run.subject, set()).add(run.seed)
    found = [each for each in contrasts(made) if seeds[each.base] & seeds[each.varied]]
    subjects = {subject for each in found for subject in (each.base, each.varied)}
    return found, [name for name in names if RUNS[name].subject in subjects]


def cause_exhibits(among):
    """The comparisons that hold one of these models."""
    stems, figures = research_catalogue.CAUSE_TABLES, research_catalogue.CAUSE_FIGURES
    return [
        Exhibit("comparisons", study, f"comparisons/{study}", stems, figures, ["cause_measures"])
        for study in sorted({study_name(name) for name in among if name in TRAINED} - {None})
        if set(among) & set(comparison_under(study)[1])
    ]


def research_exhibits(parts_by_model):
    found = [
        exhibit
        for name, parts in parts_by_model.items()
        for part in dict.fromkeys(parts)
        for exhibit in part_exhibits(part, name)
    ]
    return found + cause_exhibits(
        [name for name, parts in parts_by_model.items() if "causes" in parts]
    )


def on_every_model(*parts):
    return lambda wildcards: files_of(research_exhibits(dict.fromkeys(RUNS, parts)))


def part_settings(part):
    def of_model(wildcards):
        chosen = getattr(research_of(wildcards.name), part, None)
        return chosen and chosen.model_dump_json()

    return of_model


def part_files(part):
    return lambda wildcards: direction_checksums(wildcards.name) if part == "steering" else []


def study_if_any(wildcards):
    study = study_of(wildcards.name)
    return study and study.model_dump_json()


def part_need(need, part):
    def of_model(wildcards):
        name = wildcards.name
        data = DATASETS.get(RUNS[name].settings.dataset) if "steps" in PARTS[part].needs else None
        return need(part, research_of(name), task_and_shape(name)[1], study_of(name), data)

    return of_model


for researched in RESEARCHED:
    direction_checksums(researched)
CHECKS.append(check_directions)
LATE_EXHIBITS.append(lambda: research_exhibits(CHOSEN_PARTS))
