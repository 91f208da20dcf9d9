"""Settings of the search, the replays, the detector and the defence; and a user's edit."""

from typing import Annotated, Literal

from pydantic import Field

from gridlens.core.settings import Settings
from gridlens.trajectories.vocabulary import Colour, Object

# An edit changes a cell's object channel alone, or its object, colour and state.
Kind = Literal["channel", "whole"]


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


class Defence(Settings):
    rounds: int = Field(6, ge=1, le=1000)  # of attacking and then training


class GivenEdit(Settings):
    x: int = Field(ge=0)
    y: int = Field(ge=0)
    object: Object
    colour: Colour | None = None
    step: int | None = Field(None, ge=0)  # of the view that it changes; by default, the world
