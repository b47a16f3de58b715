"""Tools for speaking to the user, waiting, and ending the quest."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from ds_jupyter.agent import continuation, news
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import InvalidCall, about, tool
from ds_jupyter.errors import DsError
from ds_jupyter.jobs import lifecycle
from ds_jupyter.research import held_out, ideas, results, summary
from ds_jupyter.store.events import Halted, Posted, ToolReturned
from ds_jupyter.store.records import Option


def _as_option(given: object) -> object:
    """Models write an option as a bare label, or with an id and a description, as often as in our form."""
    if isinstance(given, dict):
        return {"label": given.get("label"), "consequence": given.get("consequence") or given.get("description") or ""}
    return {"label": given}


Choice = Annotated[Option, BeforeValidator(_as_option)]


@tool()
def interact(
    context: Context,
    kind: Literal["progress", "milestone", "answer", "decision_request"],
    message: Annotated[str, about("Two to four plain sentences", min_length=1)],
    reply_mode: Annotated[Literal["threaded", "blocking"], about("blocking waits for the reply")] = "threaded",
    options: Annotated[list[Choice] | None, about("Up to three, the recommended one first", max_length=3)] = None,
) -> str:
    """Tell or ask the user something."""
    if context.woken:
        answer = context.answer
        if answer and answer.choice:
            return f"The user answered: {answer.choice}" + (f" ({answer.note})" if answer.note else "")
        return "The user replied with a message, which follows."
    if reply_mode == "blocking":
        if continuation.has_mail(context.store.state):
            raise DsError("Not asked: the user has just written. Read that first.")
        raise context.ask(context.question(message, options or []))
    if kind == "decision_request":
        context.store.append(context.question(message, options or [], blocking=False))
        return "Asked. Carry on; an answer will come as a message."
    context.store.append(Posted(role="agent", kind=kind, text=message))
    return "Sent."


@tool(repeatable=True)
def wait(
    context: Context,
    reason: Annotated[str, about("Shown to the user")] = "",
    jobs: Annotated[list[str] | None, about("Ids of jobs or experiments; default: any")] = None,
    all: Annotated[bool, about("Until all of them have ended, or one has failed")] = False,
    seconds: Annotated[float | None, about("Wake after this long at the latest", ge=1)] = None,
) -> ToolReturned:
    """Sleep, at no cost, until one of the jobs or experiments ends or the user writes."""
    store = context.store
    lifecycle.settle(store)
    state = store.state
    named = [ideas.find(state, id) for id in jobs or []]
    if unknown := [id for id in named if id not in state.jobs and id not in state.trials]:
        raise InvalidCall(
            f"{', '.join(unknown)} has not been started. Running now: {', '.join(state.work) or 'nothing'}."
        )
    active = (*state.active_jobs, *state.active_trials)
    running = [id for id in named or state.work if id in active]
    untold = [id for id in state.talk.news if not named or id in named]
    if running and (all or not untold) and not context.has_waited:
        raise context.park(reason or f"Waiting for {', '.join(running)}.", running, seconds, until_all=all)
    awaited = context.woken.work if context.woken else named if not running else []
    ended = list(dict.fromkeys([*state.talk.news, *(id for id in awaited if id not in active)]))
    lines = [news.report(store, id) for id in ended]
    if running and not ended and not continuation.has_mail(state):
        lines += [news.report(store, id) for id in running]
    lines.append(f"Still running: {', '.join(state.work)}." if state.work else "Nothing is running now.")
    return ToolReturned(text="\n\n".join(lines), news=ended)


@tool(repeatable=True)
def complete_quest(
    context: Context, summary: Annotated[str, about("What was found, what failed and what is open", min_length=1)]
) -> str | ToolReturned:
    """End the quest, when the goal is met or is out of reach. The runtime adds the measured figures."""
    store = context.store
    lifecycle.settle(store)
    state = store.state
    if context.has_waited and context.woken:
        (id,) = context.woken.work
        text = (
            f"{news.report(store, id)}\nCall complete_quest again, with a summary that allows for the held-out check."
        )
        return ToolReturned(text=text, news=[id])
    mine = [id for id in state.work if id in state.trials or state.jobs[id].created.author == "agent"]
    if mine:
        raise DsError(f"Not yet: {', '.join(mine)} still running. Wait for that, or kill it.")
    if held_out.is_due(state):
        raise context.park("Checking the best idea on the held-out data.", [held_out.open_held_out(store, None)])
    with store.edit() as state:
        if continuation.has_mail(state):
            raise DsError("Not yet: the user has just written. Read that first.")
        if state.halt != "completed":
            store.append(Halted(halt="completed", reason=_closing(context, summary), source="agent"))
    return "The quest is complete."


def _closing(context: Context, text: str) -> str:
    state = context.store.state
    invented = summary.unmeasured(state, text)
    caution = f" No run measured these figures in the summary above: {', '.join(invented)}." if invented else ""
    return f"{text.strip()}\n\nFrom the receipts: {results.statement(state)}{caution}"
