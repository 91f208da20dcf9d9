"""The base of every stage's settings, and their errors in plain words."""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from gridlens.core.errors import GridlensError

NAME_PATTERN = r"[^\W_][\w.+=-]{0,149}"


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(
            f"{name!r} cannot name a folder: start with a letter or digit, then use up to 149 "
            "letters, digits and _ . + = -"
        )
    return name


def check_distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"{seeds} repeats a seed")
    return seeds


Name = Annotated[str, AfterValidator(check_name)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[list[Seed], Field(min_length=1), AfterValidator(check_distinct)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if isinstance(given, dict):
            for key in given.keys() - cls.model_fields.keys():
                raise ValueError(unknown("setting", str(key), list(cls.model_fields)))
        return given


def unknown(kind: str, name: str, known: list[str]) -> str:
    """Words for a name that is not among the known ones, with the likeliest one meant."""
    close = difflib.get_close_matches(name.lower(), known, n=1)
    if close:
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}; known: {', '.join(known) or 'none'}"


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], given: Any, place: str) -> Model:
    """Validate `given`, or raise an error that names each bad setting under `place`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise GridlensError("\n".join(describe(error, place))) from None


def describe(error: ValidationError, place: str) -> Iterator[str]:
    for fault in error.errors():
        where = ".".join([place, *(str(part) for part in fault["loc"] if part != "[key]")])
        if fault["type"] == "value_error":
            yield f"{where}: {fault['msg'].removeprefix('Value error, ')}"
        elif fault["type"] == "missing":
            yield f"{where}: is required"
        else:
            yield f"{where}: {fault['msg']}, not {fault['input']!r:.80}"
