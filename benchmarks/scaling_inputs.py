"""Users' files of a given size, on which nothing was tuned."""

import csv
import random
from pathlib import Path

from benchmarks.world_inputs import cluttered_world
from gridlens.language.pool import read_pool

SEED = 21


def write_items(rows: int, folder: Path) -> Path:
    words, draw = read_pool("gridlens:prompts/pool.txt"), random.Random(SEED)
    with (folder / "items.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["item", "variant", "prompt", "answer", "foil"])
        for item in range(rows // 2):
            place, cue, other = draw.sample(words, 3)
            for variant, word in [("original", cue), ("flipped", other)]:
                prompt = f"By the {place} lay one {word}, so we took the"
                table.writerow([item, variant, prompt, f" {cue}", f" {other}"])
    return folder / "items.csv"


def write_map(cells: int, folder: Path) -> Path:
    rows = cluttered_world(cells, SEED).open
    (folder / "map.txt").write_text(
        "\n".join("".join("#."[int(cell)] for cell in row) for row in rows)
    )
    return folder / "map.txt"
