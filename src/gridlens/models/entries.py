"""The entries that analyses of models run on: one model, those of a study, and those of a sweep."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gridlens.config import Config
from gridlens.core.entry import Deferred, Entry, Output, plain
from gridlens.core.errors import GridlensError
from gridlens.core.fingerprint import Fingerprints
from gridlens.core.paths import locate
from gridlens.core.settings import Settings, check_name, parse, unknown
from gridlens.models.architecture import Architecture
from gridlens.models.checkpoint_settings import architecture_of, read_settings, task_of
from gridlens.models.section import MAX_MODELS, Imported, expanded
from gridlens.models.settings import costliest
from gridlens.studies.choice import NONE, Studies
from gridlens.studies.proposed import largest_proposal
from gridlens.studies.settings import Study
from gridlens.trajectories.entries import DatasetEntry
from gridlens.trajectories.settings import Task

PROPOSALS = "gridlens.studies.proposed"
STUDY_NEEDED = "a study, written or proposed"


@dataclass(eq=False, kw_only=True)
class ModelEntry(Entry):
    """For a `checkpoint:` address, its task, shape and study are known once it is downloaded."""

    settings: Any  # `Trained` or `Imported`
    entry: str  # as the config names it
    dataset: DatasetEntry | None
    research: Any  # its `research:` settings
    studies: Studies
    hashes: Fingerprints
    results: str
    first_seed: "ModelEntry | None" = None  # of its subject, unless it is that one itself

    @property
    def is_imported(self) -> bool:
        return isinstance(self.settings, Imported)

    @property
    def awaited(self) -> list[Output]:
        return [Output(self, "download")] if self.is_imported and self.settings.is_remote else []

    @property
    def checkpoint(self) -> Path:
        if self.awaited:
            return Path(self.results, "downloads", f"{self.name}.pt")
        return locate(self.settings.checkpoint)

    @cached_property
    def task_and_shape(self) -> tuple[Task, Architecture]:
        if self.dataset and not self.is_imported:
            return self.dataset.settings, costliest(self.settings, self.dataset.settings)
        stored = self.hashes.remembered(self.checkpoint, read_settings)
        task = task_of(stored, self.checkpoint)
        if self.dataset and not self.dataset.settings.same_task(task):
            raise GridlensError(f"{self.place}.dataset: is not of the checkpoint's task, {task}")
        return task, architecture_of(stored, self.checkpoint)

    @property
    def task(self) -> Task:
        return self.task_and_shape[0]

    @property
    def shape(self) -> Architecture:
        """For sizing jobs: where the data will decide the context, this has the longest."""
        return self.task_and_shape[1]

    @property
    def task_modules(self) -> list[str]:
        return self.dataset.task_modules if self.dataset else []

    @cached_property
    def study_name(self) -> str | None:
        return self.studies.choose(self.task, self.settings.study, f"models.{self.entry}")

    @property
    def study(self) -> Study | None:
        """Its written study. Without one it gets a proposed study, which only jobs can read."""
        return self.studies.by_name.get(self.study_name or "")

    @property
    def is_studied(self) -> bool:
        return self.settings.study != NONE

    @property
    def largest_study(self) -> Study:
        """For sizing jobs."""
        return self.study or largest_proposal(self.task)

    def its_study(self, *names: str, reader: str = "read_if_any") -> dict[str, Any]:
        """For an analysis that reads the study, if there is one: all of it, or some settings.

        One seed's proposal serves all seeds of a subject, so that the others can test it.
        """
        if self.study or not self.is_studied:
            return {"study": self.study and plain(self.study, *names)}
        proposal = Output(self.first_seed or self, "proposed_study")
        return {"study": Deferred(proposal, f"{PROPOSALS}:{reader}")}

    def needed_study(self, *names: str) -> dict[str, Any]:
        """The same for one that has nothing to do without a study."""
        return self.its_study(*names, reader="read")

    def check_study(self) -> None:
        if self.study_name:
            self.studies.check(self.study_name)

    def parts(self, by_default: bool = True) -> Sequence[str]:
        return () if by_default and self.settings.research is None else self.research.parts

    def find(self, name: str) -> Output | list[Output]:
        match name:
            case "steps" if self.dataset:
                return Output(self.dataset, name)
            case "steps":
                return Output(self, "teacher_steps")
            case "layouts":
                return [Output(self.dataset, name)] if self.dataset and not self.is_imported else []
            case "download":
                return self.awaited
        return Output(self, name)


def on_study(check: Callable[[ModelEntry], None] = ModelEntry.check_study) -> dict[str, Any]:
    """What the records of analyses share that run a model in its study's scenarios."""
    return {
        "scope": "models",
        "applies": lambda model: model.is_studied,
        "reads": ModelEntry.needed_study,
        "check": check,
        "requires": STUDY_NEEDED,
    }


@dataclass(eq=False, kw_only=True)
class SweepEntry(Entry):
    models: list[ModelEntry] = field(default_factory=list)

    def find(self, name: str) -> list[Output]:
        return [Output(model, name) for model in self.models]


@dataclass(eq=False, kw_only=True)
class ComparisonEntry(Entry):
    """The models that share a study, which is its `settings`."""

    candidates: Sequence[ModelEntry]

    @cached_property
    def awaited(self) -> list[Output]:
        return [download for model in self.candidates for download in model.awaited]

    @cached_property
    def models(self) -> list[ModelEntry]:
        return [model for model in self.candidates if model.study_name == self.name]

    @property
    def task_modules(self) -> list[str]:
        return self.settings.modules

    def parts(self, by_default: bool = True) -> list[str]:
        trained = (model for model in self.models if not model.is_imported)
        return list({part for model in trained for part in model.parts(by_default)})

    def find(self, name: str) -> list[Output]:
        return [Output(model, name) for model in self.models]


@dataclass(eq=False, kw_only=True)
class FurtherSeeds(ComparisonEntry):
    """The seeds that test a subject's proposed study. Its `settings` are theirs."""

    @cached_property
    def models(self) -> list[ModelEntry]:
        return list(self.candidates)

    @property
    def task_modules(self) -> list[str]:
        return self.models[0].task_modules


def model_entries(
    config: Config,
    datasets: Mapping[str, DatasetEntry],
    studies: Studies,
    research: type[Settings],
    hashes: Fingerprints,
) -> dict[str, ModelEntry]:
    models: dict[str, ModelEntry] = {}
    for entry, given in config.entries("models").items():
        place = f"{config.origin}: models.{entry}"
        for found in expanded(config, entry, given):
            settings, name = found["settings"], found["name"]
            if settings.dataset not in [None, *datasets]:
                fault = unknown("dataset", settings.dataset, list(datasets))
                raise GridlensError(f"{place}.dataset: {fault}")
            try:
                check_name(name)
            except ValueError as error:
                raise GridlensError(f"{place}: {error}") from None
            if name.casefold() in models:
                raise GridlensError(f"{place}: two models would share the folder {name}")
            models[name.casefold()] = ModelEntry(
                **found,
                place=place,
                entry=entry,
                dataset=datasets.get(settings.dataset),
                research=parse(research, settings.research, f"{place}.research"),
                studies=studies,
                hashes=hashes,
                results=config.results,
            )
        if len(models) > MAX_MODELS:
            raise config.error(f"models: makes more than the limit of {MAX_MODELS:,} models")
    firsts: dict[str, ModelEntry] = {}
    for model in sorted(models.values(), key=lambda model: model.seed or 0):
        model.first_seed = firsts.get(model.subject)
        firsts.setdefault(model.subject, model)
    return {model.name: model for model in models.values()}


def sweep_entries(models: Sequence[ModelEntry]) -> dict[str, SweepEntry]:
    sweeps: dict[str, SweepEntry] = {}
    for model in models:
        if model.swept:
            sweep = sweeps.setdefault(model.entry, SweepEntry(name=model.entry, place=model.place))
            sweep.models.append(model)
    return sweeps


def comparison_entries(
    models: Sequence[ModelEntry], studies: Studies
) -> dict[str, ComparisonEntry]:
    further: dict[str, list[ModelEntry]] = {}
    for model in models:
        if model.first_seed and model.is_studied and not model.study:
            further.setdefault(f"{model.subject}-proposed", []).append(model)
    proposed: dict[str, ComparisonEntry] = {
        name: FurtherSeeds(name=name, place=own[0].place, settings=own[0].settings, candidates=own)
        for name, own in further.items()
    }
    return proposed | {
        name: ComparisonEntry(
            name=name, place=studies.place(name), settings=study, candidates=models
        )
        for name, study in studies.by_name.items()
    }
