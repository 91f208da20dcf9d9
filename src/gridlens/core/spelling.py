"""Settings as people type them, rewritten to the one spelling that their model accepts."""

import re
from contextlib import suppress
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

# `--config` hands over even these as text.
NULLS = ("", "~", "null")


def setting_name(typed: Any) -> str:
    """`Learning-Rate` and `learning rate` are `learning_rate`."""
    return re.sub(r"[- ]", "_", str(typed).strip().lower())


def with_setting_names(given: dict[Any, Any]) -> dict[Any, Any]:
    """The mapping with its keys respelt, but for one whose right spelling is there as well."""
    respelt: dict[Any, Any] = {}
    for key, value in given.items():
        name = setting_name(key)
        respelt[key if name in given or name in respelt else name] = value
    return respelt


def respell(kind: Any, given: Any) -> Any:
    """`given` as the type `kind` wants it. What fits no type is left for validation to refuse."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return respell(parts[0], given)
    if origin in (Union, UnionType):
        return respell_optional(parts[0], given) if parts[1:] == (NoneType,) else given
    if isinstance(given, dict):
        if origin is dict:
            return {key: respell(parts[1], value) for key, value in given.items()}
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            fields = kind.model_fields
            return {
                key: respell(fields[key].annotation, value) if key in fields else value
                for key, value in with_setting_names(given).items()
            }
    elif origin is list:
        if isinstance(given, str):
            given = [part.strip() for part in given.split(",")]
        if isinstance(given, list):
            return [respell(parts[0], part) for part in given]
    elif isinstance(given, str):
        if origin is Literal:
            return {setting_name(part): part for part in parts}.get(setting_name(given), given)
        if kind is int:
            return whole_number(given)
    return given


def respell_optional(kind: Any, given: Any) -> Any:
    # For a list or a switch, `none` would more likely mean "off" than "the default".
    nulls = (*NULLS, "none") if kind is int else NULLS
    is_null = isinstance(given, str) and given.lower() in nulls
    return None if is_null and kind is not str else respell(kind, given)


def whole_number(text: str) -> int | str:
    """The number that `1e5` or `100,000` stands for; any other text as it is."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3}){1,5}", text):
        return int(text.replace(",", ""))
    if re.fullmatch(r"[\d.]{1,20}[eE]\+?\d\d?", text):
        with suppress(ArithmeticError):
            number = Decimal(text)
            if number == int(number):
                return int(number)
    return text
