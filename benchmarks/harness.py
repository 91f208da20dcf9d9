"""Timing Gridlens beside its peers."""

import json
import subprocess
import sys
import sysconfig
import time
import venv
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
THREADS = 2


@dataclass(frozen=True)
class Comparison:
    work: str
    peer: str
    seconds: float
    peer_seconds: float
    target: float | None  # the ratio to reach; None for a row given only for context
    note: str = ""  # sizes, the peer's best batch, memory

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def best_time(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least time that `work` takes, and its last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def peak_mb() -> float:
    # ru_maxrss would start from the parent's peak.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def peer_python(name: str) -> Path:
    """An interpreter with peers/NAME.txt installed over, and apart from, our own packages."""
    pins = HERE / "peers" / f"{name}.txt"
    folder = HERE.parent / ".venv-peers" / name
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists() or installed.read_text() != pins.read_text():
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        (packages / "product.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        installed.write_text(pins.read_text())
    return python


def run_apart(module: str, request: Mapping[str, Any], python: Path | str = sys.executable) -> Any:
    """Run a module that reads JSON from standard input and prints JSON as its last line."""
    done = subprocess.run(
        [python, "-m", module],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        text=True,
        cwd=HERE.parent,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])
