# Stages append an Exhibit to EXHIBITS for all they make; targets and report follow from it.

from gridlens.core.catalogue import Exhibit

EXHIBITS = []
# Functions that yield more, once the download that decides what they hold has run.
LATE_EXHIBITS = []


def exhibits():
    return [*EXHIBITS, *(each for source in LATE_EXHIBITS for each in source())]


def tables(folder, stems):
    """Named inputs or outputs for a folder's tables."""
    return {stem: f"{RESULTS}/{folder}/{stem}.parquet" for stem in stems}


def drawn(folder, figures):
    """The outputs of a rule that draws `figures` for a folder, which may hold wildcards."""
    return [
        f"{RESULTS}/{folder}/figures/{figure.name}.{suffix}"
        for figure in figures
        for suffix in figure.suffixes
    ]


def figure_files(exhibits):
    return [file for exhibit in exhibits for file in drawn(exhibit.folder, exhibit.figures)]


def measure_files(exhibits):
    return [
        f"{RESULTS}/{each.folder}/{stem}.parquet" for each in exhibits for stem in each.measures
    ]


def files_of(exhibits):
    tables = [
        f"{RESULTS}/{each.folder}/{stem}.parquet" for each in exhibits for stem in each.tables
    ]
    return tables + measure_files(exhibits) + figure_files(exhibits)
