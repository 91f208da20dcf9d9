"""What must be true for a claim to hold. Each package's claims.yaml states it for its own."""

import math
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from gridlens.core.paths import PACKAGE
from gridlens.core.settings import Settings, parse
from gridlens.core.yaml_files import read_yaml


class Claim(Settings):
    stage: str = ""  # by default the scope of the analysis that measures it
    statement: str
    measure: str
    control: str
    measure_of: str | None = None  # another claim, whose measures it judges by its own criteria
    article: float | None = None
    source: str = ""  # where `article` comes from
    cases: Literal["items", "shared_items"] | None = None
    at_least: float | None = None
    at_most: float | None = None
    versus_control: Literal["above", "below"] | None = None
    margin: NonNegativeFloat = 0  # by how much the measure must beat its control
    bounds: tuple[float | None, float | None] = (None, None)  # that the measure cannot pass
    spread: PositiveFloat | None = None  # the standard deviation between seeds to allow for
    fails_only_if: str | None = None  # another claim, which must hold before this one can fail
    # Why a run may leave it untested.
    needs: str = ""  # completes "It needs …", where its analysis can run and not measure it
    rests_on_cells: bool = False  # of the study, so the seed that they were chosen on is no test

    @property
    def least(self) -> float:
        return -math.inf if self.bounds[0] is None else self.bounds[0]

    @property
    def most(self) -> float:
        return math.inf if self.bounds[1] is None else self.bounds[1]

    @property
    def allowed_spread(self) -> float:
        """By default 0.1, or a tenth of the criterion for a measure on a larger scale."""
        return self.spread or max(1, abs(self.at_least or 0), abs(self.at_most or 0)) / 10

    @model_validator(mode="after")
    def check_decidable(self) -> Self:
        if self.at_least is None and self.at_most is None and self.versus_control is None:
            raise ValueError("could never fail: give at_least, at_most or versus_control")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("could never hold: at_least exceeds at_most")
        if self.least >= self.most:
            raise ValueError("bounds: give the measure's least value, then its greatest")
        if self.margin and not self.versus_control:
            raise ValueError("margin needs versus_control")
        return self


def read_claims(path: Path) -> dict[str, Claim]:
    return {
        name: parse(Claim, given, f"{path.name}: {name}") for name, given in read_yaml(path).items()
    }


@cache
def shipped_claims() -> dict[str, Claim]:
    files = sorted(PACKAGE.glob("*/*claims.yaml"))
    return {name: claim for file in files for name, claim in read_claims(file).items()}


def shipped(names: str) -> dict[str, Claim]:
    """The shipped claims with these names, which spaces set apart."""
    return {name: shipped_claims()[name] for name in names.split()}
