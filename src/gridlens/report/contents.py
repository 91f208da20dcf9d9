"""What the plan tells the report to show. The Snakefile imports this: keep it light."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from gridlens.core.claims import Claim

# Beside index.html, and emptied for each report: hence a name that no user's folder would have.
PAGES = "index_files"
STAGE_TITLES = {
    "datasets": "Datasets",
    "models": "Decision transformers",
    "comparisons": "Comparisons",
    "sweeps": "Sweeps",
    "counterfactuals": "Language models",
    "worlds": "Worlds",
}


def stage_title(stage: str) -> str:
    return STAGE_TITLES.get(stage, stage.capitalize())


def stage_page(stage: str) -> str:
    return f"{PAGES}/{stage}.html"


@dataclass(frozen=True)
class Picture:
    """What the pages need of a `Figure`."""

    name: str
    title: str
    caption: str
    tables: tuple[str, ...]
    animated: bool = False

    def suffixes(self, formats: list[str]) -> list[str]:
        return formats + ["gif"] * self.animated


@dataclass
class Folder:
    """What is shown of one entry."""

    stage: str
    name: str
    path: str
    subject: str
    figures: dict[str, Picture] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)
    seed: int | None = None
    task: str = ""  # of a dataset or a model
    study: str = ""

    @property
    def page(self) -> str:
        return f"{PAGES}/{self.path}/index.html"

    def table_file(self, stem: str) -> str:
        return f"{self.path}/{stem}.parquet"

    def figure_file(self, figure: Picture, suffix: str) -> str:
        return f"{self.path}/figures/{figure.name}.{suffix}"


@dataclass(frozen=True)
class Absence:
    """A result that the config asks for and the report cannot show."""

    rule: str
    folder: str
    cause: str  # why its job failed; empty if it has yet to run on the present settings


@dataclass(frozen=True)
class Evidence:
    """Where a claim's support is shown. Figures and tables come after the name of their stage."""

    figures: tuple[tuple[str, str], ...] = ()
    tables: tuple[tuple[str, str], ...] = ()
    if_untested: str = ""  # why, should the run hold no measure of it


class Contents(BaseModel):
    folders: list[Folder]
    config: dict[str, dict[str, Any]] = {}  # settings, by section and entry
    claims: dict[str, Claim] = {}
    evidence: dict[str, Evidence] = {}  # by claim
    amended: dict[str, Claim | None] = {}  # as first declared; None for one that the config adds
    formats: list[str] = ["png", "pdf"]
    provenance: list[str] = []  # the records of the jobs behind it, under the results folder
    absent: list[Absence] = []
