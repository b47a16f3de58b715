"""Binding, reply windows, typed answers and faults. All but the commands run in this process, with no notifier."""

import ast
import re
import string
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from ds_jupyter.agent.state.events import Answered, Asked
from ds_jupyter.core import keystore
from ds_jupyter.core.folder import ConnectorFolder
from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.notifications import (
    admin,
    attachments,
    channels,
    collector,
    listener,
    outbox,
    questions,
    registry,
    sender,
    urls,
    wording,
)
from ds_jupyter.notifications.channels import qq as qq_channel
from ds_jupyter.notifications.channels import wechat_binding
from ds_jupyter.notifications.outbox import Notification, Origin
from ds_jupyter.runtime import wake
from tests.support.chatting import connect, mail_of, milestone, question, status_of
from tests.support.waiting import until


@pytest.fixture
def listen(monkeypatch):
    """Start a thread that listens in the notifier's place. The test sends by `tell`."""
    for module in (admin, wake):
        monkeypatch.setattr(module, "wake_notifier", lambda store=None: None)
    monkeypatch.setattr(sender, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(wechat_binding, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(listener, "MAX_PAUSE", 0)
    monkeypatch.setattr(qq_channel, "_tokens", {})
    monkeypatch.setattr("ds_jupyter.notifications.channels.qq_gateway.TICK", 0.1)
    done = threading.Event()

    def run():
        with suppress(NotFound):
            listener.listen("phone", lambda: not done.is_set())

    thread = threading.Thread(target=run)
    yield thread.start
    done.set()
    until(lambda: not thread.is_alive())


@pytest.fixture
def on_qq(qq, listen):
    connect("phone", qq.url, api=qq.api)
    listen()
    return qq


@pytest.fixture
def on_wechat(wechat, listen):
    admin.configure("phone", wechat_binding.bind(wechat.api, print, input), {"api": wechat.api})
    listen()
    return wechat


@pytest.fixture(params=["on_qq", "on_wechat"])
def chat(request):
    return request.getfixturevalue(request.param)


def tell(quest, *events):
    if events:
        quest.store.append(*events)
    collector.collect(quest.store, registry.find("phone"), outbox.read("phone"))
    sender.send_due("phone")


def say(chat, text, **more):
    """Write, send all that may then be sent, and return the new messages' texts."""
    heard, before = len(outbox.read("phone").heard), len(chat.messages)
    chat.write(text, **more)
    until(lambda: len(outbox.read("phone").heard) > heard)
    sender.send_due("phone")
    return chat.texts[before:]


def retry_now():
    admin.configure("phone", None, {})
    sender.send_due("phone")


def test_a_night_of_news_waits_for_the_user_and_then_fits_into_few_replies(quest, chat):
    tell(quest, *(milestone(f"Finding {number}.") for number in range(30)), question())
    assert (chat.messages, "write" in status_of("phone").last_error) == ([], True)
    assert outbox.read("phone").due(time.time() + 3000) is None
    asked, news, standing = say(chat, "/status")
    assert asked.startswith("Decision needed: Which way?")
    assert "at the intake stage" in standing
    assert re.findall(r"Finding (\d+)", news) == [str(number) for number in range(30)]
    assert (status_of("phone").waiting, status_of("phone").last_error) == (0, None)


def timed_out(id):
    return Answered(id=id, choice="Wider", note="Nobody answered.", source="timeout")


def test_a_question_that_was_decided_unseen_comes_as_its_choice_before_the_news(quest, chat):
    tell(quest, *(milestone(f"Finding {number}.") for number in range(30)))
    for id in "ab":
        tell(quest, question(id, f"Which way, {id}?", decides_at=time.time() + 600))
        tell(quest, timed_out(id))
    choices, *others = say(chat, "/status")
    assert re.findall(r"went on with: Wider\. The question, now closed, was: Which way, (\w)", choices) == ["a", "b"]
    assert not any("Which way" in text for text in others)


def test_a_question_that_has_waited_gives_the_time_that_is_left(quest, on_wechat, monkeypatch):
    now = time.time()
    with monkeypatch.context() as earlier:
        earlier.setattr(questions, "time", SimpleNamespace(time=lambda: now - 7200))
        tell(quest, question("a", decides_at=now + 600), question("b", decides_at=now - 1))
    first, second, _ = say(on_wechat, "/help")
    assert re.search(r"With no answer in (9|10) minutes", first)
    assert "The time to answer is up" in second


def test_a_number_for_a_question_that_only_looks_open_is_refused_and_the_choice_follows(quest, on_wechat):
    say(on_wechat, "/help")
    tell(quest, question("a"))
    [thread] = on_wechat.threads.values()
    thread["at"] = 0
    tell(quest, timed_out("a"))
    choice, refusal = say(on_wechat, "2")
    assert ("went on with: Wider" in choice, "no longer open" in refusal, mail_of(quest)) == (True, True, [])


def test_qq_is_resumed_by_a_new_notifier_or_else_the_chat_is_told_what_was_not_heard(quest, qq, listen):
    def listen_until(is_done):
        listener.listen("phone", lambda: not is_done())
        sender.send_due("phone")

    def an_hour_passes():
        with outbox.edit("phone") as box:
            box.connected_at -= 3600

    connect("phone", qq.url, api=qq.api)
    listen_until(lambda: outbox.read("phone").offset)
    an_hour_passes()
    qq.write("while it was down")
    listen_until(lambda: mail_of(quest))
    assert (qq.handshakes, len(qq.messages)) == (["identify", "resume"], 1)

    for has_gap in (False, True):
        qq.session = None
        if has_gap:
            an_hour_passes()
        listen_until(lambda: str(outbox.read("phone").offset).startswith(f"{qq.session}:"))
        assert ["could not listen from about" in text for text in qq.texts[1:]] == ([True] if has_gap else [])


def test_replies_stay_within_the_limit_and_go_to_the_latest_message(quest, chat):
    limit = channels.channel_for(registry.find("phone")).window.replies
    say(chat, "/help")
    for number in range(limit):
        tell(quest, milestone(f"Finding {number}."))
    assert (len(chat.messages), status_of("phone").waiting) == (limit, 1)
    assert ["until you write" in text for text in chat.texts] == [False] * (limit - 1) + [True]
    assert say(chat, "/help")[0] == f"Finding {limit - 1}.\n\n— digits"
    first, second = chat.threads
    assert [message["thread"] for message in chat.messages] == [first] * limit + [second] * 2


def test_a_thread_that_the_service_ends_early_loses_nothing(quest, chat):
    say(chat, "/help")
    for thread in chat.threads.values():
        thread["at"] = 0
    tell(quest, milestone("Late."))
    assert "until you write to the bot" in status_of("phone").last_error
    assert say(chat, "/help")[0].startswith("Late.")


def test_a_number_answers_only_the_decision_that_it_can_be_meant_for(quest, on_wechat):
    chat = on_wechat
    quest.store.append(question("question-unseen"))
    assert say(chat, "1")[0].startswith("Sent to the agent.")
    tell(quest, question("question-a", "First?"), question("question-b", "Second?"), question("question-c", "Third?"))
    tell(quest, question("question-free", "How many seeds?", labels=()))
    assert "several questions are open" in say(chat, "1")[0]
    assert "not among the answers" in say(chat, "9", reply_to=chat.message("First?"))[0]
    assert say(chat, "３", reply_to=chat.message("First?"))[0].startswith("Answered: 3. Stop.")
    command = re.search(r"/answer \d+", chat.saying("Second?"))[0]
    assert say(chat, f"{command} 2")[0].startswith("Answered: 2. Deeper.")
    assert "No open question has that code" in say(chat, f"{command} 1")[0]
    assert say(chat, "8", reply_to=chat.message("How many seeds?"))[0].startswith("Sent to the agent.")
    assert mail_of(quest) == ["1", "8"]
    assert "question-c" in quest.store.state.questions


def test_a_number_that_a_crash_repeats_does_not_answer_the_next_decision(quest, on_wechat):
    say(on_wechat, "/help")
    tell(quest, question("question-a"))
    number = on_wechat.write("1")
    until(lambda: len(outbox.read("phone").heard) == 2)
    tell(quest, question("question-b"))
    with outbox.edit("phone") as box:
        box.heard.pop()
    on_wechat.repeat(number)
    until(lambda: len(outbox.read("phone").heard) == 2)
    assert list(quest.store.state.questions) == ["question-b"]


def test_a_code_allows_only_its_own_request_and_only_one_that_was_shown_whole(quest, on_wechat):
    def ask(id, subject):
        tell(quest, Asked(id=id, text="May it run this?", permission="command", subject=subject))
        retry_now()
        return re.search(r"/refuse (\d{4})", on_wechat.texts[-1])[1]

    say(on_wechat, "/help")
    old = ask("question-a", "ls")
    quest.store.append(Answered(id="question-a", choice="refuse", source="cli"))
    long = ask("question-b", "x" * 4000)
    assert "/allow" not in on_wechat.texts[-1]
    assert "No open question" in say(on_wechat, f"/allow {old}")[0]
    assert "not among the answers" in say(on_wechat, f"/allow {long}")[0]
    assert say(on_wechat, f"拒绝 {long}")[0].startswith("已回答：拒绝。")


def test_a_secret_is_not_taken_and_the_user_is_told_to_delete_it(quest, chat, home):
    tell(quest, Asked(id="question-x", text="For the gated data.", credential="HF_TOKEN"))
    assert "Delete your message." in say(chat, "hf_madeUpValue123")[-1]
    files = [path for folder in (home, quest.path) for path in folder.rglob("*.json*")]
    assert not [path for path in files if b"hf_madeUp" in path.read_bytes()]


def test_a_rate_limit_is_waited_out_even_if_the_user_writes(quest, chat):
    chat.faults = [(429, {}, {"Retry-After": 700})]
    assert say(chat, "/help") + say(chat, "/help") == []
    assert outbox.read("phone").backoffs[chat.user].retry_at >= chat.tries[0] + 700


def test_qq_is_bound_by_its_code_and_by_nothing_else(quest, qq, listen):
    connect("phone", qq.url.rpartition("/")[0], api=qq.api)
    listen()
    code = re.search(r"Send (\d{8}) to the bot within 10 minutes", status_of("phone").setup)[1]
    assert not outbox.read("phone").pairing.accepts(code, time.time() + 601)
    qq.write("hello", chat=qq.stranger)
    assert say(qq, f" {code} ")[0].startswith("This chat is now bound")
    qq.write(code, chat=qq.stranger)
    say(qq, "mine")
    assert (status_of("phone").chats, mail_of(quest)) == ([qq.user], ["mine"])


def test_qq_resumes_its_session_with_a_new_token_and_starts_another_if_it_must(quest, on_qq):
    say(on_qq, "one")
    on_qq.token = None
    on_qq.drop(4009)
    assert say(on_qq, "two")[0].startswith("Sent to the agent.")
    assert on_qq.handshakes == ["identify", "resume"]
    on_qq.session = None
    on_qq.drop(1001)
    say(on_qq, "three")
    assert (on_qq.handshakes[2:], mail_of(quest)) == (["resume", "identify"], ["one", "two", "three"])
    on_qq.token = None
    tell(quest, milestone("With a new token."))
    assert on_qq.texts[-1].startswith("With a new token.")
    on_qq.refusal = 4914
    on_qq.drop(4009)
    until(lambda: "not published" in (status_of("phone").listen_error or ""))


def test_qq_gets_heartbeats_and_a_silent_connection_is_replaced(qq, listen):
    qq.heartbeat_ms = 200
    connect("phone", qq.url, api=qq.api)
    listen()
    until(lambda: qq.heartbeats[-1:] == [1])
    qq.is_mute = True
    until(lambda: "resume" in qq.handshakes)


def test_qq_shows_a_reply_once_although_its_answer_was_lost(quest, on_qq):
    on_qq.loses_answers = 1
    say(on_qq, "/help")
    assert status_of("phone").waiting == 1
    retry_now()
    assert (len(on_qq.messages), status_of("phone").waiting) == (1, 0)


def test_qq_writes_first_where_it_may_and_a_refused_link_goes_as_text(quest, on_qq):
    on_qq.may_write_first = True
    tell(quest, milestone("See https://example.test/a for 0.5."), milestone("Next."))
    until(lambda: sender.send_due("phone") or on_qq.messages)
    assert on_qq.texts == ["See https://example．test/a for 0.5.\n\nNext.\n\n— digits"]


def test_qq_names_a_wrong_secret_and_its_access_token_is_in_no_error(quest, on_qq):
    say(on_qq, "/help")
    on_qq.faults = [(500, {"message": f"bad {on_qq.token}"})]
    tell(quest, milestone("One."))
    assert status_of("phone").last_error.startswith("HTTP 500 bad [secret]")
    connect("phone", f"qqbot://{on_qq.APP}:revoked0123456789")
    until(lambda: "present AppSecret" in (status_of("phone").listen_error or ""))
    assert status_of("phone").chats == [on_qq.user]
    assert connect("phone", "qqbot://7:another0123456789").targets == []


@pytest.mark.parametrize("url", ["qqbot://", "qqbot://madeUpSecret012345", "qqbot://1:madeUpSecret012345/10001"])
def test_a_bad_qq_url_is_refused_without_being_repeated(url):
    with pytest.raises(DsError, match=r"^A QQ bot is qqbot://APP_ID:APP_SECRET, as q\.qq\.com shows them, so nothing"):
        urls.parse(url)


def test_wechat_is_bound_at_the_terminal_by_a_qr_code_and_the_digits_on_the_phone(ds, wechat):
    wechat.scan = ["expired", "need_verifycode"]
    added = ds("connectors", "add", "phone", "--wechat", "--api", wechat.api, input=f"11\n{wechat.DIGITS}\n")
    assert all(words in added.stderr for words in ("▀", "https://weixin.example/q/code2", "That did not match."))
    assert "WeChat, two-way" in added.stdout
    assert "madeUpBotToken" not in added.stdout + added.stderr
    address = registry.find("phone").address
    assert (address.chats, address.server) == ([wechat.user], "https://weixin.example")
    with pytest.raises(DsError, match="only after you do"):
        admin.test("phone")


@pytest.mark.parametrize(("scan", "words"), [(["expired"] * 3, "None of 3 codes"), (["binded_redirect"], "already")])
def test_a_scan_that_fails_stores_nothing(wechat, scan, words):
    wechat.scan = list(scan)
    with pytest.raises(DsError, match=words):
        wechat_binding.bind(wechat.api, print, input)
    assert not ConnectorFolder().registry.exists()


def test_wechat_ignores_groups_and_its_own_messages_and_takes_only_text(quest, on_wechat):
    on_wechat.write("in a group", group_id="room@chatroom")
    on_wechat.write("an echo", message_type=2)
    on_wechat.repeat({"unheard of": 1})
    assert say(on_wechat, "")[0].startswith("Only text reaches the agent")
    assert mail_of(quest) == []


def test_a_stale_wechat_token_is_named_and_what_waited_is_sent_after_a_new_scan(quest, on_wechat):
    say(on_wechat, "/help")
    on_wechat.is_stale = True
    tell(quest, milestone("Kept."))
    assert "connectors add phone --wechat" in until(lambda: status_of("phone").listen_error)
    assert outbox.read("phone").due(time.time() + 3000) is None
    on_wechat.BOT, on_wechat.TOKEN = "d4e5@im.bot", "d4e5@im.bot:060000madeUpAnotherToken"
    with outbox.edit("phone") as box:
        box.since = time.time() + 600
    admin.configure("phone", wechat_binding.bind(on_wechat.api, print, input), {})
    assert say(on_wechat, "/help", date=time.time() + 600)[0].startswith("Kept.")


def test_neither_a_refused_message_nor_a_failed_upload_holds_up_the_rest(quest, on_wechat):
    on_wechat.faults, on_wechat.stores_files = [(200, {"ret": -2})], False
    say(on_wechat, "/help")
    (quest.path / "SUMMARY.md").write_text("Done.")
    with outbox.edit("phone") as box:
        box.post(Notification(kind="report", about=Origin(uid=quest.store.state.uid)), [on_wechat.user])
    tell(quest, milestone("Behind both."))
    assert on_wechat.texts[-1].startswith("Behind both.")
    on_wechat.stores_files = True
    retry_now()
    assert (len(on_wechat.messages), on_wechat.files) == (2, [("digits-SUMMARY.md", b"Done.")])


def test_a_figure_that_cannot_be_drawn_is_dropped(quest, on_wechat, monkeypatch):
    monkeypatch.setattr(attachments, "_figure", lambda state, id: 1 / 0)
    say(on_wechat, "/help")
    with outbox.edit("phone") as box:
        box.post(Notification(kind="figure", about=Origin(uid=quest.store.state.uid), trial="a"), [on_wechat.user])
    tell(quest, milestone("Behind it."))
    assert (on_wechat.texts[-1], status_of("phone").waiting) == ("Behind it.\n\n— digits", 0)


def test_a_report_behind_a_link_or_with_an_escaped_secret_is_not_attached(quest, tmp_path):
    keystore.store_key("HF_TOKEN", "hf_madeUpValue123")
    (tmp_path / "private").write_text("Not for a chat.")
    (quest.path / "reports").mkdir(exist_ok=True)
    (quest.path / "reports/report.html").symlink_to(tmp_path / "private")
    (quest.path / "reports/report.md").write_text(r"With hf\_madeUpValue123.")
    (quest.path / "SUMMARY.md").write_text("Done.")
    assert (
        attachments.upload_for(Notification(kind="report", about=Origin(uid=quest.store.state.uid))).content == b"Done."
    )


def test_settings_that_a_chat_cannot_have_and_a_missing_extra_are_named(qq, listen, monkeypatch):
    connect("phone", qq.url, api=qq.api)
    for given, words in [({"chat": ["10001"]}, "not a QQ number"), ({"user": ["1"]}, "Only Telegram")]:
        with pytest.raises(DsError, match=words):
            admin.configure("phone", None, given)
    monkeypatch.setattr(channels, "find_spec", lambda name: None)
    with pytest.raises(DsError, match=r"pip install 'ds_jupyter\[chats\]'"):
        connect("phone", qq.url)


def test_the_language_is_that_of_prose_and_not_of_a_command():
    texts = [
        "把 lr 减半",
        "ok",
        "/status digits",
        "lr=0.1",
        "please halve the rate",
        "学習率を下げて",
        "what does 宽 mean here",
    ]
    assert list(map(wording.language_of, texts)) == ["zh", None, None, None, "en", "en", "en"]


def test_every_fixed_sentence_has_its_chinese_with_the_same_values():
    nodes = [
        node for path in Path(wording.__file__).parent.glob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "say"]
    assert {call.args[0].value for call in calls} == set(wording.CHINESE)
    for pair in wording.CHINESE.items():
        english, chinese = (
            sorted(part[1:3] for part in string.Formatter().parse(each) if part[1] is not None) for each in pair
        )
        assert english == chinese
