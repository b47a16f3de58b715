"""The example guards, run as their users would run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ds_jupyter import Quest
from tests.support.model import call, does
from tests.support.waiting import until

EXAMPLES = Path(__file__).parents[2] / "examples/controllers"


def guard(name, server, quest):
    variables = os.environ | {"JUPYTER_TOKEN": server.token, "no_proxy": "*"}
    done = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py", server.url, quest.id], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_guard_reports_stops_and_names_the_next_route_once(server, model, gate):
    polish = [does(call("write_file", path="plots/loss.py", content=f"size = {n}\n")) for n in range(5)]
    model.script(
        does(call("bash_exec", command=gate.shell)),
        *polish[:4],
        "Four rounds.",
        polish[4],
        does(call("write_file", path="paper/draft.md", content="We win."), call("wait")),
        does(call("wait"), text="Leaving the figure."),
        does(call("wait"), text="Back to experiments, as report-2 says."),
    )
    quest = Quest.start("Write it up", approve="auto", **model.options)
    quest.say("Go")
    until(lambda: quest.store.state.recent[-1].text == "Four rounds.")
    assert guard("figure_loop_guard", server, quest) == guard("publishability_guard", server, quest) == ""

    quest.say("More")
    for name, route, reply in [("figure_loop_guard", "decision", 9), ("publishability_guard", "experiment", 10)]:
        until(lambda reply=reply: quest.store.state.talk.parked and len(model.requests) == reply - 1)
        assert f"Next route: {route}" in guard(name, server, quest)
        until(lambda reply=reply: quest.store.state.talk.parked and len(model.requests) == reply)
        assert f"Next route: {route}" in model.told()
        assert f"filed report-{reply - 8}" in model.told()
        assert guard(name, server, quest) == ""

    kinds = [(message.role, message.kind) for message in quest.thread()[-4:]]
    assert kinds == [("controller", "report"), ("runtime", "notice"), ("user", "message"), ("agent", "progress")]
    assert quest.jobs()[0].status == "running"
    stored = json.loads((quest.path / "artifacts/reports/report-2-publishability-guard.json").read_text())
    assert {"generated_at", "status", "recommended_action", "blockers", "evidence_summary"} < set(stored)
    assert stored["quest_id"] == quest.id
    assert stored["blockers"][0] in (quest.path / "artifacts/reports/report-2-publishability-guard.md").read_text()
    assert [report["id"] for report in server.get(f"api/quests/{quest.id}/reports")] == ["report-1", "report-2"]
