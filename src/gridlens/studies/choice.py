"""Which study applies to a model."""

from functools import cache
from pathlib import Path
from typing import Any

from gridlens.config import Config, merge
from gridlens.core.errors import GridlensError, placed
from gridlens.core.paths import ROOT, locate
from gridlens.core.settings import parse, unknown
from gridlens.core.yaml_files import read_yaml
from gridlens.studies.settings import Study
from gridlens.trajectories.settings import Task

SHIPPED = ROOT / "config" / "studies"
PROPOSAL = "proposed_study.yaml"
# For a model's `study:`, in place of a study's name.
NONE, PROPOSED = "none", "proposed"


def shipped_study(name: str) -> Study:
    return parse(Study, read_yaml(SHIPPED / f"{name}.yaml"), name)


def read_study(name: str | Path) -> dict[str, Any]:
    if not (file := locate(name)).is_file() and file.name == PROPOSAL:
        raise GridlensError(f"{name}: no such file. Run once without this study, to make it.")
    if not (settings := read_yaml(file)):
        raise GridlensError(f"{name}: holds no study; its comments may say why")
    return settings


class Studies:
    """The user's studies and the shipped ones. An entry named like a shipped one amends it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.own = {name: self.read(name, each) for name, each in config.entries("studies").items()}
        shipped = {file.stem: read_yaml(file) for file in sorted(SHIPPED.glob("*.yaml"))}
        self.by_name = {
            name: parse(Study, given, self.place(name))
            for name, given in merge(shipped, self.own).items()
        }
        self.check = cache(self.check_scenarios)

    def place(self, name: str) -> str:
        return f"{self.config.origin}: studies.{name}"

    def read(self, name: str, given: Any) -> Any:
        """An entry is its settings, or the name of a file that holds them."""
        if not isinstance(given, str):
            return given
        with placed(self.place(name)):
            return read_study(given)

    def check_scenarios(self, name: str) -> None:
        from gridlens.studies.published import published_shares
        from gridlens.studies.scenarios import check_study

        study = self.by_name[name]
        check_study(study, self.place(name))
        if study.published:
            list(published_shares(study, study.published.sha256.lower()))

    def choose(self, task: Task, wanted: str | None, place: str) -> str | None:
        def fault(message: str) -> GridlensError:
            return self.config.error(f"{place}.study: {message}")

        if wanted == NONE or (wanted == PROPOSED and wanted not in self.by_name):
            return None
        fitting = [name for name, study in self.by_name.items() if study.same_task(task)]
        if wanted is None:
            preferred = [name for name in fitting if name in self.own] or fitting
            if len(preferred) > 1:
                raise fault(f"choose one of {', '.join(preferred)}, which all fit its task")
            return next(iter(preferred), None)
        if wanted not in self.by_name:
            raise fault(unknown("study", wanted, list(self.by_name)))
        if wanted not in fitting:
            theirs = self.by_name[wanted].only_task()
            raise fault(f"{wanted} is for {theirs}, and the model is for {task.only_task()}")
        return wanted
