import json
import re
from itertools import pairwise

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.core.settings import change_setting
from ds_jupyter.workspace.git import Repository
from tests.support import processes
from tests.support.model import call, does
from tests.support.waiting import until

DONE = does(call("complete_quest", summary="Done."))


def workspace(quest):
    return quest.store.folder.worktrees / "main"


def test_copilot_starts_idle_does_one_unit_and_parks_until_resumed(project, model):
    (project / "train.py").write_text("rate = 0.1\n")
    model.script(
        does(call("read_file", path="train.py"), text="Looking."), "The rate is 0.1.", "Next I would lower it."
    )
    quest = Quest.start("Tune my script", **model.options)
    assert (quest.status, processes.workers()) == ("idle", [])

    quest.say("What is the rate?")
    assert quest.wait().status == "idle"
    assert "Tune my script" in model.told(0)
    assert model.told(1) == "rate = 0.1"
    assert [message.text for message in quest.thread()] == ["What is the rate?", "Looking.", "The rate is 0.1."]
    change_setting("linger_seconds", "0")
    until(lambda: not processes.workers(), "the worker to leave")

    assert quest.pause().resume().wait().status == "idle"
    assert len(model.requests) == 2
    quest.resume().wait()
    assert "resumed the quest" in model.told(2)


def test_copilot_reports_when_its_job_ends_and_calls_no_model_meanwhile(project, model, gate):
    model.script(does(call("bash_exec", command=f"{gate.shell}; echo finished-$((6*7))")), "Started.", "It is done.")
    quest = Quest.start("goal", approve="auto", **model.options)
    quest.say("Run it")
    until(lambda: quest.status == "waiting" and len(model.requests) == 2)
    gate.open()
    assert quest.wait().status == "idle"
    assert len(model.requests) == 3
    assert "finished-42" in model.told()


def test_copilot_shows_the_exact_diff_and_command_and_takes_once_refuse_and_always(project, model):
    (project / "a.py").write_bytes("# café\r\nx = 1\r\n".encode("latin-1"))
    model.script(
        does(call("edit_file", path="a.py", old="x = 1\n", new="x = 2\n")),
        does(call("bash_exec", command="rm a.py", mode="await")),
        does(call("bash_exec", command="echo one", mode="await")),
        does(call("bash_exec", command="echo two", mode="await")),
        does(call("write_file", path="b.py", content="y = 1\n")),
    )
    quest = Quest.start("goal", **model.options)
    quest.say("Go")

    def asked():
        assert quest.wait().status == "blocked"
        (question,) = quest.info().questions
        return question.subject

    assert asked() == "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n # café\n-x = 1\n+x = 2"
    assert b"x = 1" in (workspace(quest) / "a.py").read_bytes()
    with pytest.raises(DsError, match="`once`, `always`, or `refuse`"):
        quest.answer("perhaps")
    quest.answer("once")
    assert asked() == "rm a.py"
    quest.answer("refuse I need that file")
    assert asked() == "echo one"
    assert "in their own words: “I need that file”" in model.told()
    quest.answer("always")
    assert "+y = 1" in asked()
    assert [job.info().command for job in quest.jobs()] == ["echo one", "echo two"]
    assert (workspace(quest) / "a.py").read_bytes() == "# café\r\nx = 2\r\n".encode("latin-1")
    assert b"x = 1" in (project / "a.py").read_bytes()


def test_an_approval_covers_only_the_diff_that_was_shown(project, model):
    (project / "a.py").write_text("x = 1\n")
    model.script(does(call("write_file", path="a.py", content="x = 2\n")))
    quest = Quest.start("goal", **model.options)
    quest.say("Go")
    quest.wait()
    (workspace(quest) / "a.py").write_text("precious = True\n")
    assert "-precious = True" in quest.answer("once").wait().info().questions[0].subject


def test_a_message_in_place_of_an_approval_withdraws_it(project, model):
    model.script(does(call("bash_exec", command="touch never")), "All right.")
    quest = Quest.start("goal", **model.options)
    quest.say("Go")
    quest.wait().say("Wait, do something else")
    assert (quest.wait().status, quest.info().questions, quest.jobs()) == ("idle", [], [])
    assert "Not done" in model.told()
    assert "Wait, do something else" in model.told()


def test_switching_to_autonomous_carries_on_from_a_pending_approval(project, model):
    model.script(does(call("write_file", path="a.py", content="x")), DONE)
    quest = Quest.start("goal", **model.options)
    quest.say("Go")
    assert quest.wait().set_mode("autonomous").wait().status == "completed"
    assert (workspace(quest) / "a.py").read_text() == "x"
    assert ("Mode: Autonomous" in model.transcript(), "Mode: Copilot" in model.transcript()) == (True, False)
    assert quest.info().budget.tokens


@pytest.mark.parametrize(("approve", "questions"), [(None, 1), ("auto", 0)])
def test_with_no_sandbox_autonomous_asks_once_unless_told_not_to(project, model, approve, questions):
    change_setting("sandbox", "false")
    model.script(*(does(call("bash_exec", command=f"echo {n}", mode="await")) for n in (1, 2)), DONE)
    quest = Quest.start("goal", mode="autonomous", approve=approve, **model.options)
    for _ in range(questions):
        assert "no sandbox" in quest.wait().info().reason
        assert quest.jobs() == []
        quest.answer("once")
    assert quest.wait().status == "completed"
    assert len(quest.jobs()) == 2


def test_decisions_are_answered_by_number_or_later_by_mail(project, model):
    options = [{"label": "Small", "consequence": "quick"}, "Large"]
    model.script(
        does(call("interact", kind="decision_request", message="Which?", reply_mode="blocking", options=options)),
        does(call("interact", kind="decision_request", message="Plot it?")),
        "Over to you.",
        "Noted.",
    )
    quest = Quest.start("goal", **model.options)
    quest.say("Go")
    assert quest.wait().status == "blocked"
    assert quest.answer("2").wait().status == "idle"
    assert model.told(1) == "The user answered: Large"
    quest.answer("yes, in blue").wait()
    assert "“Plot it?”: yes, in blue" in model.told(3)


def test_the_users_later_edits_reach_the_workspace(project, model):
    (project / "a.py").write_text("old\n")
    model.script(does(call("write_file", path="mine.py", content="agent\n")), "Done.", "Seen.")
    quest = Quest.start("goal", approve="auto", **model.options)
    quest.say("Go")
    quest.wait()
    (project / "a.py").write_text("new\n")
    quest.say("I changed it")
    quest.wait()
    assert [(workspace(quest) / name).read_text() for name in ("a.py", "mine.py")] == ["new\n", "agent\n"]
    assert quest.apply() == ["mine.py"]


def test_the_model_can_look_at_an_image(project, model):
    from PIL import Image

    Image.new("RGB", (8, 8), "red").save(project / "plot.png")
    (project / "fake.png").write_text("no")
    model.script(does(call("view_image", path="fake.png")), does(call("view_image", path="plot.png")), "Red.")
    quest = Quest.start("goal", **model.options)
    quest.say("Look")
    quest.wait()
    assert "is not a PNG" in model.told(1)
    assert "data:image/png;base64,iVBOR" in model.told(2)


@pytest.mark.parametrize("workflow", ["standard", "verified"])
@pytest.mark.parametrize(("mode", "limit"), [("autonomous", 24_000), ("copilot", 16_000)])
def test_the_first_request_is_small_even_in_a_large_project(project, model, mode, limit, workflow):
    for number in range(300):
        (project / f"模块_{number}.py").touch()
        (project / f"table_{number}.csv").touch()
    model.script(DONE)
    quest = Quest.start("Beat logistic regression on the digits data", mode=mode, workflow=workflow, **model.options)
    quest.say("Have a look")
    quest.wait()
    assert model.sizes[0] <= limit


def restarts(model):
    """The requests that do not begin with the one before. All others must have its tools too."""
    found = []
    for number, (earlier, later) in enumerate(pairwise(model.requests), 1):
        if later["messages"][: len(earlier["messages"])] == earlier["messages"]:
            assert later["tools"] == earlier["tools"]
        else:
            found.append(number)
    return found


@pytest.mark.parametrize(("mode", "expected"), [("autonomous", []), ("copilot", [4])])
def test_each_request_extends_the_one_before_tools_included(begin, model, mode, expected):
    score = """echo '__DS_METRIC__ {"x": 1}'"""
    run = begin(
        model,
        does(call("waive_baseline", reason="None exists.", metrics=[{"name": "x", "direction": "max"}])),
        does(call("submit_idea", name="a", hypothesis="It helps.", success_criterion="Higher.")),
        does(call("record_main_experiment", command=score, seeds=1), call("wait")),
        *(does(call("decide", stage=stage, reason="Next.")) for stage in ("analysis", "scout", "write", "finalize")),
        does(call("complete_quest", summary="Done.", outcome="unresolved")),
        say="Go",
        mode=mode,
    )
    assert (run.finish(), run.store.state.failures, restarts(model)) == ("completed", [], expected)
    assert "record_main_experiment" in json.dumps(model.requests[0]["tools"])
    assert "record_analysis_slice" in json.dumps(model.requests[4]["tools"])


def test_whatever_changes_the_tools_starts_a_context_that_keeps_the_latest_steps(begin, model):
    run = begin(model, "One.", "", "Two.", does(call("read_guide", name="paper")), DONE, say="Go")
    run.finish()
    run.quest.say("Go on")
    run.finish()
    change_setting("notes", "false")
    run.quest.say("More")
    run.finish()
    run.quest.set_mode("autonomous")
    assert (run.finish(), restarts(model)) == ("completed", [2, 3, 4])
    assert ["submit_paper_bundle" in str(request["tools"]) for request in model.requests] == [False] * 4 + [True]
    assert "One." in str(model.requests[-1]["messages"])


def test_the_thread_says_when_the_users_edit_replaces_the_agents(project, model):
    (project / "train.py").write_text("rate = 0.1\n")
    model.script(does(call("write_file", path="train.py", content="rate = 0.2\n")), "Changed.", "Seen.")
    quest = Quest.start("Tune my script", approve="auto", **model.options)
    quest.say("Raise the rate")
    quest.wait()
    (project / "train.py").write_text("rate = 0.3\n")
    quest.say("I have changed it too")
    (notice,) = (message.text for message in quest.wait().thread() if "train.py" in message.text)
    commit = re.search(r"commit (\w+)", notice)[1]
    repository = Repository(quest.store.folder)
    assert repository.read(repository.files(commit)["train.py"]) == b"rate = 0.2\n"
    assert (workspace(quest) / "train.py").read_text() == "rate = 0.3\n"
