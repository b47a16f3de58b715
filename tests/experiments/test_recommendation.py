"""The one result to use."""

import pytest

from ds_jupyter.errors import DsError
from ds_jupyter.experiments import recommendation, results, settling
from tests.experiments import tasks


@pytest.fixture
def two(project, measured):
    """`big` leads, and `simple` is nearly as good."""
    for name, before, gain in (("simple", "0.0", "0.2"), ("big", "0.2", "0.3")):
        tasks.edit(project / "train.py", f"GAIN = {before}", f"GAIN = {gain}")
        measured.experiment(name, parent="baseline").wait()
    tasks.write(project, {"train.py": tasks.SCORE})
    return measured


def test_the_statement_and_a_bare_apply_follow_the_recommendation(project, two, ds):
    assert ds.json("recommend") == {"id": "big", "reason": None, "author": None}
    said = ds("recommend", "simple", "--reason", "It is half the code.").stdout
    assert said.startswith("Recommended by the user: simple") and "The leader on the metric is big" in said
    two.apply()
    assert "GAIN = 0.2" in (project / "train.py").read_text() and two.result("leader").id == "big"
    with pytest.raises(DsError, match="only they can change"):
        recommendation.recommend(two.store, "big", "It scores more.", "agent")
    assert ds.json("recommend", "leader")["id"] == "big"

    two.recommend("baseline", "Neither is worth it.")
    with pytest.raises(DsError, match="keep the baseline"):
        two.apply()
    assert two.verify() == []


def test_the_agents_needs_a_true_reason_and_ends_with_a_new_leader(two):
    for reason, why in (("", "Say why"), ("It is 7.77 times faster.", "No run measured 7.77")):
        with pytest.raises(DsError, match=why):
            recommendation.recommend(two.store, "simple", reason, "agent")
    recommendation.recommend(two.store, "simple", "It is half the code.", "agent")
    assert results.best(two.store.state).id == "simple"
    two.experiment("huge", "python train.py 0.45", parent="baseline").wait()
    assert results.best(two.store.state).id == "huge"
    two.experiment("crash", "false").wait()
    with pytest.raises(DsError, match="no sound result"):
        two.recommend("crash", "Why not?")


def test_it_is_the_recommended_result_that_is_confirmed(two):
    two.recommend("simple", "It is half the code.")
    assert [trial.wait().id for trial in two.confirm()] == ["simple-confirmed"]
    assert "on unused seeds" in results.statement(two.store.state).partition("Reason:")[0]
    assert not settling.is_confirmation_due(two.store.state)
    two.recommend("leader")
    assert settling.is_confirmation_due(two.store.state)
