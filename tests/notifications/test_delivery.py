"""From a journal to a service, through the real notifier."""

import json
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial

import pytest

from ds_jupyter import Quest
from ds_jupyter.agent.state.events import Answered, Faulted
from ds_jupyter.core.folder import ConnectorFolder
from ds_jupyter.journal.events import Halted, Posted
from ds_jupyter.notifications import outbox, registry, sender, urls
from ds_jupyter.runtime.wake import wake
from ds_jupyter.server.reviver import Reviver
from tests.support import processes
from tests.support.chat import Smtp
from tests.support.chatting import connect, happen, kill_notifiers, milestone, notifiers, question, status_of
from tests.support.model import call, does
from tests.support.waiting import until


def test_an_autonomous_quest_is_told_from_its_milestone_to_its_result(project, hooks, model):
    connect("hook", hooks.url, report="both")
    model.script(
        does(call("interact", kind="progress", message="Step 3 of 9.")),
        does(call("interact", kind="milestone", message="The data is clean.")),
        does(call("complete_quest", summary="No idea was worth a run.", outcome="infeasible")),
    )
    quest = Quest.start("Try", id="try", mode="autonomous", **model.options).wait(60)
    final = hooks.saying("Finished")
    assert hooks.texts == ["The data is clean.\n— try", final]
    assert final.startswith("Finished: The quest ends as infeasible. No idea was worth a run.")
    assert f"Report: {quest.path}" in final
    assert "From the report:" in final


def test_a_figure_that_no_run_measured_is_marked_however_short_the_message_is_cut(project, hooks, model):
    connect("hook", hooks.url)
    words = "Accuracy is now 0.97. " + "That is good news. " * 30
    model.script(
        does(call("interact", kind="milestone", message=words)),
        does(call("complete_quest", summary=words, outcome="infeasible")),
    )
    Quest.start("Try", mode="autonomous", **model.options).wait(60)
    hooks.saying("Finished")
    assert ["No run measured these figures: 0.97." in text for text in hooks.texts] == [True, True]
    assert "no run measured 0.97" in model.transcript()


def test_verdicts_and_failures_need_no_model(project, hooks):
    connect("hook", hooks.url)
    quest = Quest.scratch()
    quest.baseline("echo acc=0.5", metrics="acc:max", patterns=["acc=acc=([0-9.]+)"], deterministic=True).wait()
    quest.experiment("wide", "echo acc=0.75").wait()
    quest.experiment("broken", "exit 3").wait()
    hooks.saying("The experiment broken failed.")
    assert hooks.texts[0].startswith("The baseline is measured: acc is 0.5.")
    assert hooks.texts[1].startswith("The change beats the baseline on acc")
    assert "wide: acc 0.75 against 0.5" in hooks.texts[1]


def test_a_plain_job_that_fails_with_nobody_watching_is_told(quest, hooks, gate):
    quest.run(f"{gate.shell}; exit 1")
    connect("hook", hooks.url)
    gate.open()
    hooks.saying("A job failed: until")


def test_every_service_takes_a_long_message_that_calls_nobody(quest, hooks):
    for name, url in hooks.URLS.items():
        connect(name, url, api=hooks.api, detail="detailed")
    calls = '@everyone <!channel> <@U123> <at user_id="all">x</at> [CQ:at,qq=all] [safe](http://127.0.0.1/x)'
    happen(quest, question(text=f"{calls} {'宽😀' * 3000}"))
    until(lambda: len(hooks.texts) == len(hooks.URLS), "one message for each", 40)
    for text in hooks.texts:
        assert text.startswith("Decision needed:")
        assert "3. Stop: then it is stop" in text
        assert text.endswith("— digits")
        assert not any(mark in text for mark in ("@everyone", "<!channel", "<@U", "<at ", "[CQ:", "]("))


def test_an_error_inside_a_200_is_no_delivery(quest, hooks):
    errors = {
        "feishu": {"code": 19021, "msg": "sign match fail"},
        "wecom": {"errcode": 93000, "errmsg": "invalid webhook url"},
        "qq": {"success": False, "reason": "bad key"},
    }
    hooks.faults = [(200, {key: value for error in errors.values() for key, value in error.items()})] * 99
    for name in errors:
        connect(name, hooks.URLS[name], api=hooks.api)
    happen(quest, milestone("Halfway."))
    for name, words in {"feishu": "sign match fail", "wecom": "errcode 93000", "qq": "bad key"}.items():
        assert words in until(lambda name=name: status_of(name).last_error)
        assert status_of(name).waiting == 1
    hooks.faults = []
    until(lambda: len(hooks.texts) == 3)


def test_retry_after_is_kept_to(quest, hooks):
    hooks.faults = [(429, {"message": "You are being rate limited.", "retry_after": 900}, {"Retry-After": 900})]
    connect("discord", hooks.URLS["discord"], api=hooks.api)
    happen(quest, milestone("One."), milestone("Two."))
    assert until(lambda: status_of("discord").retry_at) >= hooks.tries[0] + 900
    assert (len(hooks.tries), status_of("discord").waiting) == (1, 2)


def send_now(name, *texts):
    """Send from this process, with no notifier to race it."""
    with outbox.edit(name) as box:
        for text in texts:
            box.post(outbox.Notification(kind="answer", text=text, tail="— digits"), [""])
    sender.send_due(name)


@pytest.fixture
def direct(hooks, monkeypatch):
    monkeypatch.setattr(sender, "PAUSE_SECONDS", 0)

    def add(name):
        registry.save(registry.Connector(name=name, address=urls.parse(hooks.URLS[name]), api=hooks.api))
        return partial(send_now, name)

    return add


@pytest.mark.parametrize("name", ["discord", "slack"])
def test_no_service_is_made_to_fetch_an_address_that_the_model_wrote(hooks, direct, name):
    direct(name)("Done.\nSee https://example.test/a.png?data=1")
    assert (len(hooks.texts), hooks.previewed) == (1, [])


def test_a_message_that_discord_drops_is_not_counted_as_sent(hooks, direct):
    hooks.drops = 1
    direct("discord")("One.")
    assert (status_of("discord").delivered, status_of("discord").waiting) == (0, 1)


def test_a_deleted_discord_webhook_is_not_called_again(hooks, direct):
    hooks.faults = [(404, {"message": "Unknown Webhook", "code": 10015})]
    direct("discord")("One.")
    assert "Add the connector again" in status_of("discord").last_error
    assert outbox.read("discord").due(time.time() + 6 * 86400) is None


def test_a_long_chinese_answer_fits_feishus_request(hooks, direct):
    direct("feishu")("宽" * 3500)
    (text,) = hooks.texts
    assert (text.count("宽") > 3000, text.endswith("— digits")) == (True, True)


@pytest.mark.parametrize(
    ("name", "answer", "seconds"),
    [("feishu", (400, {"code": 11232}), 60), ("dingtalk", (200, {"errcode": 130101}), 600)],
)
def test_a_services_own_code_for_too_many_messages_holds_all_of_them(hooks, direct, name, answer, seconds):
    hooks.faults = [answer]
    direct(name)("One.", "Two.")
    assert (len(hooks.tries), status_of(name).retry_at >= hooks.tries[0] + seconds) == (1, True)


@pytest.mark.parametrize("name", ["dingtalk", "wecom"])
def test_a_backlog_keeps_to_twenty_messages_a_minute(hooks, direct, name):
    direct(name)(*map(str, range(22)))
    assert (len(hooks.tries), status_of(name).waiting) == (20, 2)
    assert outbox.read(name).due(time.time() + 62).text == "20"


def test_email_has_the_conclusion_as_its_subject_and_outlasts_a_busy_server(quest):
    with closing(Smtp()) as smtp:
        smtp.busy = 1
        connect("mail", smtp.url)
        happen(quest, Faulted(reason="The key was refused.\n<script>alert(1)</script>"))
        (mail,) = until(lambda: smtp.mails)
    assert mail["Subject"] == "Blocked: The key was refused."
    assert "<script>" not in mail.get_body(("html", "plain")).get_content()


def test_a_service_that_hangs_holds_up_neither_the_quest_nor_another_connector(project, hooks, phone, model):
    hooks.hold = threading.Event()
    connect("hook", f"{hooks.url}?rto=100")
    model.script(
        does(call("interact", kind="milestone", message="Begun.")), does(call("complete_quest", summary="Done."))
    )
    assert Quest.start("Try", mode="autonomous", **model.options).wait(60).status == "completed"
    phone.saying("Finished")
    assert not hooks.texts
    hooks.hold.set()
    hooks.saying("Finished")


def test_killing_the_notifier_during_an_outage_loses_and_repeats_nothing(quest, hooks):
    hooks.down = True
    connect("hook", hooks.url)
    happen(quest, milestone("One."), question(), milestone("Two."))
    until(lambda: status_of("hook").last_error)
    kill_notifiers()
    quest.store.append(Answered(id="question-x", choice="Wider", source="cli"), milestone("Three."))
    hooks.down = False
    wake(quest.store)
    hooks.saying("Three.")
    assert [text.split("\n")[0] for text in hooks.texts] == ["One.", "Two.", "Three."]
    until(lambda: status_of("hook").delivered == 3)
    assert status_of("hook").last_error is None


def test_the_guardian_replaces_a_killed_notifier(quest, hooks):
    hooks.down = True
    connect("hook", hooks.url)
    happen(quest, milestone("One."))
    until(lambda: hooks.tries)
    pids = {process.pid for process in notifiers()}
    processes.end([process for process in notifiers() if process.ppid() in pids])
    hooks.down = False
    hooks.saying("One.")
    assert "The notifier died with status -9" in ConnectorFolder().log.read_text()


def test_the_log_follows_a_message_without_its_text_or_url(quest, hooks):
    hooks.faults = [(500, "busy")]
    connect("hook", hooks.url)
    happen(quest, milestone("Private words."))
    hooks.saying("Private words.")
    until(lambda: not notifiers(), "the notifier to leave")
    log = ConnectorFolder().log.read_text()
    steps = r"started.*queued (milestone \w+) from digits.*\1 failed, next try in 1 s: HTTP 500 busy.*sent \1.*exited"
    assert re.search(steps, log, re.DOTALL), log
    assert not re.search(r"Private|127\.0\.0\.1|/hook/", log)


def test_an_outbox_keeps_its_stored_field_names(direct):
    direct("slack")("One.")
    path = ConnectorFolder().outbox("slack")
    waits = {"": {"error": "down", "failures": 1, "retry_at": 1e12}}
    path.write_text(json.dumps({"version": 1, "letters": [{"kind": "result", "text": "Done."}], "troubles": waits}))
    with outbox.edit("slack") as box:
        box.delivered = 1
    stored = json.loads(path.read_text())
    assert (stored["letters"][0]["text"], stored["troubles"][""]["error"]) == ("Done.", "down")


def test_the_server_starts_a_notifier_for_messages_that_a_reboot_left(quest, hooks):
    hooks.down = True
    connect("hook", hooks.url)
    happen(quest, milestone("One."))
    until(lambda: status_of("hook").last_error)
    kill_notifiers()
    hooks.down = False
    shutil.rmtree(quest.path)
    Reviver({"ds_root": quest.path.parent}).tick()
    hooks.saying("One.")


def test_a_refused_message_lets_the_others_pass(quest, hooks):
    hooks.faults = [(400, "invalid_payload")]
    connect("slack", hooks.URLS["slack"], api=hooks.api)
    happen(quest, milestone("One."), milestone("Two."))
    hooks.saying("One.")
    assert hooks.texts[0].startswith("Two.")


def test_no_history_no_replay_no_telemetry_and_then_the_notifier_leaves(quest, hooks):
    happen(quest, milestone("Old news."), Halted(halt="completed", reason="Old end.", source="agent"))
    connect("hook", hooks.url, detail="detailed")
    wake(Quest.replay("classifier", speed=1000).wait(60).store)
    happen(quest, Posted(role="runtime", kind="keepalive", text="Still running."), milestone("New."))
    hooks.saying("New.")
    until(lambda: not notifiers(), "the notifier to leave")
    assert hooks.texts == ["New.\n— digits"]
    quest.info()
    assert not notifiers()
    happen(quest, milestone("Later."))
    hooks.saying("Later.")


def test_a_damaged_quest_or_outbox_silences_no_other(quest, hooks):
    other = Quest.start("Other", id="other")
    with other.store.folder.journal.open("a") as journal:
        journal.write("not an event\n")
    connect("broken", hooks.url)
    ConnectorFolder().outbox("broken").write_text('{"version": 7}')
    connect("hook", hooks.url)
    happen(quest, milestone("Heard."))
    until(lambda: status_of("hook").delivered)
    assert "Upgrade ds_jupyter" in ConnectorFolder().log.read_text()
    assert "is damaged" in ConnectorFolder().log.read_text()
    assert ConnectorFolder().outbox("broken").read_text() == '{"version": 7}'


def test_a_full_outbox_gives_up_milestones_before_results():
    box = outbox.Outbox()
    box.post(outbox.Notification(kind="result"), [""])
    for number in range(outbox.MAX_PENDING):
        box.post(outbox.Notification(kind="milestone", text=str(number)), [""])
    assert (box.pending[0].kind, box.pending[1].text, box.given_up) == ("result", "1", 1)


def test_with_no_connector_there_is_no_process_no_file_and_no_import(project):
    program = (
        "import sys; from ds_jupyter.cli import main; main(['start', 'x']); main(['status']); "
        "print([name for name in sys.modules if name.startswith(('apprise', 'httpx2', 'ds_jupyter.notifications'))])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.endswith("[]\n")
    assert not notifiers()
    assert not ConnectorFolder().root.exists()
