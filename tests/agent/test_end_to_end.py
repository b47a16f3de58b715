import json

from ds_jupyter import Quest
from tests.support import digits, processes
from tests.support.waiting import until


def test_an_autonomous_quest_beats_the_baseline_and_calls_no_model_while_it_waits(project, model, tmp_path):
    (tmp_path / "hold-3").touch()
    model.script(*digits.steps(tmp_path))
    quest = Quest.start(digits.GOAL, mode="autonomous", **model.options)

    until(lambda: [job for job in quest.jobs() if job.progress and job.progress.current == 3], "a bar at 30%")
    until(lambda: quest.status == "waiting")
    assert len(model.requests) == 1
    (tmp_path / "hold-3").unlink()

    assert quest.wait(200).status == "completed", quest.info().reason
    assert len(model.requests) == 3
    result = json.loads((quest.path / "experiments/main/svm/RESULT.json").read_text())
    assert (result["verdict"], result["metric_source"]) == ("better", "evaluator")
    assert result["evaluation_summary"] == {
        "takeaway": digits.TAKEAWAY,
        "claim_update": "strengthens",
        "baseline_relation": "better",
        "comparability": "high",
        "failure_mode": "none",
        "next_action": "stop",
    }
    assert digits.TAKEAWAY in (quest.path / "experiments/main/svm/RUN.md").read_text()
    assert quest.verify() == []
    assert sorted(path.name for path in project.iterdir()) == ["quests"]
    until(lambda: not processes.workers(), "the worker to leave")
