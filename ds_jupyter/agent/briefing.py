"""What the runtime tells the model before a step.

The instructions never change and the conversation only grows, so providers' prompt caches keep hitting.
Guides for a mode or a stage arrive as messages, when they begin to apply.
"""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ds_jupyter.agent import attachments, controllers, news
from ds_jupyter.agent.pages import brief_page
from ds_jupyter.research import results, workspaces
from ds_jupyter.store.environment import Environment
from ds_jupyter.store.events import Prompted
from ds_jupyter.store.settings import load_settings
from ds_jupyter.store.state import Mail, State
from ds_jupyter.store.store import Store
from ds_jupyter.store.text import shorten

_LISTING_LIMIT = 700
_WELL_KNOWN = frozenset(
    {"numpy", "scipy", "pandas", "polars", "matplotlib", "scikit_learn", "statsmodels", "xgboost", "lightgbm"}
    | {"torch", "jax", "tensorflow", "keras", "transformers", "tqdm"}
)


@cache
def guide(name: str) -> str:
    return (Path(__file__).parent / "guides" / f"{name}.md").read_text(encoding="utf-8").strip()


def compose(store: Store, *, fresh: bool, replaced: list[str]) -> Prompted | None:
    """None if the model has been told everything and only owes a reply to its tools' results."""
    state = store.state
    talk = state.talk
    mail = [mail for mail in state.unread.values() if fresh or not mail.sent]
    parts = list(_opening(store)) if fresh else []
    if fresh or talk.mode != state.mode:
        parts.append(guide(state.mode))
    if fresh or talk.stage != state.stage:
        # Most Copilot requests need no baseline, and its own guide has the little that the others need.
        if state.mode == "autonomous" or state.stage != "baseline":
            parts.append(guide(state.stage))
        if state.contracts:
            parts.append(f"Scoreboard:\n{results.scoreboard(state)}")
    elif talk.mode != state.mode == "autonomous" and state.stage == "baseline":
        parts.append(guide("baseline"))
    parts += [news.report(store, id) for id in talk.news]
    parts += [controllers.for_agent(state.reports[id]) for id in talk.reports[-5:]]
    if replaced:
        parts.append(f"The user edited {', '.join(replaced)}, and their version has replaced yours in `main`.")
    if talk.repeats >= 1 and talk.owed:
        parts.append("That was the same call as the one before it, and it has been done. Use its result and move on.")
    parts += map(_quoted, mail)
    if mail:
        parts.append("The user's message outranks the task in hand. Acknowledge it in your reply, then act on it.")
    elif talk.prodded:
        parts.append("The user has resumed the quest. Carry on with the next useful step towards the goal.")
    elif not parts and not talk.owed:
        parts.append(
            "Nothing is running and nobody has written. Take the next step with a tool, "
            "or call complete_quest if the goal is met or out of reach."
        )
    if not parts:
        return None
    ids = [each.message.id for each in mail]
    return Prompted(text="\n\n".join(parts), mail=ids, news=talk.news, stage=state.stage, mode=state.mode, fresh=fresh)


def _opening(store: Store) -> Iterator[str]:
    state = store.state
    yield brief_page(state).strip()
    found = workspaces.look_at(store, workspaces.folder_of(store, workspaces.MAIN))
    python = Path(Environment.load(store.folder, state.environment).python)
    yield "\n".join(
        [
            "# Workspace `main`",
            f"Code: {_listing(found.code)}",
            f"Linked, read-only (data and the like): {_listing(found.references)}",
            f"Among the packages of `python`: {_well_known_packages(python) or 'unknown'}.",
            f"This machine has {os.cpu_count()} CPUs, and {load_settings().slots} jobs run at once.{_budget(state)}",
        ]
    )
    if state.talk.reply_seq:
        yield (
            "# So far\nThe earlier conversation grew too long and is gone. The files and records are as you left them."
        )
        yield from (f"Earlier, the user wrote:\n{shorten(mail.message.text, 2000)}" for mail in state.read_mail)
        yield from (
            f"Earlier, {m.role} ({m.kind}): {shorten(m.text, 500)}" for m in state.recent[-8:] if m.kind != "message"
        )
        yield f"Current workspace: {state.workspace}. Running: {', '.join(state.work) or 'nothing'}."


def _well_known_packages(python: Path) -> str:
    installed = (found.stem.partition("-") for found in python.parent.parent.glob("lib/python*/*-packages/*.dist-info"))
    return ", ".join(sorted(f"{name} {version}" for name, _, version in installed if name in _WELL_KNOWN))


def _budget(state: State) -> str:
    budget = state.budget
    limits = [
        budget.seconds and f"{budget.seconds / 3600:g} hours",
        budget.tokens and f"{budget.tokens:,} tokens",
        budget.runs and f"{budget.runs} measured runs",
    ]
    return f" Budget: {', '.join(str(limit) for limit in limits if limit)}." if any(limits) else ""


def _listing(paths: list[str]) -> str:
    shown: list[str] = []
    for path in paths:
        if len(", ".join([*shown, path]).encode(errors="replace")) > _LISTING_LIMIT:
            return f"{', '.join(shown)} and {len(paths) - len(shown)} more"
        shown.append(path)
    return ", ".join(shown) or "none"


def _quoted(mail: Mail) -> str:
    message = mail.message
    lines = ["# Message from the user", message.quote and f"In reply to: “{message.quote}”", message.text]
    lines += [f"Attached: {attachments.for_agent(name)}" for name in message.attachments]
    lines += [f"Attached from the notebook {cell.notebook}:\n{cell.text}" for cell in message.cells]
    return "\n".join(filter(None, lines))
