"""Commands for starting and steering quests."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ds_jupyter.agent.roster import PROGRAMS
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.workflows.registry import WORKFLOWS
from ds_jupyter.commands.command import Command, CommandResult, FrontEnd, Option, Steering, given
from ds_jupyter.commands.jobs import PLACEMENT
from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError, TimedOut
from ds_jupyter.handles import Shown
from ds_jupyter.journal import index
from ds_jupyter.quest import Quest
from ds_jupyter.views.text import table_text

MODES = ("copilot", "autonomous")
MODEL = (
    Option(
        "--model",
        "As provider:name, or the agent's name for it; default: the `model` setting, else by the keys found",
        "NAME",
    ),
    Option("--base-url", "A Chat Completions server, which needs no key", "URL"),
    Option("--agent", f"An outside agent in place of a model: {', '.join(PROGRAMS)}, or a command", "NAME"),
    Option("--grant", "A secret that the agent's jobs receive, such as HF_TOKEN", "NAME", many=True),
)
APPROVE = Option(
    "--approve", "Whether the agent asks before a command or a write; default: by mode", choices=("ask", "auto")
)
BUDGET = (
    Option("--max-time", "Working time with its unit, as in 8h; `none` lifts a limit", "TIME"),
    Option("--max-tokens", "Tokens in and out, as in 5M", "N"),
    Option("--max-cost", "US dollars, where the model's price is known", "N"),
    Option("--max-runs", "Measured runs", "N"),
    Option("--max-turns", "Steps of the agent", "N"),
)
START = (
    Option("--id", "The quest's id; default: from the goal", "ID"),
    Option("--mode", "Copilot does one request at a time (default); Autonomous keeps going", choices=MODES),
    Option("--workflow", "The route that the agent follows", choices=list(WORKFLOWS)),
    *MODEL,
    APPROVE,
    *BUDGET,
    Option("--baseline", "What to compare with, in words", "TEXT"),
    Option("--references", "Papers, code or files to start from", "TEXT"),
    Option("--constraints", "What the agent must keep to", "TEXT"),
    Option("--paper", "A write-up is wanted at the end"),
    *PLACEMENT,
)
REFRESH = Option("--refresh-env", "Record this interpreter and environment as the quest's")
EVALUATIONS_SHOWN = 20


def _status(quest: Quest) -> CommandResult:
    info = quest.info()
    return CommandResult(info, info.mailbox_problem or "", [quest])


def _brief(quest: Quest) -> CommandResult:
    info = quest.info()
    return CommandResult(info, f"{info.id} is {info.status} ({info.mode}). {info.reason}".strip())


def start(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    earlier = index.live_default(Path.cwd())
    quest, _ = front_end.once(
        None, lambda: (Quest.start(arguments.text, python=front_end.python, **given(arguments, START)), "")
    )
    outcome = choose(front_end, quest)
    with suppress(DsError, OSError):
        if earlier and earlier != quest.path and (other := Store(earlier).state).trials:
            note = f"Commands now act on this quest. Your earlier results are at `-q {other.id}`"
            return replace(outcome, text=f"{note}, and `ds baseline --attach {other.id}` reuses their baseline.")
    return outcome


def open_quest(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    return choose(front_end, Quest.open(arguments.id) if arguments.id else front_end.quest(arguments))


def choose(front_end: FrontEnd, quest: Quest) -> CommandResult:
    front_end.current = quest.path
    index.remember(quest.store, Path.cwd())
    return _status(quest)


def list_quests(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    statuses = [status for status in Quest.statuses() if arguments.all or not status.get("archived")]
    rows = [
        [
            s["id"],
            "archived" if s.get("archived") else s["status"],
            s.get("mode", ""),
            shorten(s.get("title", s["reason"]), 50),
            s["path"],
        ]
        for s in statuses
    ]
    return CommandResult(
        statuses, table_text(["Quest", "Status", "Mode", "Goal", "Folder"], rows) if rows else "No quests yet."
    )


def watch(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    if not front_end.in_notebook:
        front_end.show_now(quest)
        quest.wait()
    return _status(quest)


def wait(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest, failure = front_end.quest(arguments), None
    try:
        quest.wait(arguments.timeout)
    except TimedOut as error:
        failure = str(error)
    judged = [record.id for record in quest.store.state.trials.values() if record.judgement]
    brief = _brief(quest)
    # An approval is answered from its exact text, which the card has.
    cards = [*map(quest.result, judged[-EVALUATIONS_SHOWN:]), *([quest] if quest.store.state.open_questions else [])]
    answer = [m.text for m in quest.store.state.recent[-1:] if m.role == "agent" and m.kind == "answer"]
    return CommandResult(brief.value, "\n".join([*answer, brief.text]), cards, failure)


def say(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    target = front_end.quest(arguments)
    quest, id = front_end.once(
        target,
        lambda: (target, target.say(arguments.text, reply_to=arguments.reply_to, files=arguments.attach or ()).id),
    )
    message = quest.message(id)
    return CommandResult(
        message,
        "" if front_end.in_notebook else f"The message is {message.status}. {_brief(quest).text}",
        [Shown(quest.store, "quest", id)] if front_end.in_notebook else [],
    )


def withdraw(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    message = front_end.quest(arguments).withdraw(arguments.id)
    return CommandResult(message, f"Withdrawn: {shorten(message.text, 200)}")


def thread(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    messages = front_end.quest(arguments).thread()
    lines = (f"[{m.id}] {m.role}{f' ({m.status})' if m.status else ''}: {m.text}" for m in messages)
    return CommandResult(messages, "\n\n".join(lines) or "No messages yet.")


def answer(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    # Keyed like a launch: Run All must not approve a command that the user has never seen.
    target = front_end.quest(arguments)
    quest, _ = front_end.once(target, lambda: (target.answer(arguments.text, arguments.to), ""))
    return _brief(quest)


def resume(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    return _brief(front_end.quest(arguments).resume(**given(arguments, [*MODEL, REFRESH])))


def mode(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    return _brief(
        quest.set_mode(arguments.mode, approve=arguments.approve) if arguments.mode or arguments.approve else quest
    )


def budget(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest, limits = front_end.quest(arguments), given(arguments, BUDGET)
    return _status(quest.set_budget(**limits) if limits else quest)


def tool(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    name, *rest = arguments.text.split(None, 1)
    target = front_end.quest(arguments, scratch=True)
    text = target.tool(name, "".join(rest))
    return CommandResult({"ok": True, "tool": name, "text": text}, text)


COMMANDS = (
    Command("start", "Start a quest in this folder", start, START, text="GOAL", starts=True, on_quest=False),
    Command("status", "Show the quest", lambda front_end, arguments: _status(front_end.quest(arguments))),
    Command(
        "list",
        "List your quests, wherever they are",
        list_quests,
        [Option("--all", "Also those that are archived")],
        on_quest=False,
    ),
    Command(
        "open",
        "Make a quest the default, and show it",
        open_quest,
        [Option("ID", "Its id or path", completes="quests")],
    ),
    Command("watch", "Follow the quest live", watch),
    Command(
        "wait",
        "Wait until the quest is neither running nor waiting, then show its results",
        wait,
        [Option("--timeout", "Give up after this many seconds", "S", float)],
    ),
    Command(
        "say",
        "Send the agent a message; %%ds sends a whole cell",
        say,
        [
            Option("--reply-to", "The message that this answers", "ID"),
            Option("--attach", "A file to send with it", "PATH", many=True),
        ],
        text="TEXT",
        starts=True,
    ),
    Command(
        "withdraw",
        "Take back a message that is still queued",
        withdraw,
        [Option("ID", "Its id, from `thread`", required=True)],
        steers=Steering(ends_work=True),
    ),
    Command("thread", "Print the messages so far", thread),
    Command(
        "answer",
        "Answer an approval (once, always, refuse REASON) or a question (an option's number, or text)",
        answer,
        [Option("--to", "The question's id; default: the one that is open", "ID")],
        text="TEXT",
        starts=True,
    ),
    Command(
        "pause",
        "Halt the agent, and let jobs run",
        lambda front_end, arguments: _brief(front_end.quest(arguments).pause()),
        steers=Steering(ends_work=True),
    ),
    Command("resume", "Go on, reading keys and settings again", resume, [*MODEL, REFRESH], steers=Steering()),
    Command(
        "stop",
        "Halt the agent, and end its jobs",
        lambda front_end, arguments: _brief(front_end.quest(arguments).stop(keep_jobs=arguments.keep_jobs)),
        [Option("--keep-jobs", "Let the jobs run")],
        steers=Steering(ends_work=True),
    ),
    Command(
        "mode",
        "Show or switch the mode",
        mode,
        [Option("MODE", "The new mode", choices=MODES), APPROVE],
        steers=Steering(applies=lambda arguments: arguments.mode or arguments.approve),
    ),
    Command(
        "budget",
        "Show or change the limits",
        budget,
        BUDGET,
        steers=Steering(applies=lambda arguments: given(arguments, BUDGET)),
    ),
    Command("tool", "Call one of the agent's tools", tool, text="NAME JSON"),
)
