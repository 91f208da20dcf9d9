# Stages append an Exhibit to EXHIBITS for all they make; targets and report follow from it.

from gridlens.core.catalogue import Exhibit
from gridlens.report.captions import caption_file
from gridlens.report.run import stage_title

CAPTIONS = Path(".snakemake/gridlens-captions").absolute()
EXHIBITS = []
# Functions that yield more, once the download that decides what they hold has run.
LATE_EXHIBITS = []


def exhibits():
    return [*EXHIBITS, *(each for source in LATE_EXHIBITS for each in source())]


def tables(folder, stems):
    """Named inputs or outputs for a folder's tables."""
    return {stem: f"{RESULTS}/{folder}/{stem}.parquet" for stem in stems}


def figure_file(folder, figure, suffix):
    return f"{RESULTS}/{folder}/figures/{figure.name}.{suffix}"


def captioned(file, folder, figure):
    """Mark a file for `snakemake --report`."""
    stage, _, name = folder.partition("/")
    return report(
        file,
        caption=caption_file(figure.caption, CAPTIONS),
        category=stage_title(stage),
        subcategory=name or None,
        labels={"figure": figure.title},
    )


def drawn(folder, figures):
    """The outputs of a rule that draws `figures` for a folder, which may hold wildcards."""
    return [
        captioned(file, folder, figure) if suffix == "png" else file
        for figure in figures
        for suffix in figure.suffixes
        for file in [figure_file(folder, figure, suffix)]
    ]


def figure_files(exhibits):
    return [
        figure_file(exhibit.folder, figure, suffix)
        for exhibit in exhibits
        for figure in exhibit.figures
        for suffix in figure.suffixes
    ]


def measure_files(exhibits):
    return [
        f"{RESULTS}/{each.folder}/{stem}.parquet" for each in exhibits for stem in each.measures
    ]


def files_of(exhibits):
    tables = [
        f"{RESULTS}/{each.folder}/{stem}.parquet" for each in exhibits for stem in each.tables
    ]
    return tables + measure_files(exhibits) + figure_files(exhibits)
