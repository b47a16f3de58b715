"""What macOS and Windows would run, as far as this system can stand in for them."""

import os
import subprocess

import psutil
import pytest

from ds_jupyter.jobs import processes
from tests.support.jobs import is_alive, python
from tests.support.waiting import until


@pytest.fixture
def without_proc(monkeypatch):
    monkeypatch.setattr(processes, "LINUX", False)


def test_ps_describes_a_process(without_proc):
    found = processes.look_up(os.getpid())
    assert (found.parent, found.born) == (os.getppid(), processes.look_up(os.getpid()).born)
    assert found.memory > 1 << 20
    assert not processes.adopt_orphans()


def test_ps_is_enough_to_end_a_tree(without_proc):
    with subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600 & sleep 600 & wait"]) as shell:
        until(lambda: len(processes.family([shell.pid])) == 3)
        tree = psutil.Process(shell.pid).children()
        processes.end_all(lambda: processes.family([shell.pid]), lambda: False)
        assert processes.look_up(shell.pid) is None
    until(lambda: not any(map(is_alive, tree)))


@pytest.mark.parametrize(
    "use",
    [
        "from ds_jupyter import Quest",
        "from ds_jupyter.cli import main; sys.exit(main(['jobs']))",
        "import ds_jupyter; ds_jupyter._jupyter_server_extension_points()",
    ],
)
def test_windows_is_pointed_to_wsl(use):
    windows = "import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    done = subprocess.run(python(f"{windows}; {use}"), capture_output=True, text=True)
    assert done.returncode == 1 and "inside WSL" in done.stderr.splitlines()[-1]
