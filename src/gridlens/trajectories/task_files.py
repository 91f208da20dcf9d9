"""The files that define a user's own task, found without running them."""

import ast
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from gridlens.trajectories.settings import Task


def imports_in(file: Path) -> list[tuple[int, str]]:
    """Each module that a file may import, after how many folders up its name starts (0: root)."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:
        return []  # making the task reports it
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
    return found


def files_on_the_way(folder: Path, module: str) -> Iterator[Path]:
    for part in filter(None, module.split(".")):
        yield from filter(Path.is_file, [folder / f"{part}.py", folder / part / "__init__.py"])
        folder /= part


def task_files(task: Task, remembered: Callable[[Path, Callable[[Path], Any]], Any]) -> list[Path]:
    """The task's module and all that it imports from its own package or the working directory."""
    module = task.task.rpartition(":")[0]
    package, here = module.partition(".")[0], Path.cwd()
    spec = PathFinder.find_spec(package, [str(here), *sys.path]) if package else None
    if spec is None:
        return []
    home = Path([*(spec.submodule_search_locations or []), str(spec.origin)][0]).parent
    found, waiting = set(), list(files_on_the_way(home, module))
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            for level, name in remembered(file, imports_in):
                root = home if name.partition(".")[0] == package else here
                waiting += files_on_the_way(file.parents[level - 1] if level else root, name)
    return sorted(found)
