"""The `models:` section, expanded over sweeps and seeds into one run a results folder."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, StringConstraints, field_validator

from gridlens.config import Config, merge
from gridlens.core.settings import Seeds, Settings, check_name, parse, unknown
from gridlens.core.spelling import with_setting_names
from gridlens.models.settings import Recipe

MAX_RUNS = 10_000


class Analyses(Settings):
    study: str | None = None  # by default the one for the model's task; `none` for no study
    figures: bool = True
    play_episodes: int = Field(100, ge=1, le=100_000)  # for each return and policy
    research: dict[str, Any] | None = None  # that stage checks its own settings


class Repeats(Settings):
    seeds: Seeds = [0]
    sweep: dict[str, Annotated[list[str | None], Field(min_length=1)]] = {}

    @field_validator("sweep")
    @classmethod
    def check_swept(cls, sweep: dict[str, Any]) -> dict[str, Any]:
        sweep = with_setting_names(sweep)
        if sweep.keys() & {"seed", "seeds", "sweep"}:
            raise ValueError("takes settings of the model; give `seeds:` beside it")
        return sweep


class Trained(Recipe, Analyses, Repeats):
    dataset: str


class Imported(Analyses):
    checkpoint: str
    sha256: Annotated[str, StringConstraints(to_lower=True, pattern="^[0-9a-fA-F]{64}$")] | None = (
        None
    )
    dataset: str | None = None  # for analyses of data; by default the teacher plays the task

    @property
    def is_remote(self) -> bool:
        return self.checkpoint.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Run:
    name: str  # of the folder
    entry: str  # as the config names it
    subject: str  # the entry with its swept settings: what the seeds repeat
    seed: int | None
    swept: Mapping[str, Any]
    settings: Trained | Imported


def nested(path: str, value: str | None) -> dict[str, Any]:
    first, _, rest = path.partition(".")
    return {first: nested(rest, value) if rest else value}


def looked_up(settings: Settings, path: str) -> Any:
    value: Any = settings
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else getattr(value, part)
    return value


def trained_runs(config: Config, entry: str, given: Mapping[str, Any]) -> Iterator[Run]:
    place = f"{config.origin}: models.{entry}"
    # The other settings need only make sense once the swept ones have joined them.
    base = parse(Repeats, {key: given[key] for key in given.keys() & Repeats.model_fields}, place)
    if (count := math.prod(map(len, base.sweep.values())) * len(base.seeds)) > MAX_RUNS:
        raise config.error(f"models.{entry}: makes {count:,} models; the limit is {MAX_RUNS:,}")
    for values in itertools.product(*base.sweep.values()):
        chosen, varied = dict(zip(base.sweep, values, strict=True)), {**given, "sweep": {}}
        for path, value in chosen.items():
            varied = merge(varied, nested(path, value))
        settings = parse(Trained, varied, place)
        swept = {path: looked_up(settings, path) for path in chosen}
        labels = (f"{path}={value or 'none'}" for path, value in chosen.items())
        subject = "-".join([entry, *labels])
        for seed in base.seeds:
            yield Run(f"{subject}-seed{seed}", entry, subject, seed, swept, settings)


def entry_runs(config: Config, entry: str, given: Any) -> Iterator[Run]:
    if not isinstance(given, Mapping):
        raise config.error(f"models.{entry}: expected settings with a dataset or a checkpoint")
    if "checkpoint" in given:
        settings = parse(Imported, given, f"{config.origin}: models.{entry}")
        yield Run(entry, entry, entry, None, {}, settings)
    else:
        yield from trained_runs(config, entry, given)


def model_runs(config: Config, datasets: list[str]) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    for entry, given in config.entries("models").items():
        for run in entry_runs(config, entry, given):
            if run.settings.dataset not in [None, *datasets]:
                fault = unknown("dataset", str(run.settings.dataset), datasets)
                raise config.error(f"models.{entry}.dataset: {fault}")
            try:
                check_name(run.name)
            except ValueError as error:
                raise config.error(f"models.{entry}: {error}") from None
            if runs.setdefault(run.name.casefold(), run) is not run:
                raise config.error(f"models.{entry}: two models would share the folder {run.name}")
        if len(runs) > MAX_RUNS:
            raise config.error(f"models: makes more than the limit of {MAX_RUNS:,} models")
    config.resolved["models"] = {run.subject: run.settings for run in runs.values()}
    return {run.name: run for run in runs.values()}
