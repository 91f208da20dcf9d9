"""Every analysis and claim that a config can use: the shipped ones, and the user's own."""

import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, create_model

from gridlens.config import Config
from gridlens.core.analysis import Analysis, Cost, Scope
from gridlens.core.claims import Claim, shipped_claims
from gridlens.core.entry import plain
from gridlens.core.errors import GridlensError, placed
from gridlens.core.fingerprint import Fingerprints
from gridlens.core.own_code import resolve
from gridlens.core.paths import PACKAGE
from gridlens.core.settings import NAME_PATTERN, Settings, parse, unknown

# The order of the report. A package that is not listed comes after these.
PACKAGES = [
    *("trajectories", "models", "claims", "features", "attacks", "mechanisms"),
    *("language", "worlds"),
]
REFERENCE = r"\w+(\.\w+)*:\w+"


@cache
def shipped_analyses() -> list[Analysis[Any]]:
    """Those that each package lists in its analyses.py."""
    found = sorted(file.parent.name for file in PACKAGE.glob("*/analyses.py"))
    return [
        analysis
        for package in dict.fromkeys([*PACKAGES, *found])
        for analysis in import_module(f"gridlens.{package}.analyses").ANALYSES
    ]


def research_settings(analyses: Sequence[Analysis[Any]]) -> type[Settings]:
    """What a model's `research:` may hold: the parts to run, and each one's own settings."""
    parts = list(dict.fromkeys(each.part for each in analyses if each.part))
    own: dict[str, Any] = {
        each.part: (each.settings, Field(default_factory=each.settings))
        for each in analyses
        if each.part and each.settings
    }
    choices: Any = list[Literal[tuple(parts)]]  # type: ignore[misc]
    return create_model("Research", __base__=Settings, parts=(choices, parts), **own)


class Chosen(Settings):
    """An entry of `analyses:`."""

    use: str
    settings: dict[str, Any] | None = None


def load_record(reference: str) -> Analysis[Any]:
    if not re.fullmatch(REFERENCE, reference):
        raise GridlensError(
            f"expected `module:object`, as in my_module:ANALYSIS, not {reference!r}"
        )
    try:
        record = resolve(reference)
    except GridlensError:
        raise
    except Exception as error:
        stem = reference.partition(":")[0].rpartition(".")[2]
        frames = traceback.extract_tb(error.__traceback__)
        own = [f" (line {each.lineno})" for each in frames if Path(each.filename).stem == stem]
        cause = "".join([f"{type(error).__name__}: {error}", *own[-1:]])
        raise GridlensError(f"cannot load {reference}: {cause}") from None
    if not isinstance(record, Analysis):
        raise GridlensError(f"{reference} is a {type(record).__name__}, not an Analysis")
    return record


def check_record(record: Analysis[Any], hashes: Fingerprints) -> None:
    if record.scope not in (scopes := [each for each in get_args(Scope) if each != "report"]):
        raise GridlensError(unknown("scope", record.scope, scopes))
    lists = [record.inputs, record.tables, *(figure.tables for figure in record.figures)]
    if text := next((each for each in lists if isinstance(each, str)), None):
        raise GridlensError(f"inputs and tables are lists, as in [{text!r}]")
    if not isinstance(record.claims, Mapping):
        raise GridlensError("claims go by name, as in {'my_claim': Claim(...)}")
    if not isinstance(record.cost, Cost) and not callable(record.cost):
        raise GridlensError("cost must be a Cost, as in Cost(memory_mb=2000, minutes=10)")
    for name in [*record.tables, *(figure.name for figure in record.figures)]:
        if not re.fullmatch(NAME_PATTERN, name):
            raise GridlensError(f"{name!r} cannot name a file")
    drawing = [name for each in record.figures for name in (each.draw, each.animate) if name]
    for function in [record.compute, *drawing]:
        if not isinstance(function, str) or not re.fullmatch(REFERENCE, function):
            raise GridlensError(f"name a function as text, `module:function`, not {function!r}")
        module = function.partition(":")[0]
        if not hashes.files_of(module):
            raise GridlensError(f"{function}: there is no module {module!r}")
        if module in sys.modules:  # any other might be slow to import
            resolve(function)


def own_analysis(name: str, given: Any, place: str, hashes: Fingerprints) -> Analysis[Any]:
    chosen = parse(Chosen, given, place)
    with placed(place):
        if not name.isidentifier():
            raise GridlensError("the name is also a target, so use only letters, digits and _")
        record = load_record(chosen.use)
        check_record(record, hashes)
    own = plain(parse(record.settings or Settings, chosen.settings, f"{place}.settings"))

    def applies(entry: Any) -> Any:
        try:
            return record.applies(entry)
        except AttributeError as error:
            raise GridlensError(f"{place}: `applies` fails on {entry.name}: {error}") from None

    return replace(
        record,
        applies=applies,
        name=f"compute_{name}",
        target=name,
        part="",
        settings=None,
        reads=lambda entry: {**record.reads(entry), **own},
        # Its claims may stand in the config alone.
        measures=record.measures or f"{name}_measures",
        # A group of its own: one that it shared could wait for itself through another.
        group=record.group or name,
    )


def own_analyses(config: Config, hashes: Fingerprints) -> Iterator[Analysis[Any]]:
    for name, given in config.entries("analyses").items():
        yield own_analysis(name, given, f"{config.origin}: analyses.{name}", hashes)


def declared_claims(own: Sequence[Analysis[Any]], config: Config) -> dict[str, Claim]:
    claims = dict(shipped_claims())
    for analysis in own:
        for name, claim in analysis.claims.items():
            if name in claims:
                raise config.error(f"analyses.{analysis.target}: the claim {name!r} exists already")
            claims[name] = claim.model_copy(update={"stage": claim.stage or analysis.scope})
    return claims


def config_claims(
    declared: Mapping[str, Claim], own: Sequence[Analysis[Any]], config: Config
) -> dict[str, Claim]:
    """The declared claims as `claims:` amends them, and those that it adds."""
    claims = dict(declared)
    for name, given in config.entries("claims").items():
        place = f"{config.origin}: claims.{name}"
        if not isinstance(given, Mapping):
            raise GridlensError(f"{place}: expected criteria, such as {{at_least: 0.5}}")
        source = given.get("measure_of") or name
        if source in declared:
            base = declared[source].model_dump()
        elif source != name or not own or "statement" not in given:
            raise GridlensError(
                f"{place}: {unknown('claim', str(source), list(declared))} A new claim needs "
                "`measure_of`, or a `statement` and an analysis of yours that measures it."
            )
        else:
            base = {"stage": own[0].scope if len({each.scope for each in own}) == 1 else ""}
        if source != name and name in declared:
            raise GridlensError(f"{place}.measure_of: {name} has measures of its own")
        claims[name] = parse(Claim, base | dict(given), place)
        if claims[name].stage not in (stages := list(get_args(Scope)[:-1])):
            raise GridlensError(f"{place}.stage: {unknown('stage', claims[name].stage, stages)}")
    return claims
