"""Quests that answer a question, and how few calls of bookkeeping any quest needs."""

import json
import re

import pytest

from ds_jupyter import Quest
from ds_jupyter.errors import DsError
from tests.experiments.test_measurements import FIT
from tests.runtime.test_climbing import WAIT, climb, idea, kinds
from tests.support.model import call, does

__all__ = ["climb"]

REPORT = """# The level

## Summary

The level moved by {{level shift}} ({{level shift interval}}).

{{figure level fit.png}} The fit.

{{table level models.csv}}

"""
ANSWER = call("complete_quest", summary="The level fell by 247.5 in 1898.", outcome="achieved")


def measuring(script=FIT):
    asked = {"name": "level", "command": "python fit.py", "question": "Did the level shift?"}
    return does(call("write_file", path="fit.py", content=script), call("measure", **asked))


def test_an_estimate_takes_no_bookkeeping_and_no_word_of_a_baseline(night, model):
    def look(request):
        folder = re.search(r"are in (.*/output/)", model.told())[1]
        return does(call("view_image", path=f"{folder}fit.png"), call("read_file", path=f"{folder}models.csv"))

    run = night(
        measuring("raise ValueError('no such column')"),
        measuring(),
        look,
        does(call("write_file", path="REPORT.md", content=REPORT + "It is 3.21 times the noise.\n")),
        does(call("write_file", path="REPORT.md", content=REPORT), ANSWER),
        goal="Is there a level shift?",
    )
    assert (run.finish(), run.store.state.failures, model.asked_aside) == ("completed", [], [])
    assert "level: failed. The run failed" in model.told(1) and "no such column" in model.told(1)
    assert "shift = -247.5 (interval -303.2 to -191.8)" in model.told(2) and "# Stage: write" in model.told(2)
    assert "walk,1296.1" in model.told(3)
    assert "1 finding(s) to mend" in model.told(4) and "3.21" in model.told(4)
    assert all(request["tools"] == model.requests[0]["tools"] for request in model.requests)
    assert run.store.state.stages == ["intake", "analysis", "write", "finalize"]

    closing = run.quest.info().reason
    assert closing.endswith("Measured in level-2: shift -247.5 (interval -303.2 to -191.8), rows 100, year 1898.")
    pages = [(run.quest.path / name).read_text() for name in ("plan.md", "status.md")]
    for text in (closing, *pages, *map(model.told, range(1, 5))):
        assert not re.search(r"baseline|leader|test set|higher is better", text)
    written = (run.quest.path / "reports/report.md").read_text()
    assert all(part in written for part in ("247.5", "191.8", "The fit.", "1296")) and "baseline" not in written
    assert run.quest.verify() == []


def test_a_long_measurement_goes_on_and_is_started_once(night, model, gate):
    command = f"{gate.shell}; echo 'slope: 2'"
    run = night(does(call("measure", name="slow", command=command)), does(WAIT), does(ANSWER))
    assert (run.settle(), run.skip(61)) == ("waiting", "waiting")
    assert "slow goes on in the background" in model.told(1)
    gate.open()
    assert (run.finish(), list(run.store.state.trials)) == ("completed", ["slow"])
    assert model.told(2).count("slope = 2") == 1


def test_copilot_measures_with_approval_and_keeps_its_context(project, model):
    model.script(does(call("measure", name="count", command="echo 'rows: 12'", of="main")), "There are twelve rows.")
    quest = Quest.start("Count the rows", **model.options)
    quest.say("How many?")
    assert quest.wait().status == "blocked"
    assert quest.answer("once").wait().status == "idle"
    assert "rows = 12" in model.told(1) and "# Stage" not in model.told(1)
    assert model.requests[1]["tools"] == model.requests[0]["tools"] and list(quest.store.state.trials) == ["count"]


def test_the_verified_workflow_has_no_way_round_its_order(project, model):
    quest = Quest.start("Is it so?", workflow="verified", **model.options)
    with pytest.raises(DsError, match="no tool of the verified workflow"):
        quest.tool("measure", {"name": "peek", "command": "true"})


def test_an_improvement_ends_with_its_recommendation_and_needs_no_decision(climb, model, project):
    count = "echo parts: $(ls parts | wc -l)\n"
    run = climb(
        does(*idea("simple", 2), *idea("big", 2.1, parent="baseline"), WAIT),
        does(
            call("write_file", path="count.sh", content=count),
            call("measure", name="size", command="sh count.sh", of="simple"),
            call("recommend", id="simple", reason="It is as good, and easier to read."),
            call("preview_report"),
        ),
        does(call("complete_quest", summary="Use the simple one.", because="target_met")),
        director=True,
    )
    assert (run.finish(), run.store.state.failures, model.asked_aside) == ("completed", [], [])
    assert all(
        part in model.told(2) for part in ("parts = 2", "simple-confirmed (from simple): better", "Stage: write")
    )
    assert "From the receipts: Recommended by the agent: simple, with score 3 against 1" in run.quest.info().reason
    assert kinds(run).count("confirmation") == 1 and "simple" in (run.quest.path / "reports/report.md").read_text()
    assert run.quest.apply() == ["parts/simple.py"]
    assert run.quest.verify() == []


def test_the_director_is_asked_only_when_the_search_is_stuck(climb, model, monkeypatch):
    monkeypatch.setattr("ds_jupyter.agent.climb.STUCK_TRIES", 4)

    def misses(names):
        return does(*(part for name in names for part in idea(name, -1)), WAIT)

    def unasked(request):
        assert model.asked_aside == []
        return misses("d")

    run = climb(
        misses("abc"), unasked, does(call("complete_quest", summary="No.", because="user_asked")), director=True
    )
    assert run.finish() == "completed"
    (packet,) = model.packets("director")
    assert "Many tries have brought no new leader." in packet


def test_a_report_can_be_written_with_no_result_at_all(night, model):
    run = night(does(call("decide", stage="write", reason="The data is missing.")), does(ANSWER))
    assert (run.finish(), run.store.state.failures) == ("completed", [])
    assert "From the receipts" not in run.quest.info().reason
    assert json.loads((run.quest.path / "artifacts/decisions/route.json").read_text())["decisions"][0]["by"] == "agent"
