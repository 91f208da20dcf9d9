"""What an analysis's function is given, and what it returns."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


class Measure(NamedTuple):
    """One measurement for a claim, beside its control."""

    claim: str
    case: str  # the scenario or item; empty if there is only one
    value: float
    control: float
    subject: str | None = None  # by default the job's; `/part` is a part of that
    seed: int | None = None  # likewise


class Result(NamedTuple):
    tables: Mapping[str, Any] = {}  # data frames, Arrow tables or mappings of columns
    measures: Sequence[Measure] = ()
    metadata: Mapping[str, Any] = {}  # stored with each table


def measures_of(
    claim: str, cases: Iterable[str], values: Iterable[float], controls: Iterable[float]
) -> list[Measure]:
    return [Measure(claim, *row) for row in zip(cases, values, controls, strict=True)]


@dataclass(kw_only=True)
class Job:
    """One analysis of one entry. Paths start with the results folder."""

    rule: str
    name: str
    results: str
    functions: Mapping[str, str]  # as `module:function`, by the output that each makes
    inputs: Mapping[str, Any] = field(default_factory=dict)  # a path, or a list of them
    outputs: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # validated, as plain data
    deferred: Sequence[str] = ()  # settings that the function of each name reads from that input
    sources: Mapping[str, str] = field(default_factory=dict)  # users' files, by their setting
    task_modules: Sequence[str] = ()
    libraries: Mapping[str, str] = field(default_factory=dict)  # releases, as the run was planned
    subject: str = ""
    seed: int | None = None
    swept: Mapping[str, Any] = field(default_factory=dict)
    config: str = ""  # the config's files; empty for the examples
    device: str | None = None
    measures: str = ""  # the output that holds them
    workspace: str = ""
    # Known once the job starts.
    threads: int = 1
    fingerprint: str = ""  # of all that its result depends on

    @property
    def input_files(self) -> Iterator[str]:
        for given in self.inputs.values():
            yield from [given] if isinstance(given, str) else given

    @property
    def first_output(self) -> str:
        return next(iter(self.outputs.values()))

    @property
    def log(self) -> Path:
        return Path(self.results, "logs", self.rule, f"{self.name}.log")

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.results}/")

    def parse(self, model: type[Model], key: str | None = None) -> Model:
        """The settings that `model` has fields for, from among all or from those under `key`."""
        given = self.settings[key] if key else self.settings
        known = {name: value for name, value in given.items() if name in model.model_fields}
        return model.model_validate_json(json.dumps(known))
