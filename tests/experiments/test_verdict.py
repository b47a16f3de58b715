"""The verdict rules, with no process and no file."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from bench import _simulation as simulation
from bench import evidence as bench
from ds_jupyter.experiments.records import Contract, Design, Metric, Receipt, Run, Trial
from ds_jupyter.experiments.rules import statistics, stopping, verdict
from ds_jupyter.experiments.rules.case import Case
from ds_jupyter.experiments.trials import only_seeds_differ

BASE = [0.80, 0.82, 0.79, 0.81, 0.83]
WOBBLE = [0.001, -0.002, 0.002, 0.0, -0.001]
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
five = st.lists(st.integers(0, 1000).map(lambda n: 2 + n / 1000), min_size=5, max_size=5)


def plus(gain):
    return [value + gain + wobble for value, wobble in zip(BASE, WOBBLE, strict=True)]


def receipt(run, value):
    blank = dict.fromkeys(("command", "commit", "outputs"), "") | dict.fromkeys(("environment", "signal"))
    metrics = value if isinstance(value, dict) else {"score": value}
    return Receipt(run=run, folder=run.job, status="completed", exit_code=0, seconds=1, metrics=metrics, **blank)


def play(ours, theirs=BASE, *, later=None, limit=30, direction="max", examples=None, trial=(), design=(), **terms):
    """Make the runs that are asked for. Values repeat after five seeds; `later` is the reference's from now on."""
    common = {"seeds": [1, 2, 3, 4, 5], "commit": "", "environment": "", "author": "user"}
    metrics = [Metric(name="score", direction=direction)]
    contract = Contract(**{"version": 1, "metrics": metrics, "split": "seeded"} | common | terms)
    about = {"rule": "sequential"} | dict(trial)
    idea = Trial(id="idea", kind="experiment", contract=1, against="base", command="", **common, **about)
    first = [value["score"] if isinstance(value, dict) else value for value in theirs]
    noise = statistics.deviation(first) * 2**0.5 if statistics.varies(first) else None
    seeds = list(range(1, 1 + (limit if ours[1:] else 1)))
    plan = (
        Design(seeds=seeds, level=stopping.LEVEL, noise=noise, **dict(design))
        if about["rule"] == "sequential"
        else None
    )
    reference = [receipt(Run(trial="base", side="base", phase="screen", seed=s + 1), v) for s, v in enumerate(theirs)]
    scores = {r.folder: examples[1] for r in reference} if examples else {}
    case = Case(contract, idea, "salt", plan, [], reference, scores)
    while due := [run for run in verdict.needed_runs(case) if run not in [r.run for r in case.receipts]]:
        run, side = due[0], int(due[0].side == "base")
        values = (ours, later or theirs)[side]
        scores |= {run.job: examples[side]} if examples else {}
        case = replace(case, receipts=[*case.receipts, receipt(run, values[(run.seed - 1) % len(values)])])
    return case


def judged(*arguments, **options):
    return verdict.judge(play(*arguments, **options))


@quick
@given(five, five)
def test_the_interval_is_scipys_paired_t(ours, theirs):
    assume(statistics.varies(ours) and statistics.varies([1 + a - b for a, b in zip(ours, theirs, strict=True)]))
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert statistics.estimate(ours, theirs).interval() == pytest.approx(tuple(expected), abs=1e-9)


def test_with_one_seed_the_interval_is_scipys_paired_t_over_the_examples():
    ours, theirs = [1.0] * 70 + [0.0] * 30, [0.0] * 5 + [1.0] * 55 + [0.0] * 40
    found = statistics.estimate([0.7], [0.55], ([ours], [theirs]))
    assert found.interval() == pytest.approx(tuple(stats.ttest_rel(ours, theirs).confidence_interval()))


@pytest.mark.parametrize(
    ("ours", "options", "expected", "why", "runs"),
    [
        (plus(0.1), {}, "better", "Ahead on 4 seeds", 4),
        (plus(0.006), {}, "better", "beyond noise", 7),
        (plus(0), {}, "inconclusive", "within noise", 4),
        (BASE, {}, "inconclusive", "no effect", 3),
        (plus(-0.3), {}, "worse", "Behind on one seed", 1),
        (plus(-0.1), {}, "worse", "Behind on 2 seeds", 2),
        (plus(-0.1), {"direction": "min"}, "better", "beyond noise", 4),
        (plus(0.1), {"limit": 2}, "promising", "`ds compare`", 2),
        (plus(-0.03), {"limit": 2}, "inconclusive", "dropped", 1),
        (plus(0.1), {"limit": 7, "design": {"min_seeds": 7}}, "better", "7 seeds", 7),
        ([0.9], {}, "promising", "only one seed", 1),
        ([0.7], {}, "inconclusive", "only one seed", 1),
        ([0.9], {"deterministic": True}, "better", "deterministic", 1),
        ([0.7], {"deterministic": True}, "worse", "deterministic", 1),
        ([0.1 + 0.7], {"deterministic": True}, "inconclusive", "no effect", 1),
        ([0.9] * 5, {"theirs": [0.8] * 5}, "promising", "no effect on either side", 2),
        (plus(0.2), {"theirs": [0.8] * 5}, "better", "beyond noise", 4),
        ([0.99] * 5, {}, "promising", "same number for every seed", 4),
        ([0.84] * 5, {"evaluator": "score"}, "promising", "same number for every seed", 5),
        ([0.99] * 5, {"evaluator": "score"}, "better", "other side's spread", 4),
        ([100 * value for value in BASE], {}, "not_comparable", "percentage", 4),
        (plus(0.1), {"trial": {"seed_only": True}}, "inconclusive", "Only a seed", 4),
        (plus(0.1), {"trial": {"tampered": ["data.csv"]}}, "not_comparable", "data.csv", 0),
        (plus(0.05), {"split": "fixed"}, "promising", "--test-size", 4),
        (plus(0.05), {"split": "fixed", "test_size": 10_000}, "better", "beyond noise", 5),
        (plus(0.15), {"split": "fixed"}, "better", "beyond noise", 4),
        (plus(0.1), {"trial": {"rule": "two_stage"}, "later": [0.7] * 5}, "better", "fresh", 10),
        (plus(-0.1), {"trial": {"rule": "two_stage"}}, "worse", "5 seeds", 5),
    ],
)
def test_each_rule_gives_its_verdict_its_reason_and_no_more_runs_than_it_needs(ours, options, expected, why, runs):
    case = play(ours, **options)
    found = verdict.judge(case)
    assert (found.verdict, sum(r.run.side == "idea" for r in case.receipts)) == (expected, runs), found.reason
    assert why in found.reason


@pytest.mark.parametrize(("gain", "expected"), [(0, "inconclusive"), (0.1, "better")])
def test_where_the_reference_does_not_repeat_the_sides_run_in_turn(gain, expected):
    case = play(plus(0.5 + gain), later=[value + 0.5 for value in BASE])
    found = verdict.judge(case)
    assert (found.verdict, found.comparison.phase) == (expected, "paired")
    assert found.comparison.difference == pytest.approx(gain, abs=0.002)
    assert [r.run.side for r in case.receipts if r.run.phase == "paired"][:6] == [
        "idea",
        "base",
        "base",
        "idea",
        "idea",
        "base",
    ]


def test_equal_gains_on_a_coarse_scale_are_not_taken_for_certainty():
    theirs = [0.80, 0.82, 0.79, 0.81, 0.83]
    assert judged([value + 0.01 for value in theirs], limit=5).verdict == "promising"


@pytest.mark.parametrize("written", [float, np.float32, lambda x: round(x, 3), lambda x: round(100 * x, 2)])
def test_a_small_test_set_is_known_by_the_steps_of_its_scores(written):
    scores = [[float(written(right / 30))] for right in (29, 23)]
    terms = {"split": "fixed", "deterministic": True, "design": {"reads_grain": True}}
    found = judged(*scores, **terms)
    assert (found.verdict, found.within_test_luck) == ("promising", True) and "steps of 1/30" in found.reason
    assert judged(*scores, **terms, test_size=3000).verdict == "better"
    # As a stored design has it.
    assert judged(*scores, **terms | {"design": {}}).verdict == "better"


@pytest.mark.parametrize("scores", [(0.9, 0.7), (0.95, 0.75), (0.97, 0.77), (0.9612, 0.7741)])
def test_rounding_is_not_taken_for_a_small_test_set(scores):
    found = judged(scores[:1], scores[1:], split="fixed", deterministic=True, design={"reads_grain": True})
    assert found.verdict == "better"


def test_a_new_trial_reads_the_size_of_its_test_set(quest):
    quest.baseline("echo accuracy: 0.7667", metrics="accuracy:max", deterministic=True).wait()
    assert quest.experiment("six-more", "echo accuracy: 0.9667").wait().verdict == "promising"
    assert quest.verify() == []


def test_a_win_that_costs_another_metric_says_so():
    metrics = [Metric(name="score", direction="max"), Metric(name="delay", direction="min")]
    ours = [{"score": value, "delay": 9 + value} for value in plus(0.1)]
    found = judged(ours, [{"score": value, "delay": value} for value in BASE], metrics=metrics)
    assert (found.verdict, found.regressions) == ("better", ["delay"])
    assert "worse on delay" in found.reason


def test_a_win_smaller_than_the_gain_set_beforehand_misses_its_criterion():
    found = verdict.judge(replace(play(plus(0.1)), min_gain=0.2))
    assert (found.verdict, found.criterion_met) == ("better", False)
    assert "short of the 0.2" in found.reason


@pytest.mark.parametrize(("fixed", "expected"), [(6, "promising"), (15, "better")])
def test_per_example_scores_tell_a_few_lucky_examples_from_a_gain(fixed, expected):
    examples = [[1.0] * right + [0.0] * (100 - right) for right in (81 + fixed, 81)]
    found = judged(plus(fixed / 100), examples=examples, split="fixed")
    assert (found.verdict, found.on_this_split, found.comparison.examples) == (expected, False, 100)


@quick
@given(five, five)
def test_the_verdict_is_the_same_in_other_units_and_from_the_other_direction(a, b):
    def mirrored(values):
        return [-8 * value for value in values]

    assert judged(a, b, limit=5).verdict == judged(mirrored(a), mirrored(b), limit=5, direction="min").verdict


@quick
@given(five, five, st.sampled_from([0, 0.5, 5]))
def test_a_win_takes_four_seeds_and_the_order_of_receipts_does_not_matter(a, b, lead):
    case = play([value + lead for value in a], b, limit=5)
    found = verdict.judge(case)
    if found.verdict == "better":
        assert len(found.comparison.pairs) >= 4 and found.comparison.difference > 0
    assert verdict.judge(replace(case, receipts=case.receipts[::-1])) == found


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e200])
def test_the_size_of_the_numbers_changes_no_verdict(scale):
    def scaled(values):
        return [scale * value for value in values]

    assert judged(scaled(plus(0)), scaled(BASE)).verdict == "inconclusive"
    found = judged(scaled(plus(0.1)), scaled(BASE))
    assert found.verdict == "better" and all(map(math.isfinite, found.comparison.interval))


def test_one_diverged_run_is_no_win_and_no_crash():
    found = judged([0.1, 0.1, 1e250, 0.1, 0.1], direction="min")
    assert found.verdict != "better" and all(map(math.isfinite, found.comparison.interval))


@pytest.mark.parametrize(
    ("before", "after", "only_seeds"),
    [
        ("torch.manual_seed(0)", "torch.manual_seed(42)  # lucky", True),
        ("SEED = 1", "SEED = 1 + 6", True),
        ("python train.py --seed 1", "python train.py --seed 7", True),
        ("split(x, random_state=0)", "split(x, random_state=3)", True),
        ("Forest(10, random_state=0)", "Forest(500, random_state=3)", False),
        ("n_seeds = 1", "n_seeds = 10", False),
        ("seed_words = ['a']", "seed_words = ['a', 'b']", False),
        ("RandomCrop(32)", "RandomCrop(28)", False),
        ("seed = 1", "seed = 1", False),
        ("train.py $DS_SEED 200", "train.py $DS_SEED 3", False),
        ("train.sh $SEED small", "train.sh $SEED large", False),
        ("train.py --seed $DS_SEED", "train.py --seed $DS_SEED --augment", False),
        ("train.py --seed 1 --lr=0.1", "train.py --seed 1 --lr=0.3", False),
        ("train.py seed=$DS_SEED +model=a", "train.py seed=$DS_SEED +model=b", False),
        ("train.py --seed $DS_SEED -v", "train.py --seed $((DS_SEED+7)) -v", True),
    ],
)
def test_a_change_of_seed_is_told_from_a_real_one(before, after, only_seeds):
    assert only_seeds_differ([before], [after]) is only_seeds


def test_after_a_real_win_useless_changes_are_no_wins_and_share_fresh_runs_of_the_leader():
    quest = simulation.Simulation(bench.SEEDED[0], np.random.default_rng(0))
    win = quest.attempt(10)
    tried = [quest.attempt(0, win.id) for _ in range(20)]
    assert win.judgement.verdict == "better" and all(record.judgement.verdict != "better" for record in tried)
    picked_on = {pair.seed for pair in win.judgement.comparison.pairs}
    assert picked_on.isdisjoint(pair.seed for record in tried for pair in record.judgement.comparison.pairs)
    runs = [receipt.run for receipt in quest.state.runs_of(win.id)]
    assert len({(run.phase, run.seed) for run in runs}) == len(runs)
    assert {record.judgement.comparison.baseline for record in tried} == {win.judgement.metrics["accuracy"]}


@pytest.mark.parametrize(("lost", "expected"), [(1, "inconclusive"), (20, "worse")])
def test_a_deterministic_loss_of_a_few_examples_may_be_the_test_sets_luck(lost, expected):
    examples = [[1.0] * right + [0.0] * (100 - right) for right in (81 - lost, 81)]
    found = judged([(81 - lost) / 100], [0.81], examples=examples, split="fixed", deterministic=True)
    assert found.verdict == expected
