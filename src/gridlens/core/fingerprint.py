"""Hashes of code and input files, so that a job reruns exactly when what it uses has changed."""

import ast
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from gridlens.core.files import atomic, sha256
from gridlens.core.paths import PACKAGE

DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def module_file(name: str, importer: Path) -> Path | None:
    """The file of a Gridlens module, or of a script's helper. `_job` changes no result."""
    top, *parts = name.split(".")
    if top == "gridlens" and parts:
        file = PACKAGE.joinpath(*parts).with_suffix(".py")
    elif importer.parent.name == "scripts" and top != "_job":
        file = importer.with_name(f"{top}.py")
    else:
        return None
    return file if file.is_file() else None


def imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def data_beside(tree: ast.AST) -> Iterator[str]:
    """The files and folders that a module opens as `Path(__file__).with_name("...")`."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(owner, "with_name"), [ast.Constant(str(name))]):
                if "__file__" in ast.unparse(owner):
                    yield name


def summarise(source: Path) -> dict[str, Any]:
    """A module's hash, blind to comments, docstrings and layout, and what else it uses."""
    tree = ast.parse(source.read_bytes(), source)
    for node in ast.walk(tree):
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return {
        "hash": hashlib.sha256(ast.unparse(tree).encode()).hexdigest(),
        "imports": sorted(set(imported_names(tree))),
        "data": sorted(set(data_beside(tree))),
    }


class Fingerprints:
    """Keeps each file's summary on disk, since a run with nothing to do should read little."""

    def __init__(self, store: Path) -> None:
        self.store = store
        self.known: dict[str, Any] = {"version": sha256(__file__)}
        self.changed = False
        with suppress(OSError, ValueError):
            stored = json.loads(store.read_bytes())
            if stored.get("version") == self.known["version"]:
                self.known = stored
        self.code = cache(self.hash_code)
        self.uses = cache(self.direct_uses)

    def remembered(self, file: Path, read: Callable[[Path], Any]) -> Any:
        """`read(file)`, from an earlier run if neither the file nor the reader has changed."""
        status = file.stat()
        reader = "" if read in (sha256, summarise) else self.code(Path(read.__code__.co_filename))
        # ctime moves even when a copy restores mtime.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, reader]
        key = f"{read.__name__} {file}"
        if key not in self.known or self.known[key][0] != stamp:
            self.known[key] = [stamp, read(file)]
            self.changed = True
        return self.known[key][1]

    def content(self, path: Path) -> str:
        """The SHA-256 of a file, or a hash of the names and contents of a folder's files."""
        if not path.is_dir():
            return self.remembered(path, sha256)
        files = sorted(
            (file.relative_to(path), file) for file in path.rglob("[!.]*") if file.is_file()
        )
        listing = [
            f"{name} {self.content(file)}"
            for name, file in files
            if not any(part.startswith(".") for part in name.parts)
        ]
        return hashlib.sha256("\n".join(listing).encode()).hexdigest()

    def direct_uses(self, source: Path) -> tuple[list[str], list[Path]]:
        summary = self.remembered(source, summarise)
        data = [self.content(source.with_name(name)) for name in summary["data"]]
        modules = [file for name in summary["imports"] if (file := module_file(name, source))]
        return [summary["hash"], *data], modules

    def modules(self, script: Path) -> set[Path]:
        """The script and every Gridlens module that it imports, however indirectly."""
        found, waiting = set(), [script]
        while waiting:
            if (source := waiting.pop()) not in found:
                found.add(source)
                waiting += self.uses(source)[1]
        return found

    def hash_code(self, script: Path) -> str:
        hashes = sorted(part for source in self.modules(script) for part in self.uses(source)[0])
        return hashlib.sha256("".join(hashes).encode()).hexdigest()[:16]

    def save(self) -> None:
        # A read-only folder or a full disk only costs the next run some time.
        if self.changed:
            with suppress(OSError), atomic(self.store) as partial:
                partial.write_text(json.dumps(self.known))
