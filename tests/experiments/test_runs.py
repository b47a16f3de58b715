"""Runs and their receipts: where metrics come from, the evaluator, smoke runs, and crashes."""

import hashlib
import json
import platform
import subprocess

import pytest

from tests.experiments import tasks
from tests.support import processes
from tests.support.waiting import until


def test_a_receipt_records_how_the_number_came_about(project, quest):
    tasks.write(project, {"train.py": tasks.SCORE})
    command = 'python train.py && printf weights > "$DS_OUTPUT/model.bin"'
    receipts = sorted(tasks.baseline(quest, command).result().receipts, key=lambda receipt: receipt.run.seed)
    assert [receipt.run.seed for receipt in receipts] == [1, 2]
    first = receipts[0]
    assert (first.command, first.status, first.exit_code, first.source) == (command, "completed", 0, "metric lines")
    assert first.environment.python == platform.python_version() and first.seconds > 0
    shown = subprocess.run(["git", "show", f"{first.commit}:train.py"], cwd=quest.path, capture_output=True, text=True)
    assert shown.stdout == tasks.SCORE
    manifest = (quest.path / first.folder / "outputs.json").read_bytes()
    assert hashlib.sha256(manifest).hexdigest() == first.outputs
    assert json.loads(manifest)["files"]["output/model.bin"] == hashlib.sha256(b"weights").hexdigest()


@pytest.mark.parametrize(
    ("command", "patterns", "source"),
    [
        ("""echo '__DS_METRIC__ {"score": 0.75}'""", [], "metric lines"),
        (r"""printf '\357\273\277{"test": {"score": "75%%"}}' > "$DS_OUTPUT/metrics.json" """, [], "metrics.json"),
        ("echo Final score: 0.75", [r"score=score: (\S+)"], "patterns"),
    ],
)
def test_the_card_says_where_the_metric_came_from(quest, ds, command, patterns, source):
    assert tasks.baseline(quest, command, patterns=patterns, seeds=1).result().metrics == {"score": 0.75}
    assert f"Reported by the run itself ({source})" in ds("results", "baseline").stdout


def test_every_metric_of_the_contract_is_required(project, quest):
    tasks.write(project, {"train.py": tasks.SCORE})
    result = quest.baseline("python train.py", metrics=["score:max", "delay:min"]).wait().result()
    assert result.verdict == "failed" and "delay was not reported (it reported score)" in result.reason


def test_the_evaluator_runs_from_the_protected_copy_with_all_that_it_imports(project, quest, ds):
    evaluate = tasks.EVALUATE.replace("guess == label", "__import__('rules').hit(guess, label)")
    tasks.write(project, tasks.EVALUATED | {"evaluate.py": evaluate, "rules.py": "hit = lambda a, b: a == b\n"})
    assert set(tasks.baseline(quest, evaluator=tasks.EVALUATOR).result().contract.protected) == {
        "evaluate.py",
        "labels.csv",
    }
    tasks.edit(project / "rules.py", "a == b", "True")
    assert quest.experiment("lenient").wait().comparison.difference == 0
    assert "Scored by the protected evaluator" in ds("results", "lenient").stdout


def test_the_evaluator_does_not_see_what_the_agent_installed(project, quest):
    probe = "import importlib.util; assert {} importlib.util.find_spec('installed')\n"
    tasks.write(project, tasks.EVALUATED | {"evaluate.py": probe.format("not") + tasks.EVALUATE})
    tasks.baseline(quest, evaluator=tasks.EVALUATOR, seeds=1)
    tasks.shell(quest, 'touch "$(echo "$VIRTUAL_ENV"/lib/python*/site-packages)/installed.py"')
    found = tasks.run_idea(quest, "uses-it", ("train.py", "RIGHT = 100", probe.format("") + "RIGHT = 180")).wait()
    assert found.verdict == "promising", found.result().reason


def test_a_run_that_leaves_nothing_to_score_fails_whatever_it_claims(evaluated):
    result = evaluated.experiment("empty", """echo '{"score": 1}' > "$DS_OUTPUT/metrics.json" """).wait().result()
    assert (result.verdict, result.evaluation_summary.failure_mode) == ("failed", "evaluation")
    assert "the evaluator ended" in result.reason and "predictions.json" in result.reason


def test_a_smoke_run_comes_first_and_its_failure_spares_the_long_runs(measured):
    result = measured.experiment("broken", "python train.py 0.2", smoke="python absent.py").wait().result()
    assert result.verdict == "failed" and "smoke run failed" in result.reason
    assert [job.id for job in measured.jobs() if "broken" in job.id] == ["broken.smoke-1"]


def test_a_script_that_reads_ds_smoke_gets_a_smoke_run_whose_score_does_not_count(project, measured):
    tasks.edit(project / "train.py", "GAIN = 0.0", "GAIN = 0.4 if os.environ.get('DS_SMOKE') else -0.2")
    result = measured.experiment("short").wait().result()
    assert [receipt.run.phase for receipt in result.receipts][:2] == ["smoke", "screen"]
    assert result.receipts[0].metrics["score"] > 0.9 and result.verdict == "worse"


def test_a_crash_on_a_later_seed_fails_the_idea(measured):
    result = measured.experiment("fragile", "python train.py 0.2 && test $DS_SEED -lt 3").wait().result()
    assert result.verdict == "failed" and measured.verify() == []


def test_a_stopped_trial_is_disclosed_as_failed(measured, gate):
    trial = measured.experiment("slow", gate.shell)
    until(lambda: [job for job in measured.jobs() if job.status == "running"])
    assert trial.kill().verdict == "failed" and "stopped" in trial.result().reason
    assert measured.verify() == []


def test_a_worker_killed_in_mid_trial_runs_nothing_twice(measured, gate, shared):
    tally = shared / "tally"
    hold = f"if [ $DS_SEED -ge 3 ]; then {gate.shell}; fi"
    trial = measured.experiment("steady", f"echo $DS_SEED >> '{tally}'; {hold}; python train.py 0.2")
    until(lambda: tally.exists() and len(tally.read_text().split()) == 4, "the later seeds to start")
    processes.end(until(processes.workers))
    until(lambda: not processes.workers())
    gate.open()
    result = trial.wait().result()
    assert (result.verdict, len(result.receipts)) == ("better", 7)
    seeds = tally.read_text().split()
    assert len(seeds) == len(set(seeds)) == 4
    assert measured.verify() == []
