"""Small settings, and ways to watch a run, for the tests of the whole workflow."""

import json
import re
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import yaml
from safetensors import safe_open

from tests.project import ROOT

DATASETS = {"data": {"episodes": 200}}
MODEL = {"dataset": "data", "width": 8, "layers": 1, "batch_size": 8, "steps": 24}
MODEL |= {"play_episodes": 2, "snapshots": 2, "device": "cpu"}
WORLD = {"builtin": "wormhole", "walks": 4, "dimension": 32, "seeds": [0]}
ROOMS = "....#....\n" * 2 + ".........\n" + "....#....\n" * 2


def everything(address, home):
    """A model with all research and figures, a sweep, a downloaded checkpoint and a world."""
    small_search = {"search": {"beam": 1}, "replays": {"episodes": 8}, "detector": {"episodes": 8}}
    small_search |= {"probes": {"tokens": 1}, "autoencoder": {"steps": 20, "drawn": 1}}
    swept = {"decoys": {"share": 0.5}, "sweep": {"steps": [12, 24]}, "figures": False}
    world = {"map": str(home / "rooms.txt"), "routes": False, "options": False, "dimension": 256}
    return {
        "datasets": DATASETS,
        "models": {
            "m": MODEL | {"research": small_search},
            "s": MODEL | swept | {"research": {"parts": ["causes"]}},
            "web": {"checkpoint": address, "dataset": "data", "figures": False, "play_episodes": 2},
        },
        "worlds": {"é=1+1": world},
    }


def run_everything(project):
    import torch

    from tests.models.authors_format import random_checkpoint

    home = project.folder
    (home / "rooms.txt").write_text(ROOMS)
    checkpoint = random_checkpoint()
    # So that a cue moves its decision enough to be measured.
    checkpoint["model_state_dict"]["action_predictor.weight"] *= 1000
    torch.save(checkpoint, home / "web.pt")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://ada:hunter2@127.0.0.1:{server.server_port}/web.pt?key=sesame"
        # Else the new home would cost a new font cache.
        cache = str(Path.home() / ".cache" / "matplotlib")
        output = project.configure(everything(address, home)).run(
            HOME=str(home), MPLCONFIGDIR=cache, no_proxy="127.0.0.1"
        )
        server.shutdown()
    (home / "output.log").write_text(output)


def own_analysis():
    """The module and the config that the docs give for a user's analysis."""
    page = (ROOT / "docs/extending.md").read_text()
    module, config = (
        re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "yaml")
    )
    return module, yaml.safe_load(config)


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
    return {
        str(file.relative_to(project.results)): file.read_bytes()
        for file in files
        if "index_files" not in file.parts
    }
