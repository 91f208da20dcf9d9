"""A stage's folders, arranged so that seeds and models stand side by side."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gridlens.report.contents import Folder, Picture, stage_page, stage_title
from gridlens.report.findings import JudgedClaim, Row, by_entry

MAX_TASKS = 2  # that the front page pictures


def by_subject(folders: Sequence[Folder]) -> dict[str, list[Folder]]:
    groups: dict[str, list[Folder]] = {}
    for folder in folders:
        groups.setdefault(folder.subject, []).append(folder)
    return groups


def strips(folders: Sequence[Folder]) -> list[list[Folder]]:
    """A strip for the seeds of each subject, after one for all the subjects with a single run."""
    groups = by_subject(folders).values()
    singles = [group[0] for group in groups if len(group) == 1]
    return [singles] * bool(singles) + [group for group in groups if len(group) > 1]


def one_a_task(folders: Iterable[Folder]) -> list[Folder]:
    firsts: dict[str, Folder] = {}
    for folder in folders:
        firsts.setdefault(folder.task, folder)
    return list(firsts.values())[:MAX_TASKS]


@dataclass
class Stage:
    name: str
    folders: list[Folder]
    findings: list[JudgedClaim]
    settings: Mapping[str, Any]  # by subject

    @property
    def title(self) -> str:
        return stage_title(self.name)

    @property
    def page(self) -> str:
        return stage_page(self.name)

    @cached_property
    def subjects(self) -> dict[str, list[Folder]]:
        return by_subject(self.folders)

    @cached_property
    def rows(self) -> list[Row]:
        return [row for finding in self.findings for row in finding.rows]

    @cached_property
    def rows_about(self) -> dict[str, list[Row]]:
        return {subject: [] for subject in self.subjects} | by_entry(self.rows)

    @property
    def tested_first(self) -> list[Folder]:
        """In the order of the claims that test them."""
        rank = {subject: place for place, subject in enumerate(by_entry(self.rows))}
        return sorted(self.folders, key=lambda folder: rank.get(folder.subject, len(rank)))

    def offering(self, view: str, views: Mapping[str, Sequence[str]]) -> list[Folder]:
        """Some runs that have this interactive view."""
        return one_a_task(each for each in self.tested_first if view in views[each.path])

    def pictures(self, preferred: Sequence[str]) -> list[tuple[Folder, Picture]]:
        """Some runs, each with the first of the preferred figures that it has, or else any."""

        def best(folder: Folder) -> Picture:
            names = (name for name in [*preferred, *folder.figures] if name in folder.figures)
            return folder.figures[next(names)]

        folders = one_a_task(each for each in self.tested_first if each.figures)
        # A dataset's few lines of text leave room for one.
        return [(each, best(each)) for each in folders[: None if self.name == "models" else 1]]

    @cached_property
    def untested(self) -> dict[str, list[JudgedClaim]]:
        """By the reason."""
        groups: dict[str, list[JudgedClaim]] = {}
        for finding in self.findings:
            if not finding.rows:
                groups.setdefault(finding.evidence.if_untested, []).append(finding)
        return groups

    def seeds(self, subject: str) -> list[int]:
        settings = self.settings.get(subject, {})
        return settings.get("seeds") or ([settings["seed"]] if "seed" in settings else [])

    @cached_property
    def gallery(self) -> list[tuple[Picture, list[list[Folder]]]]:
        """Each figure once, with the folders that have it."""
        owners: dict[Picture, list[Folder]] = {}
        for folder in self.folders:
            for figure in folder.figures.values():
                owners.setdefault(figure, []).append(folder)
        return [(figure, strips(owners[figure])) for figure in in_order(list(owners))]


def in_order(figures: Sequence[Picture]) -> list[Picture]:
    """Those that an article numbers (`fig05_norms`) by their number, then the others."""

    def rank(figure: Picture) -> tuple[bool, str]:
        numbered = figure.name.startswith("fig") and figure.name[3:4].isdigit()
        return not numbered, figure.name if numbered else ""

    return sorted(figures, key=rank)
