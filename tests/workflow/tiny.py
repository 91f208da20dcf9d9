"""Small settings, and ways to watch a run, for the tests of the whole workflow."""

import json
import time

from safetensors import safe_open

DATASETS = {"data": {"episodes": 200}}
MODEL = {"dataset": "data", "width": 8, "layers": 1, "batch_size": 8, "steps": 24}
MODEL |= {"play_episodes": 2, "snapshots": 2, "device": "cpu"}
WORLD = {"builtin": "wormhole", "walks": 4, "dimension": 32, "seeds": [0]}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


def checkpointed_step(folder):
    """The step of the last checkpoint in a model's folder, or -1."""
    try:
        with safe_open(folder / ".training" / "checkpoint.safetensors", "numpy") as file:
            return json.loads(file.metadata()["run"])["step"]
    except FileNotFoundError:
        return -1


def usage_records(project):
    return [json.loads(file.read_bytes()) for file in project.results.glob("logs/*/*.json")]


def result_bytes(project):
    files = [*project.results.rglob("*.parquet"), *project.results.rglob("*.safetensors")]
    return {str(file.relative_to(project.results)): file.read_bytes() for file in files}
