"""Fitting a figure's text to its page, whatever the width and however long users' names are."""

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, LogFormatterSciNotation, MaxNLocator

SMALLEST = 6  # points
GAP = 0.03  # inches between two labels
NAMES_SHARE = 0.42  # of the page's width, at most, for the names of rows
TALLEST = 40  # inches; past it, rows go unnamed rather than the page growing
LONGEST_UPRIGHT = 1.5  # inches, of a column's name
PASSES = 4
CELL_VALUE = "_cell value"  # the label of a text that is hidden if it overflows its cell
NUMBER = re.compile(r"[−+-]?[\d.,]*[+%]?")


class Wrapper(textwrap.TextWrapper):
    """Breaks a name such as `dt-weight_decay=1e-3` between its parts, and never in a number."""

    wordsep_re = re.compile(r"(\s+|(?<=[_=/])|(?<=\w-)(?=[^\W\d]))")


class PlainPowers(LogFormatterSciNotation):
    """A logarithmic axis labels itself in mathtext, which the style shows as it is typed."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}".replace("-", "−")


def write_powers_plainly(axis: Any) -> None:
    for ticks in (axis.major, axis.minor):
        if type(usual := ticks.formatter) is LogFormatterSciNotation:
            ticks.formatter = PlainPowers(axis.get_transform().base, usual.labelOnlyBase)
            ticks.formatter.set_axis(axis)


def wrap(text: Text, room: float) -> bool:
    """Break the text's lines until it is at most `room` pixels long. Says whether it changed."""
    original = text.get_text()
    lines = original.split("\n")
    letters = max(map(len, lines))
    longest_word = max(map(len, Wrapper.wordsep_re.split(original)))
    while letters > 4:
        box = text.get_window_extent()
        if (length := box.height if text.get_rotation() == 90 else box.width) <= room:
            break
        # Words stay whole if they can.
        least = longest_word if letters > longest_word else 4
        letters = max(min(letters - 1, math.ceil(letters * room / length)), least)
        text.set_text("\n".join(Wrapper(letters).fill(line) for line in lines))
    return text.get_text() != original


def tick_labels(axis: Axis) -> list[Text]:
    """Those that are drawn."""
    if not (axis.axes.axison and axis.get_visible()) or axis.axes.name == "3d":
        return []
    low, high = sorted(axis.get_view_interval())
    slack, index = 1e-9 * (high - low), int(axis is axis.axes.yaxis)
    return [
        label
        for label in axis.get_majorticklabels()
        if label.get_text() and low - slack <= label.get_position()[index] <= high + slack
    ]


def crowding(axis: Axis, labels: Sequence[Text]) -> float:
    """By what factor the axis would have to grow for its labels to stand clear of each other."""
    index = int(axis is axis.axes.yaxis)
    gap = 0 if index else GAP * axis.figure.dpi
    spans = sorted(tuple(label.get_window_extent().get_points()[:, index]) for label in labels)
    needs = [
        (b - a + d - c + 2 * gap) / max(c + d - a - b, 1) for (a, b), (c, d) in pairwise(spans)
    ]
    return max(needs, default=0)


def is_named(axis: Axis, labels: Sequence[Text]) -> bool:
    """Whether each label says something that its neighbours do not imply."""
    return not all(NUMBER.fullmatch(label.get_text()) for label in labels) and (
        axis.get_scale() == "linear"
    )


def relabel(axis: Axis, labels: Sequence[Text]) -> None:
    """Keep only these ticks. Their texts would otherwise be rewritten at the next drawing."""
    index = int(axis is axis.axes.yaxis)
    places = [label.get_position()[index] for label in labels]
    axis.set_ticks(places, [label.get_text() for label in labels])


def wrap_names(axis: Axis, room: float) -> None:
    labels = tick_labels(axis)
    if is_named(axis, labels) and sum(wrap(label, room) for label in labels):
        relabel(axis, labels)


def turn_upright(axis: Axis, labels: Sequence[Text]) -> float:
    """Returns the pixels of height that this takes."""
    before = max(label.get_window_extent().height for label in labels)
    axis.set_tick_params(labelrotation=90)
    for label in labels:
        label.set(ha="center", va="top", rotation_mode="default")
    wrap_names(axis, LONGEST_UPRIGHT * axis.figure.dpi)
    return max(label.get_window_extent().height for label in labels) - before


def shorten_names(axes: Axes, renderer: RendererBase) -> None:
    """Before the first layout, which fails if the names of rows or columns fill the page."""
    room = NAMES_SHARE * axes.figure.bbox.width
    for axis in (axes.xaxis, axes.yaxis):
        # A text that seaborn has measured would keep the resolution of that time.
        widths = [label.get_window_extent(renderer).width for label in tick_labels(axis)]
        if max(widths, default=0) > room:
            wrap_names(axis, room)


def clear_ticks(axis: Axis) -> float | None:
    """Part labels that touch. Returns the pixels of height that this takes, if it did anything."""
    labels, axes = tick_labels(axis), axis.axes
    if (factor := crowding(axis, labels)) <= 1:
        return None
    locator = axis.get_major_locator()
    if is_named(axis, labels) and axis is axes.xaxis and labels[0].get_rotation() != 90:
        return turn_upright(axis, labels)
    if is_named(axis, labels) and axis is axes.yaxis and axes.get_aspect() == "auto":
        more = (1.05 * factor - 1) * axes.bbox.height
        if axis.figure.bbox.height + more < TALLEST * axis.figure.dpi:
            return more
    if isinstance(locator, MaxNLocator):
        locator.set_params(nbins=max(min(int(len(labels) / factor), len(labels) - 2), 1))
    if isinstance(locator, FixedLocator) or crowding(axis, tick_labels(axis)) > 1:
        labels = tick_labels(axis)
        relabel(axis, labels[:: math.ceil(crowding(axis, labels))])
    return 0


def room_around(axes: Axes, others: Sequence[Axes], index: int) -> float:
    """The length of a text centred on a panel that stays on the page and off its neighbours."""
    (low, high), (near, far) = axes.bbox.get_points().T[[index, 1 - index]]
    start, end = 0, axes.figure.bbox.size[index]
    for other in others:
        (a, b), (c, d) = other.bbox.get_points().T[[index, 1 - index]]
        if c < far and d > near:
            start = max(start, (b + low) / 2) if b <= low else start
            end = min(end, (a + high) / 2) if a >= high else end
    return min(low + high - 2 * start, 2 * end - low - high) - 2 * GAP * axes.figure.dpi


def hide_crowded_values(axes: Axes) -> None:
    if values := [text for text in axes.texts if text.get_label() == CELL_VALUE]:
        cell = abs(axes.transData.transform((1, 1)) - axes.transData.transform((0, 0)))
        if any((text.get_window_extent().size > cell).any() for text in values):
            for text in values:
                text.set_visible(False)


def make_room(figure: Figure) -> bool:
    """Mend what the present layout leaves too long or too close. Says whether anything was."""
    growth: dict[Any, float] = defaultdict(float)  # for each kind of text in each row of panels

    def grow(axes: Axes, kind: str, pixels: float) -> None:
        key = round(axes.get_position(original=True).y0, 2), kind
        growth[key] = max(growth[key], pixels)

    for axes in figure.axes:
        axes.apply_aspect()
    for axes in figure.axes:
        for kind, text in [("title", axes.title), ("x", axes.xaxis.label), ("y", axes.yaxis.label)]:
            if text.get_text() and (axes.name != "3d" or kind == "title"):
                before = text.get_window_extent().height
                if wrap(text, room_around(axes, figure.axes, int(text.get_rotation() == 90))):
                    grow(axes, kind, text.get_window_extent().height - before)
        for kind, axis in [("columns", axes.xaxis), ("rows", axes.yaxis)]:
            if (pixels := clear_ticks(axis)) is not None:
                grow(axes, kind, pixels)
    figure.set_figheight(figure.get_figheight() + sum(growth.values()) / figure.dpi)
    return bool(growth)


def overflows(figure: Figure) -> bool:
    """Square panels and ticks that change with a panel's size can take the solver several tries."""
    shared = [each.get_window_extent() for each in [*figure.texts, *figure.legends]]
    page = figure.bbox.padded(1)
    for axes in figure.axes:
        if axes.axison and axes.name != "3d" and (box := axes.get_tightbbox()):
            if not (page.contains(box.x0, box.y0) and page.contains(box.x1, box.y1)):
                return True
            if box.count_overlaps(shared):
                return True
    return False


def freeze_layout(figure: Figure) -> None:
    """The engine "none" would leave a placeholder, for which `savefig` draws everything twice."""
    with matplotlib.rc_context(
        {"figure.autolayout": False, "figure.constrained_layout.use": False}
    ):
        figure.set_layout_engine(None)


def fit(figure: Figure) -> None:
    """Solve the layout once for all formats. A figure that is laid out by hand keeps its layout."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() in ("log", "symlog"):
                write_powers_plainly(axis)
    engine = figure.get_layout_engine()
    if not isinstance(engine, ConstrainedLayoutEngine):
        return
    if (dpi := matplotlib.rcParams["savefig.dpi"]) != "figure":
        figure.set_dpi(dpi)
    renderer = FigureCanvasAgg(figure).get_renderer()
    floor = min(SMALLEST, matplotlib.rcParams["font.size"])
    for text in figure.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), floor))
    for text in figure.texts:
        wrap(text, 0.96 * figure.bbox.size[int(text.get_rotation() == 90)])
    for axes in figure.axes:
        shorten_names(axes, renderer)
    engine.execute(figure)
    for _ in range(PASSES):
        if not (make_room(figure) or overflows(figure)):
            break
        engine.execute(figure)
    for axes in figure.axes:
        axes.apply_aspect()
        hide_crowded_values(axes)
    freeze_layout(figure)
