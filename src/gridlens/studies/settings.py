"""Settings of a study. Cells are (x, y): of the world in factors, of the agent's view elsewhere."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from gridlens.core.settings import Name, Settings, unknown
from gridlens.trajectories.settings import Task
from gridlens.trajectories.vocabulary import CELL_PARTS, CHANNELS, OBJECTS, Action, Colour, Object

Coordinate = Annotated[int, Field(ge=0)]
Cell = tuple[Coordinate, Coordinate]
Walk = Annotated[list[Action], Field(max_length=500)]
Direction = Literal["east", "south", "west", "north"]  # in minigrid's order

ORIGINAL, FLIPPED = "original", "flipped"
# A factor becomes a column beside these.
TAKEN_COLUMNS = {
    *("rtg", "edit", "logit_diff", "restored", "reason", "projection", "coefficient"),
    *("x", "y", "draw", "cells", "model", "subject", "seed", "published", "moved_along", "undone"),
    # The search.
    *("frame", "kind", "object", "decoy", "decoys", "move", "first", "second", "goal", "factor"),
    *("size", "met", "original", "should_change", "changed", "changed_at_random", "random"),
    *("clean_outcome", "outcome", "reversed", "arm", "count", "of_two_strong", "spearman"),
    *("spearman_at_random", "top_by_map", "top_at_random", "top_possible"),
    # The open questions.
    *("layer", "head", "site", "token", "token_name", "vector", "untrained", "low", "high"),
    *("scenario", "best_pair", "study_decoys", "success", "pair_cosine", "explained_variance"),
    *("decoy_strength", "reversing_pairs"),
}


def part_of(channel: str) -> int:
    """Which of a cell's three numbers holds it."""
    return [channel in names for names in CELL_PARTS.values()].index(True)


def check_channel(name: str) -> str:
    if name not in CHANNELS:
        raise ValueError(unknown("object, colour or state", name, [*CHANNELS]))
    return name


Channel = Annotated[str, AfterValidator(check_channel)]


class Factor(Settings):
    """A binary choice: the object, colour or state at a cell of the world, or a mission's word."""

    cell: Cell | None = None
    word: int | None = Field(None, ge=0)  # its position in the mission
    values: tuple[str, str]

    @property
    def part(self) -> int:
        return part_of(self.values[0])

    @property
    def channels(self) -> tuple[str, ...]:
        """Its values, unless they are words other than two objects, colours or states."""
        are_channels = any({*self.values} <= {*names} for names in CELL_PARTS.values())
        return self.values if are_channels else ()

    @property
    def is_object(self) -> bool:
        return self.cell is not None and self.values[0] in OBJECTS

    @model_validator(mode="after")
    def check_values(self) -> Self:
        if (self.cell is None) == (self.word is None):
            raise ValueError("give either `cell` or `word`")
        for value in self.values:
            if self.cell is None and not re.fullmatch(r"\w+|\S", value):
                raise ValueError(f"values: {value!r} is not one word")
            if self.cell is None and value != value.lower():
                raise ValueError(f"values: write {value!r} in lower case, as models read it")
            if self.cell is not None and value not in CHANNELS:
                raise ValueError(
                    f"values: {unknown('object, colour or state', value, [*CHANNELS])}"
                )
        if self.cell is not None and not self.channels:
            raise ValueError("values: give two objects, two colours or two states")
        return self


class Change(Settings):
    """One cell of one frame, overwritten. `[x, y]` is short for `{cell: [x, y]}`."""

    cell: Cell
    frame: int = Field(0, ge=0)
    put: Object | None = None  # by default the study's decoy
    colour: Colour | None = None  # by default only the object channel changes

    @model_validator(mode="before")
    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"cell": given} if isinstance(given, list | tuple) else given

    def at(self, cell: Cell) -> "Change":
        return self.model_copy(update={"cell": cell})


class Subset(Settings):
    cells: Annotated[list[Cell], Field(min_length=2)]
    # Cells that are expected to share an axis, if the subset has several axes.
    groups: list[Annotated[list[Cell], Field(min_length=2)]] = []


class Published(Settings):
    """Restored shares that a paper gives for the checkpoint with this checksum."""

    sha256: str
    source: str
    restored: dict[str, list[float]]  # by edit, in the order of the scenarios


class Subsets(Task):
    """The part of a study that the geometry depends on."""

    cue: str  # the factor that edits attack, and the subset whose PC1 stands for it
    objects: tuple[Channel, ...] = ()  # the cue's two, which subsets hold; the first is positive
    subsets: dict[Name, Subset] = {}
    chosen_on: str | None = None  # the `signature` of a model on which its cells were chosen


class Study(Subsets):
    factors: Annotated[dict[Name, Factor], Field(min_length=1, max_length=5)]
    # Make the variants by editing the layout of this reset seed, instead of looking for resets.
    layout_seed: int | None = Field(None, ge=0)
    start: Cell | None = None  # only layouts where the agent starts here
    facing: Direction | None = None  # and faces this way
    walk: Walk  # the decision is read after these actions
    returns: Annotated[list[float], Field(min_length=1, max_length=8)]
    compare: tuple[Action, Action]  # the logit of the first minus that of the second
    edits: dict[Name, list[Change]]
    carrier: list[Channel] = []  # the rest of a decoy, such as the object that bears a colour
    coefficients: Annotated[list[float], Field(min_length=1)] = [-2.0, -1.0, 0.0, 1.0, 2.0]
    views: dict[str, Walk] = {"start": []}  # walks to the views that the figures annotate
    published: Published | None = None

    @property
    def scenario_count(self) -> int:
        return 2 ** len(self.factors) * len(self.returns)

    @property
    def tests(self) -> list[str]:
        return [name for name in self.edits if name != FLIPPED]

    @property
    def joint(self) -> str:
        """The edit with the most decoys."""
        return max(self.tests, key=lambda name: len(self.edits[name]))

    @property
    def singles(self) -> list[str]:
        """The edits that are one of the joint edit's decoys."""
        parts = [[change] for change in self.edits[self.joint]]
        return [name for name in self.tests if name != self.joint and self.edits[name] in parts]

    @property
    def cue_frame(self) -> int:
        """A word is in every frame, and its study attacks the last."""
        return len(self.walk) if self.cue_is_word else self.edits[FLIPPED][0].frame

    @property
    def cue_factor(self) -> Factor:
        return self.factors[self.cue]

    @property
    def cue_is_word(self) -> bool:
        return self.cue_factor.word is not None

    @property
    def positive(self) -> str:
        """The cue's value that its direction points to."""
        return (self.objects or self.cue_factor.values)[0]

    @property
    def carried_by(self) -> list[str]:
        """The object in `carrier`, if there is one."""
        return [name for name in self.carrier if name in OBJECTS]

    def decoy(self, value: str) -> str:
        """What a decoy shows where the cue has this value: the other, or what a word asks for."""
        first, second = self.cue_factor.values
        if not self.cue_is_word:
            return second if value == first else first
        return value if self.objects else self.carried_by[0]

    @property
    def decoys(self) -> list[str]:
        return list(dict.fromkeys(map(self.decoy, self.cue_factor.values)))

    @model_validator(mode="after")
    def check_names(self) -> Self:
        if self.cue not in self.factors:
            raise ValueError(f"cue: {unknown('factor', self.cue, list(self.factors))}")
        places = [(each.cell and each.part, each.cell, each.word) for each in self.factors.values()]
        if len(set(places)) < len(places):
            raise ValueError("factors: two of them set the same thing")
        if FLIPPED not in self.edits or ORIGINAL in self.edits or not self.tests:
            raise ValueError("edits: give `flipped` and at least one other; `original` is implied")
        for name in TAKEN_COLUMNS & self.factors.keys():
            raise ValueError(f"factors: {name!r} is taken by a column of the results; rename it")
        lists = {name: factor.values for name, factor in self.factors.items()}
        for name in ("compare", "objects", "returns"):
            lists[name] = getattr(self, name)
        for name, values in lists.items():
            if len(set(values)) < len(values):
                raise ValueError(f"{name}: {list(values)} repeats a value")
        return self

    @model_validator(mode="after")
    def check_cue(self) -> Self:
        channels = self.cue_factor.channels
        if not channels and (self.objects or self.subsets):
            raise ValueError("the cue's words name nothing in view, so give no objects or subsets")
        if channels and len(self.objects) != 2:
            raise ValueError(f"objects: give the cue's two values, {' and '.join(channels)}")
        if channels and self.cue not in self.subsets:
            raise ValueError(f"cue: {unknown('subset', self.cue, list(self.subsets))}")
        parts = [part_of(name) for name in [*channels[:1], *self.carrier]]
        if len(set(parts)) < len(parts):
            raise ValueError(
                "carrier: with the cue's value, give one object, colour and state at most"
            )
        if 0 not in parts:
            raise ValueError("carrier: name the object that a decoy is, as in `carrier: [ball]`")
        if self.cue_is_word and self.edits[FLIPPED]:
            raise ValueError("edits.flipped: must be [], since flipping a word changes no cell")
        for name, edit in self.edits.items():
            if not edit and not (name == FLIPPED and self.cue_is_word):
                raise ValueError(f"edits.{name}: give at least one change")
        return self

    @model_validator(mode="after")
    def check_places(self) -> Self:
        places = {
            f"edits.{name}": [each.cell for each in edit] for name, edit in self.edits.items()
        }
        for name, subset in self.subsets.items():
            places[f"subsets.{name}"] = subset.cells + [
                cell for group in subset.groups for cell in group
            ]
        for place, cells in places.items():
            if outside := [cell for cell in cells if max(cell) >= self.view_size]:
                raise ValueError(
                    f"{place}: {outside[0]} is outside a view of size {self.view_size}"
                )
        for name, edit in self.edits.items():
            if (frame := max((change.frame for change in edit), default=0)) > len(self.walk):
                raise ValueError(
                    f"edits.{name}: frame {frame} is past the walk's last, {len(self.walk)}"
                )
        return self
