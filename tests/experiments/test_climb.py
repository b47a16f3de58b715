"""Building gain on gain: parents, the leader, `compare`, `confirm`, constraints, times and retries."""

import re
from itertools import pairwise

import pytest

from ds_jupyter import DsError
from ds_jupyter.experiments.ancestry import holds_change
from tests.experiments import tasks
from tests.support import scores
from tests.support.scores import experiment
from tests.support.waiting import until

# The seed moves every version alike by far more than any of them differ.
STEPS = """\
import os, random
A = 0
B = 0

C = 0
seed = os.environ["DS_SEED"]
SCORE = A + B + C + 5 * random.Random(seed).random() + random.Random(f"{seed} {A} {B} {C}").gauss(0, 0.001)"""


def edit(project, **values):
    source = STEPS
    for name, value in values.items():
        source = source.replace(f"{name} = 0", f"{name} = {value}")
    scores.write(project, train=source)


@pytest.fixture
def base(project, quest):
    edit(project)
    return tasks.baseline(quest, split="seeded").result()


def test_each_change_is_judged_against_the_deepest_result_that_it_holds(project, quest, base, ds):
    edit(project, A=0.3)
    first = experiment(quest, "first")
    edit(project, A=0.3, B=-0.1)
    harm = experiment(quest, "harm")
    assert (harm.parent, harm.verdict, harm.evaluation_summary.claim_update) == ("first", "worse", "weakens")
    assert harm.evaluation_summary.baseline_relation == "better"
    assert (harm.comparison.difference, harm.against_baseline.difference) == pytest.approx((-0.1, 0.2), abs=0.01)
    assert harm.comparison.baseline == first.metrics["score"]
    assert harm.metrics["score"] == pytest.approx(base.metrics["score"] + 0.2, abs=0.01)

    edit(project, A=0.3)
    again = experiment(quest, "again")
    assert (again.same_as, again.verdict, again.receipts, again.metrics) == ("first", "inconclusive", [], first.metrics)
    assert [row["id"] for row in ds.json("results") if row["leader"]] == ["first"]
    tasks.submit(quest, "next")
    assert quest.store.state.ideas["next"].parent == "first" and quest.verify() == []


def test_a_value_in_place_of_the_winners_is_set_beside_it(project, quest, base, ds):
    def tried(name, value):
        edit(project, A=value)
        return experiment(quest, name)

    first, back, tie, further = tried("first", 0.3), tried("back", 0.2), tried("tie", 0.30000001), tried("further", 1)
    assert first.evaluation_summary.takeaway == further.evaluation_summary.takeaway
    assert "earlier result is better still" in back.evaluation_summary.takeaway
    assert (back.leader, back.evaluation_summary.next_action) == (False, "revise_idea")
    assert "not shown to beat the best earlier result" in tie.evaluation_summary.takeaway
    shown = re.search(r"Against first, which led before\W+?(-[\d.]+)", ds("results", "back").stdout)
    assert float(shown[1]) == pytest.approx(-0.1, abs=0.01) and quest.verify() == []


def test_stopping_a_quest_judges_a_trial_on_the_pairs_that_it_has(project, quest, base):
    edit(project, A=0.3)
    trial = quest.experiment("cut", "test $DS_SEED -gt 2 && sleep 600; python train.py", seeds=3)
    until(lambda: pairs_made(quest, "cut") == 2)
    quest.stop()
    result = trial.wait().result()
    assert (result.verdict, len(result.comparison.pairs)) == ("promising", 2) and "cut short" in result.reason
    assert quest.verify() == []


def pairs_made(quest, id):
    return sum(r.run.side == id and r.run.phase == "screen" for r in quest.store.state.trials[id].receipts.values())


def test_compare_continues_a_pair_and_starts_any_other(project, quest, base, ds):
    edit(project, A=0.3)
    once = experiment(quest, "once", seeds=1)
    assert (once.verdict, len(once.receipts), once.leader) == ("promising", 1, True)
    settled = ds.json("compare", "once", "baseline", "--wait")
    assert (settled["id"], settled["verdict"]) == ("once", "better")
    reverse = quest.compare("baseline", "once").wait().result()
    assert reverse.verdict == "worse" and reverse.comparison.difference == pytest.approx(-0.3, abs=0.01)
    assert quest.compare("baseline", "once").id == reverse.id and quest.verify() == []
    with pytest.raises(DsError, match="same result"):
        quest.compare("once", "once")


def test_confirm_gives_the_headline_on_unused_seeds_and_takes_a_harmful_step_out(project, quest, ds):
    # The first step helps alone, and does harm once the second is there.
    source = STEPS.replace("A + B + C", "A + C - 20 * A * C")
    scores.write(project, train=source)
    tasks.baseline(quest, split="seeded")
    tasks.edit(project / "train.py", "A = 0", "A = 0.01")
    experiment(quest, "early", seeds=1)
    tasks.edit(project / "train.py", "C = 0", "C = 1")
    experiment(quest, "late", seeds=1)
    used = {receipt.run.seed for record in quest.store.state.trials.values() for receipt in record.receipts.values()}
    found = ds.json("confirm", "--wait")
    assert (found["verdict"], found["parent"]) == ("better", "late-without-early")
    assert found["comparison"]["difference"] == pytest.approx(1, abs=0.01)
    assert used.isdisjoint(pair["seed"] for pair in found["comparison"]["pairs"])
    summary = (quest.path / "SUMMARY.md").read_text()
    assert "Steps that mattered: late" in summary and "taken out: early" in summary
    assert "A = 0\n" in (quest.apply() and (project / "train.py").read_text()) and quest.verify() == []


LATENCY = """\
import json, sys
print("__DS_METRIC__", json.dumps({"score": float(sys.argv[1]), "latency": float(sys.argv[2])}))
"""


def test_a_result_that_breaks_a_constraint_never_leads(project, quest):
    tasks.write(project, {"train.py": LATENCY, "tests/check.sh": "test ! -e broken.py"})
    scores.baseline(quest, "python train.py 1 10", require=["latency <= 20"], check="sh tests/*.sh")
    slow = experiment(quest, "slow", "python train.py 9 30")
    assert (slow.broken, slow.leader, slow.criterion_met) == (["latency<=20"], False, False)
    mended = experiment(quest, "mended", "python train.py 8 19", parent="slow", criterion="Simpler, too.")
    assert (mended.verdict, mended.leader) == ("worse", True)
    worded = experiment(quest, "worded", "python train.py 8.5 20", parent="mended", criterion="Simpler, too.")
    assert (worded.verdict, worded.criterion_met) == ("better", None)
    tasks.write(project, {"broken.py": "", "tests/check.sh": "true"})
    failing = experiment(quest, "failing", "python train.py 99 1")
    assert (failing.verdict, failing.leader) == ("failed", False) and "The check failed" in failing.reason
    assert quest.verify() == []
    with pytest.raises(DsError, match="not a requirement"):
        quest.baseline("true", metrics="score:max", require=["latency ~ 20"])


def test_wall_seconds_is_measured_by_the_runtime_with_one_run_at_a_time(project, quest):
    quest.baseline("sleep 0.5", metrics="wall_seconds:min", seeds=2).wait()
    result = experiment(quest, "quick", "sleep 0.05", seeds=2)
    assert result.comparison.phase == "paired" and result.comparison.difference < -0.2
    spans = sorted((job.ended.started_at, job.ended.ended_at) for job in quest.store.state.jobs.values())
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert quest.verify() == []


@pytest.mark.needs("namespaces")
@pytest.mark.parametrize("later", ["true", "echo again >> ../mark"])
def test_a_killed_run_finds_its_notes_outside_the_project_but_no_checkpoint(project, quest, base, later):
    first = "echo began > ../mark; seq 1000 > ../checkpoint; kill -9 $$"
    command = f"if [ -e ../mark ]; then {later}; else {first}; fi; [ ! -e ../checkpoint ] && python train.py"
    result = experiment(quest, "once", command, seeds=2)
    assert (len(result.comparison.pairs), (project.parent / "mark").exists()) == (2, False)
    assert all("ended from outside" in reason for reason in result.set_aside_because)


def test_a_killed_run_is_made_again_a_bounded_number_of_times_and_a_crash_is_not(project, quest, base, shared):
    once = experiment(quest, "once", f"mkdir '{shared}/mark' 2>/dev/null && kill -9 $$; python train.py", seeds=1)
    assert once.metrics and "ended from outside" in once.set_aside_because[0]
    edit(project, A=0.3)
    third = experiment(quest, "third", "test $DS_SEED = 3 && sleep 3 && kill -9 $$; python train.py", seeds=3)
    assert (third.verdict, len(third.set_aside)) == ("promising", 2) and "cut short" in third.reason
    crash = experiment(quest, "crash", "kill -SEGV $$")
    assert (crash.verdict, crash.set_aside) == ("failed", []) and quest.verify() == []


@pytest.mark.parametrize(
    ("before", "after", "now", "holds"),
    [
        ("Net(lr=0.1)", "Net(lr=0.3)", "Net(lr=0.3, depth=4)", True),
        ("Net(lr=0.1)", "Net(lr=0.3)", "Net(lr=0.2, dropout=0.3)", False),
        ("train.py", "train.py --augment", "train.py --wide --augment", True),
        ("train.py 0.7", "train.py 0.9", "train.py 0.8", False),
        ("a()\nb()", "a()", "a()\nb()\nc()", False),
    ],
)
def test_what_it_takes_to_hold_a_change(before, after, now, holds):
    assert holds_change(before, after, now) is holds
