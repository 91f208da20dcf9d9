"""The other tasks of research.yaml on further splits: `python -m benchmarks.unseen_layouts`."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.harness import THREADS
from gridlens.core.paths import locate
from gridlens.core.yaml_files import read_yaml
from gridlens.models.outcomes import best_play
from gridlens.models.play import evaluate
from gridlens.models.settings import Recipe
from gridlens.models.training import train
from gridlens.trajectories.layouts import layout_table
from gridlens.trajectories.outcomes import prompts
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import read_steps, write_steps
from gridlens.trajectories.teacher import generate

CONFIG = read_yaml(locate("gridlens:research.yaml"))
# Each chooses the held-out layouts, the episodes and the weights. The config's own split is 0.
SEEDS = range(1, 6)
AIDS = ("shared_channels", "mirror")


def layouts_solved(name: str, seed: int) -> pd.DataFrame:
    """A row for each layout, under the task's recipe and under the same without its aids."""
    entry = CONFIG["models"][name]
    dataset = Dataset(**CONFIG["datasets"][entry["dataset"]], seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        write_steps(generate(dataset), dataset, path := Path(folder, "steps.parquet"))
        steps, trained_on = read_steps(path), set(layout_table(path)["layout"].to_pylist())
    given = {key: entry[key] for key in entry.keys() & Recipe.model_fields}
    recipes = {"as shipped": given}
    if given.keys() & AIDS:
        recipes["without aids"] = given | dict.fromkeys(AIDS, False)
    parts = []
    for label, recipe in recipes.items():
        model = train(steps, Recipe(**recipe), seed)[0]
        play = evaluate(model, prompts(steps)[:1], int(entry["play_episodes"]), trained_on)
        rows = best_play(play.to_pandas()).drop_duplicates("layout")
        parts.append(rows.assign(task=name, seed=seed, recipe=label))
    return pd.concat(parts).eval("solved = outcome == 'success'")


if __name__ == "__main__":
    others = [name for name, entry in CONFIG["datasets"].items() if entry["task"] != "memory"]
    with ProcessPoolExecutor(THREADS) as pool:
        jobs = [pool.submit(layouts_solved, name, seed) for name in others for seed in SEEDS]
        layouts = pd.concat(job.result() for job in jobs)
    counts = layouts.groupby(["task", "recipe", "seen"])["solved"].agg(solved="sum", of="size")
    print(counts.unstack().to_string())
    missed = layouts.query("recipe == 'as shipped' and not solved")
    print(missed[["task", "seed", "seen", "layout_seed", "outcome"]].to_string(index=False))
