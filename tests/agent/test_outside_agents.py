"""Choosing an outside agent, its own tools, and its ways of failing."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.agent import models
from ds_jupyter.core import keystore
from ds_jupyter.core.folder import home
from ds_jupyter.core.settings import change_setting
from ds_jupyter.views.spend_card import spending
from tests.support import processes
from tests.support.waiting import until

PROGRAM = Path(__file__).parents[1] / "support/faulty_agent.py"


class Faulty:
    def __init__(self, project):
        self.path = project / "the plan.json"
        self.command = shlex.join([sys.executable, str(PROGRAM), self.path.name])

    def start(self, *starts, **options):
        self.path.write_text(json.dumps(starts))
        quest = Quest.start("goal", agent=self.command, **options)
        quest.say("Go")
        return quest.wait(120)

    def sent(self, method):
        messages = map(json.loads, Path(f"{self.path}.log").read_text().splitlines())
        return [message["params"] for message in messages if message.get("method") == method]

    def variables(self):
        return json.loads(Path(f"{self.path}.variables").read_text())

    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.sent("session/prompt")]


@pytest.fixture
def faulty(project):
    return Faulty(project)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A PATH with the basic programs alone, to which a test adds agents."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("git", "sleep", "rm"):
        (folder / name).symlink_to(next(p for d in os.get_exec_path() if (p := Path(d, name)).exists()))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("DS_NO_AGENTS")

    def add(name, command="true"):
        (folder / name).write_text(f"#!/bin/sh\nexec {command}\n")
        (folder / name).chmod(0o755)

    return add


def test_an_installed_agent_is_used_only_when_nothing_else_is_set_up(install, monkeypatch):
    assert models.choose(None, None) is None
    install("opencode")
    install("codex-acp")
    assert models.choose(None, None).label == "codex"
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    assert models.choose(None, None).agent is None
    models.set_up(None, None, None, None, "opencode")
    assert [models.choose(name, None).label for name in (None, "a/b", "groq:c")] == [
        "opencode",
        "opencode (a/b)",
        "groq:c",
    ]
    models.set_up("ollama:x", None, None, None)
    assert models.choose(None, None).label == "ollama:x"


def test_a_role_names_a_model_or_another_agent(install):
    quests = models.choose("big", None, agent="claude")
    labels = []
    for named in (None, "small", "agent:codex", "agent:opencode:a/b:c", "openai:gpt"):
        change_setting("critic_model", named)
        labels.append(models.for_role("consultant", quests).label)
    assert labels == ["claude (big)", "claude (small)", "codex", "opencode (a/b:c)", "openai:gpt"]
    assert models.for_role("director", quests) == quests


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"agent": "clod"}, "no agent 'clod'. Give one of claude, codex"),
        ({"agent": "'open"}, "cannot be read"),
        ({"agent": " "}, "cannot be read"),
        ({"agent": "codex", "base_url": "http://localhost:1"}, "--base-url cannot go with it"),
    ],
)
def test_a_wrong_choice_is_refused_before_a_quest_is_made(project, options, words):
    with pytest.raises(DsError, match=words):
        Quest.start("goal", **options)
    assert Quest.statuses() == []


def test_a_missing_agent_says_how_to_install_it_and_resume_finds_it(faulty, install):
    quest = Quest.start("goal", agent="gemini")
    quest.say("Go")
    assert "npm install -g @google/gemini-cli" in quest.wait().info().reason
    faulty.path.write_text(json.dumps([["Here."]]))
    install("gemini", shlex.join([sys.executable, str(PROGRAM), str(faulty.path)]))
    assert quest.resume().wait().thread()[-1].text == "Here."


@pytest.mark.parametrize(
    ("start", "cause", "setting"),
    [
        ("die", "ended with code 7. It said: Segmentation fault in libfoo.", None),
        (["die"], "ended with code 7", None),
        (["logged out"], "is not logged in", None),
        (["no tools"], "did not connect to the quest's tools", None),
        (["limit"], "hit your usage limit", None),
        ("hang", "did not start within", "agent_start_seconds"),
        (["hang"], "sent nothing for", "agent_silence_seconds"),
    ],
)
def test_a_fault_blocks_with_its_cause_and_resume_tries_again(faulty, start, cause, setting):
    if setting:
        change_setting(setting, "2")
    quest = faulty.start(start, ["Back."])
    assert (quest.status, cause in quest.info().reason) == ("blocked", True), quest.info().reason
    until(lambda: not processes.running("faulty_agent"), "the agent to be ended")
    if setting:
        change_setting(setting, None)
    assert quest.resume().wait().thread()[-1].text == "Back."
    assert faulty.prompts()[-1].count("# Message from the user\nGo") == 1


def test_an_agent_that_dies_after_working_is_started_once_more_with_the_record(faulty):
    quest = faulty.start(["First answer.", "die"], ["Second answer.", "die"], ["die"])
    quest.say("And then?")
    assert quest.wait().thread()[-1].text == "Second answer."
    assert faulty.prompts()[-1].index("First answer.") < faulty.prompts()[-1].index("And then?")
    quest.say("Once more")
    assert "ended with code 7" in quest.wait().info().reason


def test_a_usage_limit_in_the_night_is_waited_out(faulty):
    faulty.path.write_text(json.dumps([["Thinking.", "limit"]]))
    quest = Quest.start("goal", mode="autonomous", agent=faulty.command)
    until(lambda: "tries again by itself" in quest.info().reason)
    assert quest.status == "waiting"


def test_time_is_a_hard_limit_within_a_turn(faulty):
    quest = faulty.start(["One.", "ramble"], ["Out of time."], max_time="2s")
    quest.say("Go on")
    assert (quest.wait(120).status, "--max-time" in quest.info().reason) == ("paused", True)
    until(lambda: not processes.running("faulty_agent"), "the agent to be ended")


def test_its_own_tool_needs_our_approval_and_a_refusal_carries_the_reason(faulty):
    quest = faulty.start([["execute", "ds_read_file"], ["edit", "Write a.py"], "Understood."])
    (question,) = quest.info().questions
    assert (question.permission, question.subject.splitlines()[0]) == ("own_tool", "ds_read_file")
    assert quest.answer("always").set_mode(approve="ask").wait().thread()[-1].text == "allow_once"
    quest.say("Next")
    assert quest.wait().answer("refuse use the workspace").wait().thread()[-1].text == "Understood."
    assert "use the workspace" in faulty.prompts()[-1]


def test_an_approval_outlasts_the_agent_that_asked_for_it(faulty):
    change_setting("linger_seconds", "0")
    quest = faulty.start([["execute", "make"]], [["execute", "make"]])
    until(lambda: not processes.started_here())
    assert quest.answer("once").wait().thread()[-1].text == "allow_once"


def test_unapproved_its_own_shell_is_refused_and_what_it_does_unasked_is_shown(faulty):
    quest = faulty.start([["execute", "python train.py"], "read unasked", ["fetch", "example"]], approve="auto")
    assert "Use the tools of the `ds` server" in faulty.prompts()[1]
    assert "Read notes.txt" in quest.store.folder.journal.read_text()
    quest.say("Look it up")
    assert quest.wait().thread()[-1].text == "allow_once"
    said = {each.name: each.text for each in spending(quest.store.state, 0)}
    assert (said["Tokens"], said["Cost"]) == ("not reported", "at least $0.75 (incomplete)")


def test_without_the_sandboxs_network_its_own_fetch_is_refused(faulty):
    change_setting("sandbox_network", "false")
    faulty.start([["fetch", "example"]], approve="auto")
    assert "switched sandbox_network off" in faulty.prompts()[1]


@pytest.mark.parametrize(("server", "status"), [("ds", "idle"), ("other", "blocked")])
def test_the_server_that_a_request_names_decides_whose_tool_it_is(faulty, server, status):
    meta = {"gemini-cli": {"mcp": {"server_name": server, "tool_name": "read_file"}}}
    title = "read_file(path: a.py)" if server == "ds" else "read_file"
    assert faulty.start([["other", title, meta]]).status == status


def test_a_reply_that_ran_out_of_tokens_is_not_posted_as_the_answer(faulty):
    quest = faulty.start(*[[{"stopReason": "max_tokens"}]] * 3)
    assert (quest.status, "ran out of tokens" in quest.info().reason) == ("blocked", True)
    assert "Some words" not in [message.text for message in quest.thread()]


def test_the_tokens_of_a_turn_are_counted_and_a_malformed_count_is_passed_over(faulty):
    usage = {"totalTokens": 130, "inputTokens": 40, "cachedReadTokens": 60, "outputTokens": 30}
    quest = faulty.start([{"usage": usage}, {"usage": {"totalTokens": "many"}}])
    quest.say("Again")
    counted = quest.wait().info().usage
    assert (quest.status, counted.input_tokens, counted.cached_tokens, counted.output_tokens) == ("idle", 100, 60, 30)


def test_an_agent_gets_no_key_but_those_named_and_is_told_of_it_when_logged_out(faulty, monkeypatch):
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY")
    keys += ("GOOGLE_API_KEY", "OPENROUTER_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN")
    exported = dict.fromkeys(keys, "not-a-real-key")
    exported |= dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), "http://127.0.0.1:1")
    needed = {"HTTPS_PROXY": "http://me:password@127.0.0.1:1", "LOCAL_BASE_URL": "http://127.0.0.1:1"}
    for name, value in (exported | needed).items():
        monkeypatch.setenv(name, value)
    quest = faulty.start(["logged out"], ["Back."])
    assert not faulty.variables().keys() & exported.keys()
    assert needed.items() <= faulty.variables().items()
    assert all(words in quest.info().reason for words in ("not given ANTHROPIC_API_KEY", "ds config agent_keys"))

    keystore.store_key("KIMI_API_KEY", "a-stored-key")
    change_setting("agent_keys", "ANTHROPIC_AUTH_TOKEN,KIMI_API_KEY")
    quest.resume().wait()
    assert faulty.variables().keys() & exported.keys() == {"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"}
    assert faulty.variables()["KIMI_API_KEY"] == "a-stored-key"


@pytest.mark.parametrize(("login", "cost"), [("oauth-personal", None), ("gemini-api-key", 0.25)])
def test_gemini_costs_nothing_only_when_it_is_logged_in_with_google(faulty, install, monkeypatch, login, cost):
    (settings := faulty.path.parent / ".gemini/settings.json").parent.mkdir()
    settings.write_text(json.dumps({"security": {"auth": {"selectedType": login}}}))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(faulty.path.parent))
    install("gemini", shlex.join([sys.executable, str(PROGRAM), str(faulty.path)]))
    faulty.command = "gemini"
    quest = faulty.start(["Here."])
    assert (quest.status, quest.info().usage.cost) == ("idle", cost)


def test_a_gateway_gets_no_login_when_the_worker_is_woken_without_its_key(faulty, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "not-a-real-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
    quest = Quest.start("goal", agent=faulty.command)
    until(lambda: not processes.workers())
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN")
    faulty.path.write_text(json.dumps([["Here."]]))
    quest.say("Go")
    assert quest.wait().thread()[-1].text == "Here."
    assert "ANTHROPIC_BASE_URL" not in faulty.variables()


def test_a_known_program_keeps_its_precautions_under_a_command_of_the_users(faulty, install):
    install("claude-agent-acp", shlex.join([sys.executable, str(PROGRAM), str(faulty.path)]))
    faulty.command = "claude-agent-acp --verbose"
    faulty.start(["Here."])
    (session,) = faulty.sent("session/new")
    options = session["_meta"]["claudeCode"]["options"]
    assert (options["allowDangerouslySkipPermissions"], "Bash" in options["tools"]) == (False, False)


def test_an_agent_works_below_no_shared_folder_and_leaves_nothing_there(faulty):
    faulty.start(["Here."]).stop()
    (session,) = faulty.sent("session/new")
    assert Path(session["cwd"]).is_relative_to(home())
    until(lambda: not Path(session["cwd"]).exists(), "its folder to be removed")
