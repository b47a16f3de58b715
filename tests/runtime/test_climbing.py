import pytest

from ds_jupyter.agent import reserve
from ds_jupyter.agent.context import scoreboard
from ds_jupyter.core.settings import change_setting
from tests.support.model import call, does
from tests.support.scenes import DONE

# The score is the sum of the numbers in the files parts/*, plus noise that depends on them and on the seed.
SCORE = """cat parts/* | awk -v seed=$DS_SEED '{sum += $1}
END {printf "__DS_METRIC__ {\\"score\\": %f}\\n", sum + (seed * 37 + sum * (seed % 7) * 13) % 10 / 100}'
"""
EXACT = """cat parts/* | awk '{sum += $1} END {printf "__DS_METRIC__ {\\"score\\": %f}\\n", sum}'\n"""
WAIT = call("wait", all=True)


def idea(name, gain, **options):
    return (
        call("submit_idea", name=name, hypothesis="It helps.", success_criterion="Higher.", **options),
        call("write_file", path=f"parts/{name}.py", content=f"{gain}\n"),
        call("record_main_experiment"),
    )


def ending(**options):
    return does(call("complete_quest", summary="Done.", **options))


def kinds(run):
    return [record.trial.kind for record in run.store.state.trials.values()]


@pytest.fixture
def climb(night, project, model):
    """An Autonomous quest whose baseline has been measured. With `exact`, each trial takes one run."""

    def begin(*steps, exact=True, script=None, terms=None, director=False, **limits):
        change_setting("director", str(director).lower())
        (project / "parts").mkdir()
        (project / "parts/start.py").write_text("1\n")
        (project / "score.sh").write_text(script or (EXACT if exact else SCORE))
        run = night(mode="copilot", **limits)
        terms = ({"deterministic": True} if exact else {"seeds": 3}) | (terms or {})
        run.quest.baseline("sh score.sh", metrics="score:max", split="none", **terms)
        run.finish()
        model.script(*steps)
        run.quest.set_mode("autonomous")
        return run

    return begin


def test_ideas_start_from_the_leader_and_the_ending_confirms_it_in_one_wait(climb, model):
    run = climb(does(*idea("a", 2), WAIT), does(*idea("b", 1), WAIT), DONE, director=True)
    assert run.finish() == "completed"
    assert run.quest.result("b").result().against == "a"
    assert "The leader is b, at +3 from the baseline (beyond noise). Its steps: a, b." in model.told(2)
    assert kinds(run)[3:] == ["confirmation", "ablation", "ablation"]
    assert (len(model.requests), model.asked_aside, run.store.state.talk.news) == (3, [], [])
    reason = run.quest.info().reason
    assert "score 4 against 1, a difference of +3 when run again" in reason
    assert "Steps that mattered: a, b." in reason
    assert run.quest.verify() == []


def test_the_agent_rewrites_its_summary_when_a_harmful_step_is_taken_out(climb, model):
    steps = does(*idea("bad", -1), WAIT), does(*idea("good", 5, parent="bad"), WAIT)
    run = climb(*steps, DONE, DONE)
    assert run.finish() == "completed"
    assert all(part in model.told(3) for part in ("Harmful steps, taken out: bad.", "Call complete_quest again"))
    assert "good-without-bad, with score 6 against 1" in run.quest.info().reason


def test_an_early_ending_is_questioned_once(climb, model):
    run = climb(does(*idea("a", -1), WAIT), ending(because="plateau"), ending())
    assert run.finish() == "completed"
    assert "Not yet: budget is left, and 1 idea(s) were tried since baseline-v1 took the lead" in model.told(2)
    assert "try a method of another kind from baseline-v1" in model.told(2)


@pytest.mark.parametrize("who", ["copilot", "direct"])
def test_the_user_may_end_at_any_time(climb, who):
    run = climb(ending())
    if who == "copilot":
        run.quest.set_mode("copilot").say("Finish")
    else:
        run.quest.tool("complete_quest", {"summary": "Enough."})
    assert (run.finish(), run.store.state.failures) == ("completed", [])


def test_a_plateau_names_a_combination_and_is_grounds_to_stop(climb, model, monkeypatch):
    monkeypatch.setattr("ds_jupyter.agent.climb.STUCK_TRIES", 2)
    monkeypatch.setattr("ds_jupyter.agent.climb.PLATEAU_TRIES", 3)
    monkeypatch.setattr(scoreboard, "_BEST", 1)
    monkeypatch.setattr(scoreboard, "_LATEST", 1)
    run = climb(
        does(*idea("small", 1), *idea("large", 3, parent="baseline"), WAIT),
        does(*idea("x", -1), *idea("y", -2), WAIT),
        does(*idea("z", -3), WAIT),
        ending(because="plateau"),
    )
    assert (run.finish(), run.store.state.failures) == ("completed", [])
    assert ("Change direction" in model.told(1), model.told(1).count("can go together")) == (False, 1)
    assert "have made them again: small." in model.told(1) and "combine the leader with small" in model.told(2)
    assert ["This is a plateau" in model.told(n) for n in (2, 3)] == [False, True]
    assert "stopped on a plateau, after 3 tries" in run.quest.info().reason
    assert "Also tried, 3 in all: x (worse), small (better), y (worse)" in run.quest.tool("scoreboard")


def test_the_report_counts_a_combined_change_as_part_of_the_result(climb, model):
    both = call("submit_idea", name="both", hypothesis="They add up.", success_criterion="Higher.", combine=["small"])
    run = climb(
        does(*idea("small", 1), *idea("large", 3, parent="baseline"), WAIT),
        does(both, call("record_main_experiment"), WAIT),
        DONE,
    )
    assert run.finish() == "completed"
    assert "and the changes of small" in model.told(2)
    report = run.quest.report().paths[0].read_text()
    assert ("Takes in small" in report, "Outside this result" in report) == (True, False)


def test_waiting_for_all_of_a_sweep_includes_its_winner(climb, model):
    swept = call("sweep", command="echo {g} > parts/g; sleep 0.3; sh score.sh", params=["g=1,2"], trials=2)
    run = climb(does(idea("tuned", 0)[0], swept, WAIT), DONE)
    assert run.finish() == "completed" and "tuned: better" in model.told(1)


def test_the_agent_builds_on_a_baseline_that_the_user_has_running(night, project, model, gate):
    (project / "parts").mkdir()
    (project / "parts/start.py").write_text("1\n")
    (project / "score.sh").write_text(f"{gate.shell}\n{EXACT}")
    run = night(mode="copilot")
    run.quest.baseline("sh score.sh", metrics="score:max", split="none", deterministic=True)
    model.script(does(*idea("a", 2), WAIT), DONE)
    run.quest.set_mode("autonomous")
    run.run_until(lambda: "a" in run.store.state.trials)
    gate.open()
    assert run.finish() == "completed" and run.quest.result("a").verdict == "better"
    assert "submit ideas now" in model.told(0) and "Call `confirm_baseline`" not in model.told(0)


def test_a_spent_run_budget_still_confirms_and_a_held_idea_waits_for_more(climb, model):
    crowd = [part for n in range(8) for part in idea(f"more-{n}", -1)]
    run = climb(does(*idea("a", 2), WAIT), does(*crowd, WAIT), DONE, max_runs=9)
    assert run.finish() == "paused"
    state = run.store.state
    assert (state.usage.runs, state.trials["a-confirmed"].judgement.verdict) == (9, "better")
    assert "when run again" in run.quest.info().reason
    assert "Runs left for ideas: 5; 2 more are kept for the confirmation." in model.told(1)
    assert "more-7" in state.active_trials
    run.quest.set_budget(max_runs=30)
    assert (run.finish(), run.quest.result("more-7").verdict) == ("completed", "worse")


def test_a_trial_that_reaches_the_reserve_is_judged_on_its_pairs_and_confirmed(climb):
    long = (*idea("a", 2)[:2], call("record_main_experiment", seeds=20))
    run = climb(does(*long, WAIT), exact=False, max_runs=21)
    assert run.finish() == "paused"
    result = run.quest.result("a").result()
    assert (result.verdict, result.leader, "cut short (the budget ran out)" in result.reason) == ("promising", 1, 1)
    check = run.quest.result("a-confirmed").result()
    assert (check.verdict, len(check.comparison.pairs), run.store.state.usage.runs) == ("better", 3, 21)
    assert run.quest.verify() == []


def test_an_agent_that_ends_in_time_completes_although_ideas_are_held(climb):
    crowd = [part for n in range(8) for part in idea(f"more-{n}", -1)]
    finalize = call("decide", stage="finalize", reason="No runs are left.")
    run = climb(does(*idea("a", 2), WAIT), does(*crowd, finalize, WAIT), ending(), max_runs=9)
    assert run.finish() == "completed"
    assert (run.store.state.usage.runs, run.quest.result("a-confirmed").verdict) == (9, "better")


@pytest.mark.parametrize("limit", ["turns", "time"])
def test_any_spent_budget_confirms_before_the_pause(climb, limit):
    rest = does(call("bash_exec", command="sleep 600"), call("wait"))
    limits = {"max_turns": 1} if limit == "turns" else {"max_time": "1h"}
    run = climb(does(*idea("a", 2), WAIT), rest, **limits)
    if limit == "time":
        change_setting("max_jobs", "2")
        run.run_until(lambda: "job-1" in run.store.state.jobs and run.store.state.talk.parked)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reserve, "_OVERHEAD_SECONDS", 300)
            run.skip(3100)
            assert run.finish() == "paused"
        assert "kept for confirming" in run.quest.info().reason
    assert (run.finish(), kinds(run)[-1]) == ("paused", "confirmation")
    assert "when run again" in run.quest.info().reason


def test_the_time_limit_judges_a_trial_on_the_pairs_that_it_has(climb):
    slow = f'[ -f parts/a.py ] && [ "$DS_SEED" -gt 2 ] && sleep 600\n{SCORE}'
    run = climb(does(*idea("a", 2), WAIT), exact=False, script=slow, max_time="1h")
    done = {"a.screen-1", "a.screen-2"}
    run.run_until(lambda: "a" in run.store.state.trials and done <= set(run.store.state.trials["a"].receipts))
    assert run.skip(3601) == "paused"
    run.skip(601)
    run.run_until(lambda: not run.store.state.active_trials)
    result = run.quest.result("a").result()
    assert (result.verdict, len(result.comparison.pairs)) == ("promising", 2)


def test_the_held_out_check_follows_the_confirmation_and_needs_no_runs(climb, model, project):
    (project / "final.csv").write_text("x\n" * 5000)
    script = f'({EXACT}) | tee "$DS_OUTPUT/score"'
    terms = {"held_out": 'cat "$DS_OUTPUT/score"', "held_out_files": ["final.csv"]}
    long = (*idea("a", 2)[:2], call("record_main_experiment", seeds=20))
    finalize = call("decide", stage="finalize", reason="No runs are left.")
    run = climb(does(*long, finalize, WAIT), DONE, DONE, script=script, terms=terms, max_runs=9)
    assert run.finish() == "completed"
    assert "cut short" in model.told(1)
    assert "Held out: score 3 against 1" in model.told(2)
    assert (run.store.state.usage.runs, kinds(run)[-1], run.quest.verify()) == (9, "confirmation", [])


def test_the_held_out_check_comes_before_the_review_so_that_the_review_stands(climb, model, project):
    (project / "final.csv").write_text("x\n" * 5000)
    terms = {"held_out": 'cat "$DS_OUTPUT/score"', "held_out_files": ["final.csv"]}
    model.aside["reviewer"] = [does(call("assess", outcome="accept", reason="Sound."))]
    run = climb(
        does(*idea("a", 2), WAIT),
        does(call("decide", stage="write", reason="Enough.")),
        does(call("write_file", path="REPORT.md", content="It helps."), call("assess_report")),
        does(call("assess_report")),
        DONE,
        script=f'({EXACT}) | tee "$DS_OUTPUT/score"',
        terms=terms,
    )
    assert run.finish() == "completed"
    assert "Held out: score 3 against 1" in model.told(3)
    assert (run.quest.report().review, len(model.packets("reviewer"))) == ("accepted", 1)


def test_compare_settles_a_pair_and_a_confirmation_wakes_the_agent_once(climb, model):
    run = climb(
        does(*idea("a", 1), *idea("b", 3, parent="baseline"), WAIT),
        does(call("compare", one="a", other="b"), call("compare", one="b"), *idea("c", 1), WAIT),
        does(call("compare"), call("wait")),
        DONE,
    )
    assert (run.finish(), len(model.requests)) == ("completed", 4)
    assert all(part in model.told(2) for part in ("a-vs-b: worse against b", "Nothing was run"))
    assert "Steps that mattered: b, c." in model.told(3)
    assert (kinds(run).count("confirmation"), run.store.state.stall.level) == (1, 0)


def test_a_report_is_written_after_the_confirmation(climb, model):
    asking = call("interact", kind="decision_request", message="For whom?", reply_mode="blocking")
    run = climb(does(*idea("a", 2), WAIT), does(call("decide", stage="write", reason="Enough.")), does(asking))
    assert run.finish() == "blocked"
    assert all(part in model.told(2) for part in ("a-confirmed (from a): better", "# Stage: write"))


@pytest.mark.parametrize(("split", "size"), [("none", None), ("fixed", 500)])
def test_the_agent_sets_constraints_with_its_baseline(night, split, size):
    terms = {"require": ["size<=3"], "check": "true", "timed": True, "test_size": size, "split": split, "seeds": 1}
    command = """echo '__DS_METRIC__ {"score": 1, "size": 2}'"""
    metrics = [{"name": "score", "direction": "max"}]
    run = night(does(call("confirm_baseline", command=command, metrics=metrics, **terms), WAIT), DONE)
    assert run.finish() == "completed"
    contract = run.store.state.contract
    assert (contract.check, contract.timed, contract.test_size, contract.split) == ("true", True, size, split)
    assert "Required of a leader: size<=3, `true` passes" in run.quest.tool("scoreboard")
