"""Settings of steering, the sweep over returns and attribution."""

from typing import Annotated

from pydantic import Field

from gridlens.core.settings import Name, Settings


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


class Attribution(Settings):
    layouts: int = Field(50, ge=1, le=10_000)  # each gives one decision that matters
