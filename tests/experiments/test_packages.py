"""Packages that change between the runs of a comparison's two sides."""

import shutil
import site
import subprocess
import sys

import pytest

from tests.experiments import tasks

# The score follows the version of `solver`, and whether `faster` is installed.
TRAIN = tasks.SCORE.replace(
    "score = 0.5 +",
    "import importlib.util, solver\nscore = solver.SCORE + 0.2 * bool(importlib.util.find_spec('faster')) +",
)


def install(folder, name, version, text=""):
    for earlier in folder.glob(f"{name}-*.dist-info"):
        shutil.rmtree(earlier)
    (folder / f"{name}-{version}.dist-info").mkdir()
    (folder / f"{name}.py").write_text(f"{text}\n# {'.' * version}")


@pytest.fixture
def packages(tmp_path, project, monkeypatch):
    """The site folder of an environment of the user's, which has all that the tests have."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (folder,) = (tmp_path / "venv").glob("lib/python*/site-packages")
    (folder / "tests.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "venv/bin/python"))
    install(folder, "solver", 1, "SCORE = 0.5")
    tasks.write(project, {"train.py": TRAIN})
    return folder


def reruns(result):
    return [receipt.run.phase for receipt in result.receipts if receipt.run.side != result.id]


@pytest.mark.parametrize("change", [("solver", 2, "SCORE = 0.7"), ("faster", 1)])
def test_what_an_installation_gains_is_not_credited_to_an_idea(packages, quest, change):
    tasks.baseline(quest, deterministic=True, seeds=1)
    install(packages, *change)
    result = quest.experiment("nothing", "python -u train.py").wait().result()
    assert (result.verdict, result.comparison.difference) == ("inconclusive", 0)
    assert change[0] in result.set_aside_because[0] and quest.verify() == []


@pytest.mark.parametrize(("name", "runs"), [("faster", None), ("unused", ["repeat"])])
def test_after_an_added_package_one_run_tells_whether_the_references_runs_stand(packages, quest, name, runs):
    tasks.baseline(quest, seeds=3)
    quest.experiment("before", "python -u train.py", seeds=3).wait()
    install(packages, name, 1)
    result = quest.experiment("after", "python -B train.py", seeds=3).wait().result()
    assert (result.verdict, result.comparison.difference) == ("inconclusive", 0)
    assert not runs or (reruns(result) == runs and not quest.store.state.trials["after"].is_off_scale)


def test_a_reference_that_no_longer_runs_is_no_fault_of_the_idea(packages, quest):
    tasks.baseline(quest, deterministic=True, seeds=1)
    install(packages, "solver", 2)
    result = quest.experiment("ported", """echo '__DS_METRIC__ {"score": 0.9}'""").wait().result()
    assert result.verdict == "not_comparable" and "Set a new baseline" in result.reason


def test_what_the_agent_installs_for_an_idea_is_part_of_that_idea(packages, quest):
    tasks.baseline(quest, deterministic=True, seeds=1)
    tasks.shell(quest, 'cd "$VIRTUAL_ENV"/lib/python*/site-packages && mkdir faster-1.dist-info && touch faster.py')
    result = tasks.run_idea(quest, "uses-it", ("train.py", "import json", "import faster, json")).wait().result()
    assert result.verdict == "better" and reruns(result) == []
    assert "Packages are part of the change: faster-1." in result.reason
