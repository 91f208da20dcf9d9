"""Local jobs start as forks of one process that has imported their libraries already.

Importing torch, pandas and seaborn takes longer than most jobs do. Gridlens's analyses and the
user's code are imported after the fork, so a job runs the code that it hashes.
"""

import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from gridlens.core.job import Job
from gridlens.core.running import run_job

SHARED = {
    *("gymnasium", "jinja2", "matplotlib", "minigrid", "numba", "numpy", "pandas", "pyarrow"),
    *("pydantic", "safetensors", "scipy", "seaborn", "sklearn", "torch", "transformers", "yaml"),
}
# What a library imports only on first use, which every job would otherwise do again.
ON_FIRST_USE = {
    "matplotlib": ["matplotlib.backends.backend_pdf"],
    "pyarrow": ["pyarrow.dataset", "pyarrow.pandas_compat"],
}
# As Snakemake sets them for a script with one thread. Libraries read them as they load.
ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMEXPR_NUM", "VECLIB_MAXIMUM")
}


def shared_imports(imports: Sequence[str]) -> list[str]:
    libraries = {name: name.partition(".")[0] for name in imports}
    later = [name for each in set(libraries.values()) for name in ON_FIRST_USE.get(each, [])]
    return [name for name, library in libraries.items() if library in SHARED] + later


class Workers:
    """Runs jobs of one thread on the CPU. Several threads may call `run` at once."""

    def __init__(self) -> None:
        self.control, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self.server = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], env=os.environ | ONE_THREAD
            )

    def run(self, job: Job, requests: Mapping[str, Any], imports: Sequence[str]) -> bool:
        """Whether the job succeeded."""
        ours, theirs = Pipe()
        with suppress(EOFError, OSError), ours:
            with theirs:
                socket.send_fds(self.control, [b"j"], [theirs.fileno()])
            ours.send(shared_imports(imports))
            ours.send((job, requests))
            return ours.recv()
        return False


def work(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Otherwise every job would draw the same unseeded numbers.
    for name in {"numpy.random", "torch.random"} & sys.modules.keys():
        sys.modules[name].seed()
    succeeded = run_job(*connection.recv())
    sys.stdout.flush()
    connection.send(succeeded)


def serve(control: socket.socket) -> None:
    """Fork for each job, until Snakemake's end of the socket closes."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so finished jobs leave no zombies
    tried: set[str] = set()
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with Connection(descriptors[0]) as connection:
            gc.disable()
            for name in sorted(set(connection.recv()) - tried):
                tried.add(name)
                # Some are names within a module. A real fault shows when the job imports it.
                with suppress(Exception):
                    importlib.import_module(name)
            gc.freeze()
            gc.enable()
            sys.stdout.flush()
            if not os.fork():
                try:
                    control.close()
                    work(connection)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    with suppress(EOFError):
        serve(socket.socket(fileno=int(sys.argv[1])))
    # Unloading the libraries would take a second, and Snakemake's caller may wait for it.
    os._exit(0)
