"""A user's table of items, checked and completed."""

from collections import Counter
from pathlib import Path

from gridlens.core.errors import GridlensError
from gridlens.core.user_tables import UserTable, read_user_table

CONTROLS = ("original", "flipped")
MAX_VARIANTS = 1000  # distinct (group, variant) pairs, each a row of the summary


def read_items(name: str | Path) -> dict[str, list[str]]:
    """The columns group, item, variant, prompt, answer, foil and found_at, then any others."""
    table = read_user_table(name, ["prompt", "answer", "foil"])
    given, size = table.columns, len(table.numbers)
    for column in ("item", "variant", "answer", "foil"):
        if "" in given.get(column, ()):
            raise GridlensError(f"{table.place(given[column].index(''))}: the {column} is empty")
    for column in ("group", "item", "variant"):
        check_labels(table, column)
    variants = given.get("variant", ["original"] * size)
    for variant in dict.fromkeys(variants):
        if variant not in CONTROLS and (meant := variant.strip().lower()) in CONTROLS:
            raise GridlensError(
                f"{table.place(variants.index(variant))}: the variant {variant!r} would count as "
                f"a test. Write {meant!r} for the control."
            )
    groups = given.get("group", [""] * size)
    if len(set(zip(groups, variants, strict=True))) > MAX_VARIANTS:
        raise GridlensError(f"{name}: has more than {MAX_VARIANTS:,} pairs of group and variant")
    items = given.get("item") or number_items(table, groups, variants)
    if "variant" in given:
        check_controls(table, list(zip(groups, items, variants, strict=True)))
    own = {"group": groups, "item": items, "variant": variants}
    own |= {column: given[column] for column in ("prompt", "answer", "foil")}
    own["found_at"] = [table.place(index) for index in range(size)]
    return own | {column: cells for column, cells in given.items() if column not in own}


def check_labels(table: UserTable, column: str) -> None:
    """A stray space would silently split an item or a group in two."""
    cells, spellings = table.columns.get(column, []), dict[str, str]()
    for label in dict.fromkeys(cells):
        if (twin := spellings.setdefault(label.strip(), label)) != label:
            raise GridlensError(
                f"{table.place(cells.index(label))}: the {column}s {twin!r} and {label!r} differ "
                "only in spaces"
            )


def number_items(table: UserTable, groups: list[str], variants: list[str]) -> list[str]:
    """With no item column, the nth row of each variant in a group belongs to item n."""
    counts: Counter[tuple[str, str]] = Counter()
    numbers = []
    for key in zip(groups, variants, strict=True):
        counts[key] += 1
        numbers.append(str(counts[key]))
    for (group, variant), count in counts.items():
        if (originals := counts[group, "original"]) not in (0, 1, count):
            raise GridlensError(
                f"{table.name}: has {originals} original rows and {count} of {variant!r}, so it "
                "needs an `item` column to say which belong together"
            )
    return [
        "1" if counts[group, "original"] == 1 else number
        for group, number in zip(groups, numbers, strict=True)
    ]


def check_controls(table: UserTable, keys: list[tuple[str, str, str]]) -> None:
    first: dict[tuple[str, str, str], int] = {}
    for index, key in enumerate(keys):
        if key[2] in CONTROLS and first.setdefault(key, index) != index:
            raise GridlensError(
                f"{table.place(index)}: item {key[1]!r} already has its {key[2]} row, on "
                f"{table.unit} {table.numbers[first[key]]}"
            )
