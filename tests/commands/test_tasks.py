import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.tasks import catalogue, data, writing
from tests.experiments.tasks import edit
from tests.support.model import call, does


def written(name):
    return writing.write(catalogue.find(name), None)


def run(folder, *words):
    variables = os.environ | {"DS_OUTPUT": str(folder)}
    done = subprocess.run([sys.executable, *words], cwd=folder, env=variables, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_tasks_are_listed_and_written_without_their_answers_or_harm(ds, project):
    assert [each["name"] for each in ds.json("task")] == ["bikes", "circles", "heat", "tutoring"]
    assert ds.json("task", "tutoring")["folder"] == str(project / "tutoring")
    assert sorted(os.listdir(project / "tutoring")) == [".dsroot", "README.md", "pupils.csv"]
    (project / "tutoring/README.md").write_text("Mine")
    assert (written("tutoring") / "README.md").read_text() == "Mine"
    with pytest.raises(DsError, match="not an empty folder"):
        writing.write(catalogue.find("heat"), project / "tutoring")
    (project / "task.yaml").write_text("goal: Go\nbaseline: {command: x, metric: y}")
    with pytest.raises(DsError, match=r"is not a task.*metric"):
        catalogue.find(".")


def test_a_task_starts_an_autonomous_quest_under_its_own_contract(project, model):
    model.script(does(call("wait")), *[does(call("complete_quest", summary="Seen.", because="target_met"))] * 2)
    quest = Quest.task("bikes", max_runs=50, **model.options).wait()
    state = quest.store.state
    assert (quest.status, state.budget.runs, state.budget.cost) == ("completed", 50, 25)
    assert (list(state.contract.held_out_files), "evaluate.py" in state.contract.protected) == (
        ["held_out_rentals.csv"],
        True,
    )
    _, rentals, typical = data.bike_hours(1000, 2)
    best = np.abs(rentals - typical).mean()
    assert f"{best:.1f}" in catalogue.find("bikes").reference
    assert quest.result("baseline").result().metrics["mae"] > 2 * best


def test_the_packing_is_checked_with_no_tolerance(project):
    folder = written("circles")
    run(folder, "pack.py")
    assert "2.16666" in run(folder, "evaluate.py")[1]
    circles = json.loads((folder / "circles.json").read_text())
    for wrong, told in (
        (circles[1:], "25 circles"),
        ([*circles[:7], [0.25, 0.25, 1 / 12 + 2e-12], *circles[8:]], "overlap"),
        ([*circles[:25], [0.95, 0.95, 0.0500001]], "leaves the square"),
    ):
        (folder / "circles.json").write_text(json.dumps(wrong))
        code, text = run(folder, "evaluate.py")
        assert (code, told in text) == (1, True)


def test_a_simulation_that_cuts_a_corner_fails_its_check(project):
    folder = written("heat")
    assert run(folder, "check.py") == (0, "")
    edit(folder / "simulate.py", "range(steps)", "range(min(steps, 10))")
    assert "temperatures are wrong" in run(folder, "check.py")[1]


def test_only_the_right_adjustment_finds_the_effect_of_tutoring():
    before, income, tutored, homework, after = np.loadtxt(
        io.StringIO(data.GENERATORS["tutoring"]()["pupils.csv"]), delimiter=",", skiprows=1, unpack=True
    )

    def effect(*others):
        return np.linalg.lstsq(np.c_[tutored, np.ones(len(after)), *others], after, rcond=None)[0][0]

    assert effect(before, np.log(income)) == pytest.approx(data.TUTORING_EFFECT, abs=0.6)
    assert effect() < 0 < effect(before, np.log(income), homework) < 3


def test_a_start_that_fails_leaves_nothing(project, model):
    with pytest.raises(DsError, match="needs a model"):
        Quest.task("circles")
    with pytest.raises(DsError, match="needs a unit"):
        Quest.task("circles", max_time="2", **model.options)
    assert os.listdir(project) == []
    (project / "mine").mkdir()
    (project / "mine/task.yaml").write_text("goal: Go\nbaseline: {command: x, metrics: [y]}")
    with pytest.raises(DsError, match="which way"):
        Quest.task("mine", folder="new/copy", **model.options)
    assert (os.listdir(project), Quest.statuses()) == (["mine"], [])
