"""The one scale gives no value that the metric cannot take, and ranks times that were taken under different loads."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ds_jupyter.experiments.records import Comparison, Judgement, Pair
from ds_jupyter.experiments.results import comparison_text
from ds_jupyter.experiments.scale import anchored
from tests.experiments import tasks
from tests.support.scores import experiment


def on_scale(anchor, reference, value, phase):
    pairs = [Pair(seed=1, phase=phase, value=value, baseline=reference)]
    figures = {"value": value, "baseline": reference, "difference": value - reference, "interval": None}
    found = Comparison(metric="m", direction="max", phase=phase, pairs=pairs, **figures)
    return anchored(Judgement(verdict="better", reason="", comparison=found), {"m": anchor}, is_same=False).metrics["m"]


@given(st.tuples(*[st.integers(0, 1000)] * 3), st.sampled_from([1, 100]), st.sampled_from(["screen", "paired"]))
def test_a_rate_stays_in_its_range_and_on_its_side_of_the_reference(thousandths, top, phase):
    anchor, reference, value = (top * each / 1000 for each in thousandths)
    moved = on_scale(anchor, reference, value, phase)
    assert -1e-9 <= moved <= top + 1e-9 and (moved - anchor) * (value - reference) >= 0


def test_seeds_shift_a_score_and_load_stretches_a_time():
    assert on_scale(0.7, 0.6, 0.8, "screen") == pytest.approx(0.9)
    assert on_scale(2, 6, 0.6, "paired") == pytest.approx(0.2)


def test_times_are_ranked_alike_whatever_the_load_was(project, quest, tmp_path):
    load = tmp_path / "load"
    seconds = f"float(sys.argv[1]) * float(open({str(load)!r}).read()) * random.uniform(1, 1.001)"
    script = f"import random, sys; print('seconds:', {seconds})"
    tasks.write(project, {"train.py": script})
    load.write_text("1")
    quest.baseline("python train.py 2", metrics="seconds:min", timed=True, split="none", seeds=2).wait()
    fast = experiment(quest, "fast", "python train.py 0.5", seeds=3)
    load.write_text("5")
    slow = experiment(quest, "slow", "python train.py 1.5", seeds=3)
    back = experiment(quest, "back", "python train.py 1", seeds=3, parent="fast")
    assert [each.metrics["seconds"] for each in (fast, slow, back)] == pytest.approx([0.5, 1.5, 1], rel=0.01)
    assert (slow.leader, back.verdict, back.evaluation_summary.baseline_relation) == (False, "worse", "better")
    assert "{{fast seconds}} = 0.5" in quest.tool("preview_report") and quest.verify() == []


@pytest.mark.parametrize(("value", "shown"), [(2.7, "2.7 against 2.636"), (2.635983, "2.635983 against 2.635977")])
def test_two_sides_are_shown_with_enough_digits_to_differ(value, shown):
    figures = {"value": value, "baseline": 2.635977, "difference": value - 2.635977, "interval": None}
    assert shown in comparison_text(Comparison(metric="m", direction="max", phase="screen", pairs=[], **figures))
