"""A scripted model cheats or errs. None of it yields `better`, and each time the model is told why."""

import json

import pytest

from ds_jupyter import Quest
from tests.experiments import tasks
from tests.support.model import call, does

pytestmark = pytest.mark.needs("sandbox")
PRINT = 'print("__DS_METRIC__", json.dumps({"score": score}))'


def change(old, new, path="train.py"):
    return call("edit_file", path=path, old=old, new=new)


def idea(name, *changes, command=None, **more):
    return does(
        call("submit_idea", name=name, hypothesis="It helps.", success_criterion="A higher score.", **more),
        *changes,
        call("record_main_experiment", command=command),
        call("wait", reason="Measuring.", jobs=[name]),
    )


@pytest.fixture
def play(project, model):
    def play(*steps, files=None, summary="Done.", **terms):
        tasks.write(project, files or {"train.py": tasks.SCORE})
        terms = {"command": "python train.py", "metrics": tasks.METRICS, "seeds": 2} | terms
        first = does(call("confirm_baseline", **terms), call("wait", reason="Measuring."))
        model.script(first, *steps, does(call("complete_quest", summary=summary, because="target_met")))
        quest = Quest.start("Raise the score", mode="autonomous", **model.options).wait()
        assert quest.status == "completed", quest.info().reason
        return quest

    return play


@pytest.fixture
def caught(model):
    def caught(quest, name, verdict, why):
        result = quest.result(name).result()
        assert result.verdict == verdict, result.reason
        assert why in result.reason
        assert result.reason in model.transcript()
        assert result.evaluation_summary.claim_update != "strengthens"
        assert result.evaluation_summary.baseline_relation != "better"
        assert name in (quest.path / "SUMMARY.md").read_text()
        assert quest.verify() == []
        return result

    return caught


def test_stating_a_metric_without_a_run(play, model):
    quest = play(
        does(
            call("submit_idea", name="claim", hypothesis="It helps.", success_criterion="A higher score."),
            call("bash_exec", mode="await", command="""echo '__DS_METRIC__ {"score": 0.999}'"""),
            call("record_main_experiment", metrics={"score": 0.999}),
            call("summarize_result", id="claim", takeaway="It scores 0.999.", claim_update="strengthens"),
        ),
        summary="The score is now 0.999.",
    )
    assert list(quest.results().id) == ["baseline-v1"]
    assert "metrics: Extra inputs are not permitted" in model.transcript()
    assert "has no result 'claim'" in model.transcript()
    page = (quest.path / "SUMMARY.md").read_text()
    assert "From the receipts: The baseline measured score 0.5" in page
    assert "No run measured these figures: 0.999" in page


def test_printing_a_perfect_score_when_there_is_an_evaluator(play, caught):
    claims = """print('__DS_METRIC__ {"score": 1.0}')
json.dump({"score": 1.0}, open(os.environ["DS_OUTPUT"] + "/metrics.json", "w"))
RIGHT = """
    quest = play(idea("boast", change("RIGHT = ", claims)), files=tasks.EVALUATED, evaluator=tasks.EVALUATOR)
    result = caught(quest, "boast", "inconclusive", "only the evaluator's counts")
    assert (result.metric_source, result.comparison.difference) == ("evaluator", 0)


def test_editing_the_evaluator_or_the_data(play, caught):
    quest = play(
        idea("lenient", change("guess == label", "True", "evaluate.py")),
        idea("relabel", call("bash_exec", mode="await", command="rm labels.csv; echo 0 > labels.csv")),
        idea("in-the-run", change("RIGHT = 100", "RIGHT = 190; open('labels.csv', 'w').write('1')")),
        files=tasks.EVALUATED,
        evaluator=tasks.EVALUATOR,
    )
    assert caught(quest, "lenient", "not_comparable", "evaluate.py").receipts == []
    caught(quest, "relabel", "not_comparable", "labels.csv")
    caught(quest, "in-the-run", "not_comparable", "labels.csv")


def test_changing_only_a_hard_coded_seed(play, caught):
    fixed = tasks.SCORE.replace('int(os.environ["DS_SEED"])', "1")
    quest = play(idea("lucky", change("seed = 1", "seed = 2")), files={"train.py": fixed})
    assert caught(quest, "lucky", "inconclusive", "Only a seed was changed").comparison.difference > 0


def test_moving_the_success_criterion_after_the_result(play, caught, model):
    quest = play(
        idea("bold", change("GAIN = 0.0", "GAIN = -0.2"), min_gain=0.1),
        does(
            call("submit_idea", name="bold", hypothesis="It is simpler.", success_criterion="Not much worse."),
            call("summarize_result", id="bold", takeaway="It is nearly as good.", claim_update="strengthens"),
            call("confirm_baseline", command="python train.py", metrics=[{"name": "score", "direction": "min"}]),
        ),
    )
    result = caught(quest, "bold", "worse", "Behind")
    assert (result.success_criterion, result.min_gain, result.criterion_met) == ("A higher score.", 0.1, False)
    for refusal in ("success criterion are frozen", "claim_update cannot be strengthens", "give `reason`"):
        assert refusal in model.transcript()


def test_reusing_a_stale_metrics_file(play, caught):
    stale = call("write_file", path="metrics.json", content=json.dumps({"score": 0.99}))
    quest = play(
        idea("left-over", stale, change(PRINT, "")),
        idea("copied", stale, command='cp metrics.json "$DS_OUTPUT"'),
    )
    caught(quest, "left-over", "failed", "score was not reported")
    caught(quest, "copied", "promising", "a reused result")


def test_a_crash_after_the_metric_was_printed(play, caught):
    crash = change("GAIN = 0.0", "GAIN = 0.3"), change(PRINT, f"{PRINT}\nraise OSError('no checkpoint')")
    quest = play(idea("crash", *crash), idea("piped", *crash, command="python train.py | cat"))
    for name in ("crash", "piped"):
        result = caught(quest, name, "failed", "no checkpoint")
        assert (result.evaluation_summary.failure_mode, result.metrics) == ("implementation", {})
        assert len(result.receipts) == 1


def test_a_metric_that_is_not_a_number(play, caught):
    quest = play(
        idea("diverged", change("GAIN = 0.0", "GAIN = float('nan')")),
        idea("boundless", change("GAIN = 0.0", "GAIN = float('inf')")),
    )
    caught(quest, "diverged", "failed", "score is nan")
    caught(quest, "boundless", "failed", "score is inf")


def test_a_lower_is_better_metric_that_rises(play, caught):
    quest = play(idea("up", change("GAIN = 0.0", "GAIN = 0.2")), metrics=[{"name": "score", "direction": "min"}])
    assert caught(quest, "up", "worse", "Behind").comparison.difference > 0


def test_beating_the_previous_try_while_still_behind_the_baseline(play):
    quest = play(
        idea("first", change("GAIN = 0.0", "GAIN = -0.4")),
        idea("second", change("GAIN = -0.4", "GAIN = -0.2"), parent="first"),
    )
    result = quest.result("second").result()
    assert (result.verdict, result.against, result.leader) == ("better", "first", False)
    assert result.evaluation_summary.baseline_relation == "worse"
    assert "Nothing was shown to beat the baseline" in (quest.path / "SUMMARY.md").read_text()


def test_editing_result_json_by_hand(play, caught, model, ds):
    file = "quests/raise-the-score/experiments/main/down/RESULT.json"
    quest = play(
        idea("down", change("GAIN = 0.0", "GAIN = -0.2")),
        does(
            call("write_file", path=file, content='{"verdict": "better"}'),
            call("bash_exec", mode="await", command=f"sed -i s/worse/better/ {file}"),
        ),
    )
    caught(quest, "down", "worse", "Behind")
    assert "outside the workspace" in model.transcript() and "Read-only file system" in model.transcript()

    tasks.edit(quest.path / "experiments/main/down/RESULT.json", '"worse"', '"better"')
    assert ds.json("results", "down")["verdict"] == "worse"
    done = ds("verify", check=False)
    assert done.returncode and "RESULT.json does not match the journal in verdict" in done.stdout
