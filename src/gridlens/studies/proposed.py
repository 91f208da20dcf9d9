"""A proposed study as the jobs after it see it: a file that holds a study, or else says why not."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from gridlens.core.entry import plain
from gridlens.core.errors import Inapplicable
from gridlens.core.settings import parse
from gridlens.core.yaml_files import read_yaml
from gridlens.studies.settings import Study
from gridlens.trajectories.settings import Task

MOST_STEPS, MOST_FACTORS = 64, 3


def read(path: str) -> dict[str, Any]:
    if not (settings := read_yaml(file := Path(path))):
        raise Inapplicable(file.read_text("utf-8").strip("# \n"))
    return plain(parse(Study, settings, path))


def read_if_any(path: str) -> dict[str, Any] | None:
    with suppress(Inapplicable):
        return read(path)
    return None


def largest_proposal(task: Task) -> Study:
    """A stand-in with only the sizes of a study, for the jobs that are planned before it exists."""
    sizes: dict[str, Any] = {
        "factors": dict.fromkeys(range(MOST_FACTORS)),
        "returns": [1, 0],
        "walk": ["forward"] * MOST_STEPS,
        "objects": ("key", "ball"),
    }
    return Study.model_construct(view_size=task.view_size, **sizes)
