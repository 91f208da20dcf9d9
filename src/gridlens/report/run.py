"""What the workflow tells the report about a run. The Snakefile imports this: keep it light."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from gridlens.core.catalogue import Exhibit, Figure

# Beside index.html, and emptied for each report: hence a name that no user's folder would have.
PAGES = "index_files"
STAGE_TITLES = {
    "datasets": "Datasets",
    "models": "Decision transformers",
    "comparisons": "Comparisons",
    "sweeps": "Sweeps",
    "counterfactuals": "Language models",
    "worlds": "Grid worlds",
}


def stage_title(stage: str) -> str:
    return STAGE_TITLES.get(stage, stage.capitalize())


@dataclass(frozen=True)
class Run:
    exhibits: Sequence[Exhibit]
    config: Mapping[str, Mapping[str, Any]]  # settings, by section and entry
    input_files: Mapping[str, str]  # checksums, by the name that the config gives

    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


def describe_run(
    exhibits: Sequence[Exhibit],
    resolved: Mapping[str, Mapping[str, BaseModel]],
    used_studies: Collection[str | None],
    input_files: Mapping[str, str],
) -> Run:
    config = {
        section: {
            name: entry.model_dump(mode="json")
            for name, entry in entries.items()
            # Shipped studies are resolved whether or not a model uses them.
            if section != "studies" or name in used_studies
        }
        for section, entries in resolved.items()
    }
    filled = {section: entries for section, entries in config.items() if entries}
    return Run(exhibits, filled, dict(sorted(input_files.items())))


@dataclass
class Folder:
    """All the exhibits of one folder."""

    stage: str
    name: str
    path: str
    subject: str
    figures: dict[str, Figure] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)

    @property
    def page(self) -> str:
        return f"{PAGES}/{self.path}/index.html"

    def table_file(self, stem: str) -> str:
        return f"{self.path}/{stem}.parquet"

    def figure_file(self, figure: Figure, suffix: str) -> str:
        return f"{self.path}/figures/{figure.name}.{suffix}"


def folders_of(exhibits: Iterable[Exhibit]) -> list[Folder]:
    """In the order of the stages, then of the config."""
    folders: dict[str, Folder] = {}
    for each in exhibits:
        folder = folders.setdefault(
            each.folder, Folder(each.stage, each.name, each.folder, each.subject or each.name)
        )
        folder.figures |= {figure.name: figure for figure in each.figures}
        stems = [*each.tables, *(figure.table for figure in each.figures), *each.measures]
        folder.tables = list(dict.fromkeys([*folder.tables, *stems]))
    order = list(dict.fromkeys([*STAGE_TITLES, *(folder.stage for folder in folders.values())]))
    return sorted(folders.values(), key=lambda folder: order.index(folder.stage))
