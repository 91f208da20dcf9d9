"""Copy the pins of pyproject.toml to requirements.txt, and both to the conda environment.

pyproject.toml pins what Gridlens uses; requirements.txt pins what those packages use in turn.
Run `python3 envs/derive.py` after changing a pin in either.
"""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).parent
CONDA_HEAD = """\
# Written by derive.py. Jobs import Gridlens itself from where Snakemake found it.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
"""


def by_name(pins: Iterable[str]) -> dict[str, str]:
    """Pins under their normalised names, without extras or local versions such as +cpu."""
    parts = (re.fullmatch(r"([\w.-]+)(?:\[.*\])?==([^+]+).*", pin).groups() for pin in pins)
    return {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in parts}


def derived(pyproject: str, requirements: str) -> dict[str, str]:
    project = tomllib.loads(pyproject)["project"]
    tools = by_name(project["optional-dependencies"]["dev"])
    pins = by_name(requirements.split()) | tools | by_name(project["dependencies"])
    lines = {name: f"{name}=={pins[name]}\n" for name in sorted(pins)}
    for_jobs = [f"      - {line}" for name, line in lines.items() if name not in tools]
    return {
        "requirements.txt": "".join(lines.values()),
        "gridlens.yaml": CONDA_HEAD + "".join(for_jobs),
    }


if __name__ == "__main__":
    sources = [HERE.parent / "pyproject.toml", HERE / "requirements.txt"]
    for name, text in derived(*(source.read_text() for source in sources)).items():
        (HERE / name).write_text(text)
