"""A model entry's `research:` settings: which parts run, and their sizes."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from gridlens.core.settings import Name, Settings
from gridlens.trajectories.vocabulary import Object

Part = Literal[
    "discovery",
    "search",
    "replays",
    "circuits",
    "steering",
    "returns",
    "dynamics",
    "detector",
    "causes",
]
# An edit changes a cell's object channel alone, or its object, colour and state.
Kind = Literal["channel", "whole"]


class Discovery(Settings):
    items: int = Field(128, ge=2, le=4096)  # the longest embeddings among the items that vary
    similarity: float = Field(0.5, gt=0, lt=1)  # the mean absolute cosine that joins two groups
    windows: int = Field(128, ge=4, le=100_000)  # of the data, on which effects are measured


class Search(Settings):
    objects: Annotated[list[Object], Field(min_length=1)] | None = None  # the study's by default
    kinds: Annotated[list[Kind], Field(min_length=1)] = ["channel", "whole"]
    # For each kind and scenario. Past this, only the decoys that are strongest alone are paired.
    pairs: int = Field(120_000, ge=1, le=5_000_000)
    largest: int = Field(8, ge=2, le=100)  # the size at which the greedy search gives up
    beam: int = Field(8, ge=1, le=1000)  # the most sets of each size that it grows further
    weak: int = Field(20, ge=1, le=400)  # the most weak decoys placed at once


class Replays(Settings):
    episodes: int = Field(200, ge=1, le=100_000)


class Steering(Settings):
    coefficients: Annotated[list[float], Field(min_length=1, max_length=100)] = [
        *(-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)
    ]
    # Each is a file of numbers, or weights of vocabulary items such as `{"key (0,5)": 1}`.
    directions: dict[Name, str | dict[str, float]] = {}

    @property
    def files(self) -> dict[str, str]:
        return {name: given for name, given in self.directions.items() if isinstance(given, str)}


class Returns(Settings):
    points: int = Field(101, ge=11, le=10_001)


class Research(Settings):
    parts: list[Part] = list(get_args(Part))
    discovery: Discovery = Discovery()
    search: Search = Search()
    replays: Replays = Replays()
    steering: Steering = Steering()
    returns: Returns = Returns()
    detector: Replays = Replays()
