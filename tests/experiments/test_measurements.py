"""Measurements: numbers, tables and figures with a receipt, and no baseline."""

import json
import re

import pytest

from ds_jupyter import Quest
from ds_jupyter.errors import DsError
from ds_jupyter.views import panels
from ds_jupyter.views.protocol import PanelRef
from tests.experiments import tasks

FIT = """
import json, os
from PIL import Image
print("__DS_METRIC__", json.dumps({"rows": 100, "shift": -247.5, "shift_ci": [-303.25, -191.75], "year": 1898}))
Image.new("RGB", (40, 30), "teal").save("fit.png")
open(os.environ["DS_OUTPUT"] + "/models.csv", "w").write("model,aic\\nshift,1257.66301234567\\nwalk,1296.1\\n")
"""


def report(**numbers):
    return f"echo '__DS_METRIC__ {json.dumps(numbers)}'"


@pytest.fixture
def fitted(project, quest):
    tasks.write(project, {"fit.py": FIT})
    return quest.measure("level", "python fit.py", question="Did the level shift?").wait()


def test_a_measurement_needs_no_baseline_and_says_what_was_estimated(project, quest, fitted, ds):
    result = fitted.result()
    assert (result.status, result.verdict, result.question) == ("measured", None, "Did the level shift?")
    assert [(e.name, e.value, e.interval) for e in result.estimates] == [
        ("rows", 100, None),
        ("shift", -247.5, (-303.25, -191.75)),
        ("year", 1898, None),
    ]
    assert [(quest.path / name).name for name in (*result.figures, *result.tables)] == ["fit.png", "models.csv"]
    assert not (project / "fit.png").exists()
    assert result.evaluation_summary.takeaway.startswith("Estimated shift at -247.5 (interval -303.2 to -191.8)")
    card = ds("results", "level").stdout
    assert "Did the level shift?" in card and "1898" in card and "1257.66" in card and "{{level shift}}" in card
    assert not any(word in card for word in ("baseline", "higher", "test set"))
    assert quest.store.state.contracts == [] and quest.verify() == []


def test_seeds_give_a_mean_and_its_interval(ds):
    script = 'echo "__DS_METRIC__ {\\"draw\\": $DS_SEED, \\"n\\": 7}"'
    found = ds.json("measure", "draws", "--seeds", "3", "--wait", "--", "sh", "-c", script)
    assert (found["id"], found["metrics"]) == ("draws", {"draw": 2, "n": 7})
    draw, count = found["estimates"]
    assert draw["interval"] == pytest.approx([2 - 2.4841, 2 + 2.4841], abs=1e-3) and count["interval"] is None


def test_a_scripts_own_interval_is_widened_where_the_seeds_disagree(quest):
    numbers = '\\"a\\": $DS_SEED, \\"a_low\\": $((DS_SEED - 1)), \\"a_high\\": $((DS_SEED + 1))'
    script = f'echo "__DS_METRIC__ {{{numbers}, \\"b\\": 5, \\"b_low\\": 4, \\"b_high\\": 7}}"'
    result = quest.measure("fits", script, seeds=3).wait().result()
    varying, steady = result.estimates
    margin = (1 + 2.4841**2) ** 0.5
    assert varying.interval == pytest.approx((2 - margin, 2 + margin), abs=1e-3) and steady.interval == (4, 7)
    assert (result.metrics["a_low"], result.metrics["a_high"]) == varying.interval and quest.verify() == []


def test_a_script_that_only_prints_is_read_as_it_is(quest):
    result = quest.measure("plain", "echo 'slope: 0.31'; echo 'r2 = 0.8'").wait().result()
    assert result.metrics == {"slope": 0.31, "r2": 0.8} and quest.verify() == []


@pytest.mark.parametrize(
    ("command", "why"),
    [("echo done", "it gave no number, table or figure"), (f"{report(slope=1)}; exit 3", "it ended as failed")],
)
def test_a_run_with_no_sound_result_estimates_nothing(quest, command, why):
    result = quest.measure("broken", command).wait().result()
    assert (result.verdict, result.metrics, result.estimates) == ("failed", {}, []) and why in result.reason
    assert result.evaluation_summary.failure_mode != "none"


def test_a_value_that_is_no_number_leaves_no_earlier_one_as_the_result(quest):
    command = f"{report(slope=1, n=5)}; {report(slope=float('nan'))}"
    assert quest.measure("fit", command).wait().result().metrics == {"n": 5}


def test_a_direction_is_refused(quest):
    with pytest.raises(DsError, match="needs no direction"):
        quest.measure("fit", "true", metrics=["slope:max"])


def test_it_runs_on_the_code_of_a_result_and_leaves_the_search_alone(project, measured):
    tasks.edit(project / "train.py", "GAIN = 0.0", "GAIN = 0.25")
    measured.experiment("up").wait()
    tasks.write(project, {"train.py": "broken"})
    result = measured.measure("gain", "sed -n 's/.*GAIN = /gain: /p' train.py", of="up").wait().result()
    assert (result.metrics, result.parent, result.leader) == ({"gain": 0.25}, "up", False)
    assert measured.result("leader").id == "up"


def test_verify_finds_a_changed_table(quest, fitted):
    table = quest.path / fitted.result().tables[0]
    table.chmod(0o644)
    table.write_text("model,aic\nshift,1\n")
    assert "models.csv changed" in " ".join(quest.verify())


def test_an_export_keeps_the_numbers_and_files_and_reruns(quest, fitted, tmp_path, ds):
    quest.export(tmp_path / "level.dsquest")
    copy = Quest.replay(tmp_path / "level.dsquest")
    assert copy.verify() == []
    (again,) = ds.json("replay", tmp_path / "level.dsquest", "--rerun", "--yes")["trials"]
    assert (again["metric"], again["reproduced_value"], again["reproduced_verdict"]) == ("shift", -247.5, "measured")


def test_nothing_builds_on_a_measurement(measured):
    measured.measure("count", "echo 'rows: 3'").wait()
    for start in (
        lambda: measured.experiment("up", "python train.py 0.2", parent="count"),
        lambda: measured.slice("part", "python train.py", of="count", question="Why?"),
    ):
        with pytest.raises(DsError, match="count is a measurement"):
            start()
    assert list(measured.store.state.trials) == ["baseline-v1", "count"]


def test_every_view_of_a_quest_can_show_it(quest, fitted, ds):
    (node,) = panels.tree(quest.store, PanelRef(kind="tree", quest=quest.store.state.uid)).nodes
    assert (node.kind, node.badge.text, node.detail[:12]) == ("measurement", "measured", "shift -247.5")
    for command in ("status", "results"):
        shown = ds(command).stdout
        assert "shift -247.5 (interval -303.2 to -191.8)" in shown and not re.search("Difference|wall_seconds", shown)
    assert quest.results().loc[0, ["metric", "value", "low"]].tolist() == ["shift", -247.5, -303.25]
