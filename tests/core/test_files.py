import signal
import subprocess
import sys

import pytest

from gridlens.core.files import atomic

KILLED_WRITER = """
import os, signal, sys
from gridlens.core.files import atomic
with atomic(sys.argv[1]) as partial:
    partial.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    file = tmp_path / "table.parquet"
    file.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(file) as partial:
        partial.write_text("half")
        raise OSError("full")
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "old"


def test_a_kill_in_mid_write_leaves_no_file_and_the_next_write_tidies_up(tmp_path):
    file = tmp_path / "a [1].txt"
    assert subprocess.call([sys.executable, "-c", KILLED_WRITER, file]) == -signal.SIGKILL
    assert not file.exists() and len(list(tmp_path.iterdir())) == 1
    with atomic(file) as partial:
        partial.write_text("whole")
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "whole"


def test_one_writer_never_publishes_the_half_of_another(tmp_path):
    first, second = atomic(tmp_path / "file"), atomic(tmp_path / "file")
    first.__enter__().write_text("first")
    second.__enter__().write_text("half of the second")
    with pytest.raises(FileNotFoundError):
        first.__exit__(None, None, None)
    assert not (tmp_path / "file").exists()
