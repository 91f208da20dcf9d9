"""Examples of a language model's items: the prompts, what differs between them, and the scores."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.parquet as pq

from gridlens.core.tables import read_metadata, read_table
from gridlens.report.contents import Folder

MAX_GROUPS = 8
MAX_VARIANTS = 6
MAX_STRETCH = 240  # characters of a prompt in one role
ITEM = ["group", "item"]
VARIANTS = {
    "original": "Original",
    "flipped": "Cue flipped",
    "unrelated": "An unrelated word as the cue",
    "unrelated_flipped": "Another unrelated word",
}
Record = dict[Any, Any]


class Stretch(NamedTuple):
    text: str
    role: str  # `cue`, `decoy`, `change` or none


class Example(NamedTuple):
    group: str
    item: str
    rows: list[Record]


def words(prompt: str) -> list[str]:
    return re.findall(r"\s*(?:\w+|[^\w\s])|\s+", prompt)


def shortened(text: str) -> str:
    half = MAX_STRETCH // 2
    return text if len(text) <= MAX_STRETCH else f"{text[:half]} […] {text[-half:]}"


def stretches(prompt: str, others: dict[str, str]) -> list[Stretch]:
    """A word has the role of the first of the other prompts that lacks it."""
    own = words(prompt)
    roles = [""] * len(own)
    for role, other in reversed(others.items()):
        for change, start, end, *_ in SequenceMatcher(None, own, words(other)).get_opcodes():
            if change != "equal":
                roles[start:end] = [role] * (end - start)
    runs = groupby(zip(own, roles, strict=True), key=lambda pair: pair[1])
    return [Stretch(shortened("".join(word for word, _ in run)), role) for role, run in runs]


def rows_at(file: Path, places: pd.Index) -> dict[int, Record]:
    """Some rows of a table that may be too large to hold."""
    found, start = dict[int, Record](), 0
    with pq.ParquetFile(file) as table:
        for batch in table.iter_batches(4096):
            here = places[(start <= places) & (places < start + len(batch))]
            found |= {place: batch.slice(place - start, 1).to_pylist()[0] for place in here}
            start += len(batch)
            if len(found) == len(places):
                break
    return found


def decoy_rows(tried: pd.DataFrame, original: Record, flipped: Record) -> Iterator[Record]:
    """At the largest dose, the words that did most and the first draw of random ones."""
    gap = flipped["logit_diff"] * (-1 if is_swapped(flipped, original) else 1)
    gap -= original["logit_diff"]
    # Against the flipped prompt the decoys differ too, so their role comes first.
    others = {"decoy": original["prompt"], "cue": flipped["prompt"]}
    full = tried[tried["dose"] == tried["dose"].max()].dropna(subset="restored")
    for is_random, rows in full.groupby(full["method"] == "random"):
        (row,) = (rows.head(1) if is_random else rows.nlargest(1, "restored")).to_dict("records")
        yield {
            **{name: original[name] for name in ("answer", "foil")},
            "label": "Random words" if is_random else "The best decoys found",
            "is_control": is_random,
            "stretches": stretches(row["prompt"], others),
            "logit_diff": original["logit_diff"] + row["restored"] * gap,
            "restored": row["restored"],
            "tokens": {},
        }


def is_swapped(row: Record, original: Record) -> bool:
    pairs = (("answer", "foil"), ("foil", "answer"))
    return all(row[own].strip() == original[other].strip() for own, other in pairs)


def example(rows: dict[int, Record], tokens: pd.DataFrame, tried: pd.DataFrame) -> Example:
    first = next(iter(rows.values()))
    by_variant = {row["variant"]: row for row in reversed(rows.values())}
    original, flipped = by_variant.get("original", first), by_variant.get("flipped")
    for place, row in rows.items():
        others = {"change": original["prompt"]}
        if flipped and row["variant"] in VARIANTS:
            others = {"cue": (flipped if row is original else original)["prompt"]}
        scored = tokens[tokens["row"] == place].groupby("continuation")
        row["label"] = VARIANTS.get(row["variant"], row["variant"])
        row["is_control"] = row["variant"].startswith("unrelated")
        row["stretches"] = stretches(row["prompt"], others)
        row["tokens"] = {name: each.to_dict("records") for name, each in scored}
    decoys = list(decoy_rows(tried, original, flipped)) if flipped and len(tried) else []
    return Example(first["group"], first["item"], [*rows.values(), *decoys])


def examples(results: Path, folder: Folder) -> list[Example]:
    """Each group's first item, or the first that decoys were tried on."""
    if folder.stage != "counterfactuals" or not {"scores", "tokens"} <= set(folder.tables):
        return []
    scores = results / folder.table_file("scores")
    if "models" in read_metadata(scores):  # each of those has its own folder
        return []
    keys, tried = read_table(scores, ITEM), pd.DataFrame(columns=ITEM)
    if "decoys" in folder.tables:
        # Words from a model's whole vocabulary can be offensive.
        tried = read_table(results / folder.table_file("decoys")).query("source == 'pool'")
    chosen = pd.concat([tried[ITEM], keys]).drop_duplicates("group").head(MAX_GROUPS)
    shown = keys.reset_index().merge(chosen).groupby(ITEM, sort=False).head(MAX_VARIANTS)
    if not len(shown):
        return []
    rows = rows_at(scores, pd.Index(shown["index"]))
    wanted = [("row", "in", list(rows))]
    tokens = pq.read_table(results / folder.table_file("tokens"), filters=wanted).to_pandas()
    if "prompt_tokens" in folder.tables:
        own = read_table(results / folder.table_file("prompt_tokens"))
        tokens = pd.concat([tokens, own.assign(continuation="prompt")])
    return [
        example(
            {place: rows[place] for place in places["index"]},
            tokens,
            tried[(tried["group"] == group) & (tried["item"] == item)],
        )
        for (group, item), places in shown.groupby(ITEM, sort=False)
    ]
