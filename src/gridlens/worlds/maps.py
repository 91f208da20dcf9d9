"""Reading maps: drawings, MovingAI files and MiniGrid ids. The Snakefile imports this."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from gridlens.core.errors import GridlensError
from gridlens.core.paths import locate
from gridlens.core.settings import unknown
from gridlens.worlds.drawings import Lines, is_blank, rows_of
from gridlens.worlds.limits import MAX_CELLS, MAX_FILE_BYTES, MAX_SIDE
from gridlens.worlds.settings import Source

WALL, GROUND, WATER, START, GOAL = "#.~SG"
DRAWN = str.maketrans(" _·█@", "...##")
MOVINGAI = str.maketrans("GS@OTW", "..###~")
HEADER = re.compile(r"\W*(type|height|width)\b[\s:=,;]*(.*?)\W*", re.IGNORECASE)
MINIGRID_BLOCKS = {"wall": WALL, "lava": WALL, "goal": GOAL}

Place = tuple[int, int]  # x, y


class Layout(NamedTuple):
    rows: list[str]  # of WALL, GROUND and WATER
    pads: list[tuple[Place, Place]]
    start: Place | None = None
    goal: Place | None = None

    @property
    def cells(self) -> int:
        return sum(len(row) - row.count(WALL) for row in self.rows)

    @property
    def has_inner_walls(self) -> bool:
        """Whether the open cells are anything but one rectangle."""
        shapes = [row.replace(WATER, GROUND) for row in self.rows]
        filled = [y for y, row in enumerate(shapes) if GROUND in row]
        between = set(shapes[filled[0] : filled[-1] + 1])
        return len(between) > 1 or WALL in between.pop().strip(WALL)


def read_layout(source: Source) -> Layout:
    if source.file is None:
        return minigrid_layout(str(source.minigrid), source.minigrid_seed)
    return read_map(locate(source.file))


def read_map(path: Path) -> Layout:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise GridlensError(f"{path}: is over the limit of {MAX_FILE_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GridlensError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise GridlensError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    return parse_map(text, str(path))


def parse_map(text: str, name: str = "map") -> Layout:
    if text.count("\n") > 3 * MAX_SIDE:
        raise GridlensError(f"{name}: is over the limit of {MAX_SIDE:,} rows")
    lines = list(enumerate(text.replace("\r\n", "\n").replace('"', "").split("\n"), 1))
    filled = [(number, line) for number, line in lines if not is_blank(line)]
    if not filled:
        raise GridlensError(f"{name}: is empty")
    is_movingai = sum(bool(HEADER.fullmatch(line[:200])) for _, line in filled[:20]) > 1
    return parse_movingai(filled, name) if is_movingai else parse_drawing(lines, name)


def parse_movingai(lines: Lines, name: str) -> Layout:
    ends = [i for i, (_, line) in enumerate(lines[:20]) if line.strip(" \t,;").lower() == "map"]
    if not ends:
        raise GridlensError(f"{name}: the header must end with the line `map`")
    header = {
        match[1].lower(): (number, match[2])
        for number, line in lines[: ends[-1]]
        if (match := HEADER.fullmatch(line[:200]))
    }
    for key in ("height", "width"):
        if key not in header:
            raise GridlensError(f"{name}: the header has no line `{key} N`")
        if not header[key][1].isdecimal():
            raise GridlensError(f"{name}, line {header[key][0]}: {key} must be a whole number")
    height, width = int(header["height"][1]), int(header["width"][1])
    rows = [(number, re.sub(r"[\s,;]", "", line)) for number, line in lines[ends[-1] + 1 :]]
    check_rows(rows, width, "the header says", name)
    if len(rows) != height:
        raise GridlensError(
            f"{name}, line {header['height'][0]}: height is {height}, but {len(rows)} rows "
            f"follow, up to line {lines[-1][0]}"
        )
    check_symbols(rows, r"[^.GS@OTW]", "a MovingAI map has . G S @ O T W", name)
    return checked(Layout([row.translate(MOVINGAI) for _, row in rows], []), name)


def parse_drawing(lines: Lines, name: str) -> Layout:
    rows = [(number, row.translate(DRAWN)) for number, row in rows_of(lines)]
    widths = [len(row) for _, row in rows]
    check_rows(rows, max(dict.fromkeys(widths), key=widths.count), "most rows have", name)
    legend = "a drawing has # wall, . ground, ~ water, S start, G goal and pairs of pads"
    check_symbols(rows, r"[^#.~0-9A-Za-z]", legend, name)
    marks: dict[str, list[Place]] = defaultdict(list)
    for y, (number, row) in enumerate(rows):
        for match in re.finditer(r"\w", row):
            marks[match[0]].append((match.start(), y))
            if len(marks[match[0]]) > (1 if match[0] in (START, GOAL) else 2):
                raise GridlensError(f"{name}, line {number}: one {match[0]!r} too many; {legend}")
    start, goal = (marks.pop(mark, [None])[0] for mark in (START, GOAL))
    for mark, places in marks.items():
        if len(places) == 1:
            number = rows[places[0][1]][0]
            raise GridlensError(f"{name}, line {number}: pad {mark!r} has no partner; {legend}")
    pads = [(first, second) for first, second in marks.values()]
    return checked(Layout([re.sub(r"\w", GROUND, row) for _, row in rows], pads, start, goal), name)


def check_rows(rows: Lines, width: int, expected: str, name: str) -> None:
    if max(len(rows), width) > MAX_SIDE:
        raise GridlensError(f"{name}: is over the limit of {MAX_SIDE:,} rows or columns")
    for number, row in rows:
        if len(row) != width:
            raise GridlensError(f"{name}, line {number}: has {len(row)} cells; {expected} {width}")


def check_symbols(rows: Lines, foreign: str, legend: str, name: str) -> None:
    for number, row in rows:
        if match := re.search(foreign, row):
            raise GridlensError(
                f"{name}, line {number}, cell {match.start() + 1}: unknown symbol {match[0]!r}; "
                f"{legend}"
            )


def checked(layout: Layout, name: str) -> Layout:
    if not layout.cells:
        raise GridlensError(f"{name}: has no open cell")
    if layout.cells > MAX_CELLS:
        raise GridlensError(
            f"{name}: {layout.cells:,} open cells is over the limit of {MAX_CELLS:,}"
        )
    return layout


def minigrid_layout(name: str, seed: int) -> Layout:
    """Walls and lava block; doors and things that can be picked up do not."""
    import gymnasium
    import minigrid  # noqa: F401  (registers the ids)
    import numpy as np
    from scipy.ndimage import label

    known = [key for key in gymnasium.registry if key.startswith(("MiniGrid-", "BabyAI-"))]
    if name not in known:
        raise GridlensError(unknown("MiniGrid id", name, known))
    try:
        environment = gymnasium.make(name)
        environment.reset(seed=seed)
    except (gymnasium.error.Error, ImportError) as error:
        raise GridlensError(f"{name}: {error}") from None
    grid, (x, y) = map(environment.get_wrapper_attr, ("grid", "agent_pos"))
    symbols = "".join(MINIGRID_BLOCKS.get(getattr(item, "type", ""), GROUND) for item in grid.grid)
    goal = divmod(symbols.index(GOAL), grid.width)[::-1] if GOAL in symbols else None
    # MultiRoom leaves the grid empty around its rooms, and that void is no part of the world.
    parts = label(np.reshape([symbol != WALL for symbol in symbols], (-1, grid.width)))[0]
    outside = np.setdiff1d(np.r_[parts[[0, -1]].ravel(), parts[:, [0, -1]].ravel()], parts[y, x])
    rows = ["".join(row) for row in np.where(np.isin(parts, [0, *outside]), WALL, GROUND)]
    return Layout(rows, [], (int(x), int(y)), goal)
