"""The rules that draw an analysis's figures. Each is planned as an analysis of its tables."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.entry import Entry, Output
from gridlens.core.errors import GridlensError
from gridlens.core.style_settings import Style

KINDS = {"counterfactuals": "language"}


def check_rc(style: Style, place: str) -> None:
    if not style.rc:
        return
    from matplotlib import RcParams

    for key, value in style.rc.items():
        try:
            RcParams({key: value})
        except KeyError:
            raise GridlensError(f"{place}.rc: matplotlib has no setting {key!r}") from None
        except (ValueError, TypeError) as error:
            raise GridlensError(f"{place}.rc: {error}") from None


def drawing(
    analysis: Analysis[Any], figures: Sequence[Figure], style: Style, check: Any
) -> Analysis[Any]:
    def inputs(entry: Entry) -> dict[str, Output]:
        return {name: Output(entry, name) for figure in figures for name in figure.tables}

    files = {
        f"{figure.name}_{suffix}": f"figures/{figure.name}.{suffix}"
        for figure in figures
        for suffix in [*style.written, *["gif"] * bool(figure.animate)]
    }
    settings = {
        "width": style.width,
        "rc": style.rc,
        "formats": style.written,
        "tables": {figure.name: list(figure.tables) for figure in figures},
    }
    first = figures[0]
    kind = KINDS.get(analysis.scope, analysis.scope.removesuffix("s"))
    return Analysis(
        name=f"draw_{kind}_{first.name}",
        scope=analysis.scope,
        compute="",
        target=analysis.target,
        part=analysis.part,
        unasked=analysis.unasked,
        applies=lambda entry: analysis.applies(entry) and first.applies(entry),
        chosen=lambda entry: analysis.chosen(entry) and getattr(entry.settings, "figures", True),
        inputs=inputs,
        reads=lambda entry: settings,
        check=lambda entry: check(),
        files=files,
        figures=figures,
        cost=lambda entry: Cost(analysis.drawing_mb(entry)),
        group=analysis.group,
    )


def drawings(
    analyses: Sequence[Analysis[Any]], style: Style, place: str
) -> Iterator[Analysis[Any]]:
    """An analysis's figures are drawn together, but for those that only some entries get."""
    check = cache(lambda: check_rc(style, place))
    for analysis in analyses:
        groups: dict[Any, list[Figure]] = {}
        for figure in analysis.figures:
            groups.setdefault(figure.applies, []).append(figure)
        yield from (drawing(analysis, figures, style, check) for figures in groups.values())
