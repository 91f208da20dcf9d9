"""Drawings as people type them or spreadsheets save them, made one character a cell."""

import re

Lines = list[tuple[int, str]]  # each with its number in the file
SEPARATOR = re.compile(r"[,;\t|]")


def is_blank(line: str) -> bool:
    return not re.search(r"[^\s,;|]", line)


def has_separators(line: str) -> bool:
    """Between runs of cells, as in `..|..`, a bar is more likely a wall, and must not vanish."""
    sizes = [len(field.strip()) for field in SEPARATOR.split(line) if field.strip()]
    marked = SEPARATOR.search(line.strip()) or line.count("\t") > 1
    return bool(marked) and (len(sizes) == 1 or max(sizes) == 1)


def rows_of(lines: Lines) -> Lines:
    """The drawing without its title, empty rows, separators and margins."""
    filled = without_title([(number, line) for number, line in lines if not is_blank(line)])
    lines = lines[filled[0][0] - 1 : filled[-1][0]]
    split = all(has_separators(line) for _, line in filled)
    if split:
        lines = [
            (number, "".join(field.strip() or " " for field in SEPARATOR.split(line)))
            for number, line in lines
        ]
    rows = [row for _, row in lines if not is_blank(row)]
    widths = {len(row) for row in rows}
    if any("." in row for row in rows) or len(widths) > 1:
        lines = [(number, row.rstrip()) for number, row in lines if not is_blank(row)]
    else:
        # Blanks are the ground here, so a full row of them is a row, and they may end one.
        width = max(len(row.rstrip()) for row in rows)
        lines = [(number, row[:width]) for number, row in lines if len(row) in widths]
    margin = min(len(row) - len(row.lstrip()) for row in rows)
    spaced = not split and not any(row[margin + 1 :: 2].strip() for row in rows)
    return [(number, row[margin :: 1 + spaced]) for number, row in lines]


def without_title(lines: Lines) -> Lines:
    for index, (_, line) in enumerate(lines):
        letters = len(re.findall(r"[^\W\d_]", line[:200]))
        symbols = len(re.findall(r"[#.~_]", line[:200]))
        drawn_alike = len(line) == len(lines[-1][1]) and re.fullmatch(r"[#.~\w]+", line)
        if drawn_alike or letters <= 2 * symbols or not re.search(r"[^\W\d_]{3}", line[:200]):
            return lines[index:]
    return lines
