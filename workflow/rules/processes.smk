# How Snakemake's processes start and end, where its own ways would lose or spoil a result.

import gc
import os
import shlex
import sys

from snakemake.persistence import PersistenceBase

# Snakemake's imports live as long as it does, and searching them for garbage slows each start.
gc.freeze()
gc.set_threshold(50_000)

# Jobs watch this process, and stop if it is killed.
os.environ.update(GRIDLENS_SNAKEMAKE_PID=str(os.getpid()))

# Snakemake puts the interpreter's path into shell commands without quotes.
if shlex.quote(sys.executable) != sys.executable:
    python_folder, sys.executable = os.path.split(sys.executable)
    os.environ.update(PATH=os.pathsep.join([python_folder, *os.get_exec_path()]))


async def leave_incomplete(persistence, job):
    """Only the submitting Snakemake records a job's params. If it was killed meanwhile, a job that
    marked its own outputs as complete would leave results that no change of settings reruns."""


if workflow.remote_exec:
    PersistenceBase.finished = leave_incomplete
