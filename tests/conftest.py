import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ds_jupyter import Quest
from ds_jupyter.core import secrets
from ds_jupyter.core.settings import change_setting
from tests.support import parts, processes
from tests.support.model import ScriptedModel
from tests.support.waiting import Gate


def pytest_configure(config):
    # Sources then come from loopback alone, whatever a test does to the settings. Not in a fixture, so that it also
    # holds for a server that outlives a test.
    os.environ["DS_OFFLINE"] = "1"
    config.addinivalue_line("markers", f"needs(part): needs a part of the system: {', '.join(parts.PARTS)}")


def pytest_runtest_setup(item):
    for part in (name for mark in item.iter_markers("needs") for name in mark.args):
        if why := parts.missing(part):
            if os.environ.get("CI"):
                pytest.fail(f"{part} is missing: {why}", pytrace=False)
            pytest.skip(f"left out for want of {part}: {why}")


def pytest_terminal_summary(terminalreporter):
    left_out = {}
    for report in terminalreporter.stats.get("skipped", []):
        left_out.setdefault(report.longrepr[2].removeprefix("Skipped: "), set()).add(report.nodeid.split("::")[0])
    for why, files in left_out.items():
        terminalreporter.write_line(f"{', '.join(sorted(files))}: {why}")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home of the test's own, and no real key, model or agent, so that no test can reach a hosted service."""
    for name in [*secrets.in_environment(os.environ), *(n for n in os.environ if n.endswith("_BASE_URL"))]:
        monkeypatch.delenv(name, raising=False)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_VISIBLE_DEVICES", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DS_NO_AGENTS", "1")
    path = tmp_path / "ds-home"
    monkeypatch.setenv("DS_HOME", str(path))
    yield path
    for _ in range(3):
        processes.end(processes.started_here(path))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The user's folder, and the current one. Its name is as awkward as real ones are."""
    path = tmp_path / "my projét"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def quest(project):
    return Quest.scratch()


@pytest.fixture
def model():
    scripted = ScriptedModel()
    yield scripted
    scripted.close()


@pytest.fixture
def shared(tmp_path):
    """A folder that runs write for real, so that they can leave marks for each other and for the test."""
    (path := tmp_path / "shared").mkdir()
    change_setting("sandbox_writable", str(path))
    return path


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")


class CommandLine:
    """`jupyter ds`, as a real process."""

    program = shutil.which("jupyter-ds", path=Path(sys.executable).parent)

    def __call__(self, *words, check=True, **options):
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, name, *words, **options):
        return json.loads(self(name, "--json", *words, **options).stdout)


@pytest.fixture
def ds(project):
    return CommandLine()
