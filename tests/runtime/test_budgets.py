import pytest

from ds_jupyter.agent.budget import cost_used
from ds_jupyter.agent.state.events import Configured, Consulted
from ds_jupyter.agent.state.records import CallUsage, ModelChoice
from ds_jupyter.core.settings import change_setting
from ds_jupyter.views import cards
from ds_jupyter.views.text import as_text
from tests.support.model import Refuse, call, does
from tests.support.scenes import DONE

SCORE = [{"name": "score", "direction": "max"}]


def changes(count):
    return [does(call("write_file", path="a.py", content=f"x = {n}")) for n in range(count)]


@pytest.mark.parametrize("limit", [{"max_tokens": 40_000}, {"max_cost": 0.08}])
def test_the_reserve_goes_to_a_summary_and_raising_the_limit_goes_on(night, model, limit):
    model.aside["summary"] = ["Nothing was found yet, though it may reach 0.97."]
    run = night(*changes(30), **limit)
    assert run.finish() == "paused"
    info = run.quest.info()
    assert 30_000 < info.usage.tokens <= 40_000
    assert f"--{next(iter(limit)).replace('_', '-')}" in info.reason
    assert "No run measured these figures: 0.97" in run.said("milestone")[0].text
    assert [row["role"] for row in run.quest.usage()] == ["agent"] * len(model.requests) + ["summary"]

    calls = len(model.times)
    run.quest.resume()
    assert (run.finish(), len(model.times)) == ("paused", calls)
    model.steps[:] = [DONE]
    run.quest.set_budget(**dict.fromkeys(limit, "none"))
    assert run.finish() == "completed"


@pytest.mark.parametrize(("tokens", "asked"), [(100, 0), (40_000, 1)], ids=["unaffordable", "refused"])
def test_the_runtime_writes_the_summary_when_the_model_cannot(night, model, tokens, asked):
    model.aside["summary"] = [Refuse(500, "down")]
    run = night(*changes(30), max_tokens=tokens)
    assert (run.finish(), len(model.asked_aside)) == ("paused", asked)
    assert "Nothing was measured." in run.quest.info().reason


def test_what_was_not_reported_is_unknown_and_its_estimate_is_labelled(night, model):
    model.usage = False
    run = night(*changes(30), max_tokens=20_000)
    assert run.finish() == "paused"
    assert "estimated" in run.quest.info().reason
    assert {(row["input_tokens"], row["cost"]) for row in run.quest.usage()} == {(None, None)}
    card = as_text(cards.build(run.store, run.quest.ref))
    assert ("Tokens: about " in card, "Cost: unknown, counted as $0.0" in card, "Time: 12 h" in card) == (1, 1, 0)


def test_at_the_time_limit_nothing_queued_starts_and_jobs_get_a_stated_grace(night, model, gate):
    change_setting("max_jobs", "2")
    launches = [call("bash_exec", command=command) for command in (gate.shell, "sleep 600", "echo queued")]
    run = night(does(*launches, call("wait", all=True)), max_time="1h")
    run.run_until(lambda: [job.status for job in run.quest.jobs()] == ["running", "running", "queued"])
    short, long, queued = run.quest.jobs()
    assert run.skip(3500) == "waiting"
    assert run.skip(101) == "paused"
    assert "stopped in 10 minutes" in run.quest.info().reason

    gate.open()
    short.wait()
    # The user's own job passes the one that is held.
    assert run.quest.run("true").wait().status == "completed"
    run.skip(500)
    assert (long.status, queued.status) == ("running", "queued")
    run.skip(101)
    assert [(job.wait().status, job.logs()) for job in (long, queued)] == [("terminated", [])] * 2
    assert long.info().stop_reason == "the time budget ran out"


def test_raising_the_time_limit_lets_a_held_job_start(night, gate):
    change_setting("max_jobs", "1")
    launches = [call("bash_exec", command=command) for command in (gate.shell, "echo queued")]
    run = night(does(*launches, call("wait", all=True)), DONE, max_time="1h")
    run.run_until(lambda: run.store.state.talk.parked)
    assert run.skip(3601) == "paused"
    gate.open()
    run.quest.set_budget(max_time="2h")
    assert (run.finish(), run.quest.job("job-2").status) == ("completed", "completed")


def test_no_run_starts_past_the_run_limit(night):
    baseline = call("confirm_baseline", command="""echo '__DS_METRIC__ {"score": 1}'""", metrics=SCORE)
    run = night(does(baseline, call("wait")), DONE, max_runs=3)
    assert (run.finish(), len(run.quest.jobs())) == ("paused", 3)
    run.quest.set_budget(max_runs=10)
    assert (run.finish(), len(run.quest.jobs()), run.store.state.gate_open) == ("completed", 5, True)


@pytest.mark.parametrize(
    ("choice", "dollars"),
    [
        ({"name": "anthropic:newer-than-the-price-list"}, 5 + 0.5 + 25),
        ({"name": "any", "base_url": "https://api.example.test/v1"}, 5 + 0.5 + 25),
        ({"name": "any", "base_url": "http://localhost:8000/v1"}, 6),
        ({"name": "any", "base_url": "http://10.0.0.7:8000/v1"}, 6),
        ({"name": "ollama:any"}, 6),
    ],
)
def test_a_hosted_model_without_a_known_price_counts_as_a_dear_one(quest, choice, dollars):
    usage = CallUsage(role="critic", input_tokens=2_000_000, cached_tokens=1_000_000, output_tokens=1_000_000)
    state = quest.store.append(Configured(model=ModelChoice(**choice)), Consulted(usage=usage, text=""))
    assert cost_used(state) == pytest.approx(dollars)
