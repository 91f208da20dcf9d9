"""The record of an analysis. Its rules, target, report section and staleness all follow from it.

A record names its functions as `module:function`, so planning a run imports none of them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from gridlens.core.claims import Claim
from gridlens.core.entry import Entry, Output
from gridlens.core.settings import Settings

__all__ = ["Analysis", "Claim", "Cost", "Figure", "Scope", "Settings"]

# An analysis runs once for each entry of its scope. `report` has one entry, the whole config.
Scope = Literal[
    "datasets", "models", "comparisons", "sweeps", "counterfactuals", "worlds", "report"
]
E = TypeVar("E", bound=Entry)


def always(entry: Any) -> bool:
    return True


def never(entry: Any) -> bool:
    return False


def nothing(entry: Any) -> dict[str, Any]:
    return {}


class Cost(NamedTuple):
    """What a job asks a scheduler for."""

    memory_mb: float = 1000
    minutes: float = 5
    threads: int = 1


@dataclass(frozen=True)
class Figure:
    name: str  # of its files in figures/, and of its target
    title: str
    caption: str  # how to read it, in plain text
    tables: Sequence[str]  # every table that it draws, the main one first
    draw: str  # takes those `Tables`, and returns a matplotlib figure
    animate: str = ""  # takes the same, and returns the frames of a GIF as Pillow images
    applies: Callable[[Any], Any] = always  # to an entry
    # Those that it is evidence for. A claim that no figure names gets all of its analysis's.
    claims: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis(Generic[E]):
    name: str = ""  # of its rule; for a user's analysis, its key in the config
    scope: Scope
    compute: str  # takes a `Job`, and returns a `Result`
    help: str = ""  # what its target makes, in one line
    target: str = ""  # by default its part; several analyses may share one

    # What it reads.
    # Other analyses' outputs: their names, or a function that finds them in other entries.
    inputs: Sequence[str] | Callable[[E], Mapping[str, Output | list[Output]]] = ()
    settings: type[Settings] | None = None  # its own
    reads: Callable[[E], Mapping[str, Any]] = nothing  # the entry's settings that it depends on
    sources: Callable[[E], Mapping[str, str]] = nothing  # users' files, by their setting

    # What it makes.
    tables: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # other outputs; a folder ends in `/`
    folder: str = ""  # under the results, if that is not the entry's own
    figures: Sequence[Figure] = ()
    claims: Mapping[str, Claim] = field(default_factory=dict)
    measures: str = ""  # the table that holds their measures, if not NAME_measures

    # When it runs.
    applies: Callable[[E], Any] = always  # whether it can
    chosen: Callable[[E], Any] = always  # whether the entry asks for it
    part: str = ""  # its name in `research:`, if only that section or its own target asks for it
    unasked: Callable[[E], Any] = never  # whether the default target makes that part all the same
    requires: str = ""  # what an entry must have for it to run, as in `a map with rooms`
    check: Callable[[E], Any] = nothing  # raises `GridlensError` on bad input, before any job

    # How it runs.
    cost: Cost | Callable[[E], Cost] = Cost()  # noqa: RUF009
    drawing_mb: Callable[[E], float] = lambda entry: 700
    device: Callable[[E], str] | None = None  # `auto`, `cpu` or `cuda`, if it can use a GPU
    alone: bool = False  # whether each job gets a cluster submission of its own
    group: str = ""  # or else which jobs of its entry share one; by default its part's or scope's
    downloads: bool = False  # so it runs where Snakemake does, since nodes may have no network
    expensive: bool = False  # so superseded outputs are set aside, never deleted
    workspace: str = ""  # a folder from which a killed job resumes, kept until the job is done
    priority: int = 0

    @property
    def rule(self) -> str:
        return self.name or f"research_{self.part}"

    @property
    def measures_table(self) -> str:
        return self.measures or (f"{self.part or self.name}_measures" if self.claims else "")
