"""What an analysis runs on: a dataset, a model, a language model, a world, or several models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel


class Output(NamedTuple):
    """A table or file of an entry, by the name that its analysis gives it."""

    entry: "Entry"
    name: str


class Deferred(NamedTuple):
    """In place of a setting that an earlier job decides. The file becomes an input of that name."""

    file: Output
    read: str  # as `module:function`, which takes the file's path and gives the setting


@dataclass(eq=False, kw_only=True)
class Entry:
    name: str  # of its folder
    place: str  # where the config gives it, for errors
    settings: Any = None
    subject: str = ""  # what its seeds repeat; by default its name
    seed: int | None = None
    swept: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.subject = self.subject or self.name

    def find(self, name: str) -> Output | list[Output]:
        """What an analysis of this entry means by an input's name."""
        return Output(self, name)

    def pick(self, *names: str) -> dict[str, Any]:
        """Some of its settings, or all of them, as plain data."""
        return plain(self.settings, *names)

    def parts(self, by_default: bool = True) -> Sequence[str]:
        """The parts that the default target makes, or else the target `research`."""
        return ()

    @property
    def task_modules(self) -> Sequence[str]:
        """The user's modules that define its tasks."""
        return ()

    @property
    def awaited(self) -> Sequence[Output]:
        """Downloads without which nobody can say what applies to it."""
        return ()


def plain(settings: BaseModel, *names: str) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(names) or None)
