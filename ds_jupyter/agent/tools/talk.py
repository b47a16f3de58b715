"""Tools for speaking to the user, and for waiting."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from ds_jupyter.agent import continuation, reserve
from ds_jupyter.agent.context import news, scoreboard
from ds_jupyter.agent.state.events import ToolReturned
from ds_jupyter.agent.state.records import Option
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import InvalidCall, about, tool
from ds_jupyter.core import keystore
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import names
from ds_jupyter.jobs import lifecycle
from ds_jupyter.journal.events import Posted
from ds_jupyter.reports import ledger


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
    needs_person: Annotated[bool, about("Never go on with the first option unanswered")] = False,
    secret: Annotated[str | None, about("Ask for this credential for your jobs, like HF_TOKEN")] = None,
) -> str:
    """Tell or ask the user something."""
    if context.woken:
        answer = context.answer
        if answer and answer.source == "timeout":
            return answer.note
        if answer and answer.choice and secret:
            return f"Your jobs now get ${secret}." if answer.choice != "refuse" else f"The user refused. {answer.note}"
        if answer and answer.choice:
            return f"The user answered: {answer.choice}" + (f" ({answer.note})" if answer.note else "")
        return "The user replied with a message, which follows."
    if reply_mode == "blocking" or secret:
        if continuation.has_mail(context.store.state):
            raise DsError("Not asked: the user has just written. Read that first.")
        if secret:
            keystore.check_key_name(secret)
            raise context.ask(context.question(message).model_copy(update={"credential": secret}))
        store = context.store
        is_routine = options and not needs_person and store.state.mode == "autonomous"
        decides_at = store.clock() + load_settings().decision_seconds if is_routine else None
        raise context.ask(context.question(message, options or []).model_copy(update={"decides_at": decides_at}))
    if kind == "decision_request":
        context.store.append(context.question(message, options or [], blocking=False))
        return "Asked. Carry on; an answer will come as a message."
    invented = ledger.unsourced(context.store, message) if kind == "milestone" else []
    context.store.append(Posted(role="agent", kind=kind, text=ledger.cautioned(message, invented)))
    return f"Sent, with a note that no run measured {', '.join(invented)}." if invented else "Sent."


@tool(repeatable=True)
def wait(
    context: Context,
    reason: Annotated[str, about("Shown to the user")] = "",
    jobs: Annotated[list[str] | None, about("Ids of jobs or experiments; default: any")] = None,
    all: Annotated[bool, about("Until all of them have ended, or one has failed")] = False,
    seconds: Annotated[float | None, about("Wake after this long at the latest", ge=1)] = None,
) -> ToolReturned:
    """Sleep, at no cost, until one of the jobs or experiments ends or misbehaves, or the user writes."""
    store = context.store
    lifecycle.settle(store)
    state = store.state
    named = [names.find(state, id) for id in jobs or []]
    if unknown := [id for id in named if id not in state.jobs and id not in state.trials]:
        raise InvalidCall(
            f"{', '.join(unknown)} has not been started. Running now: {', '.join(state.work) or 'nothing'}."
        )
    active = (*state.active_jobs, *state.active_trials)
    # A comparator is only a part of its slice, and a confirmation ends with its last ablation.
    parts = [id for id in state.active_trials if state.trials[id].trial.kind == "comparator"]
    wholes = [id for id in state.work if id not in (*parts, *reserve.confirming_trials(state)[:-1])]
    running = [id for id in named or wholes or state.work if id in active]
    untold = [id for id in state.talk.news if not named or id in named]
    if running and (all or not untold) and not context.has_waited and not state.talk.alerts:
        raise context.park(reason or f"Waiting for {', '.join(running)}.", running, seconds, until_all=all)
    awaited = context.woken.work if context.woken else named if not running else []
    ended = list(dict.fromkeys([*state.talk.news, *(id for id in awaited if id not in active)]))
    lines = [news.report(store, id) for id in ended]
    if running and not ended and not continuation.has_mail(state):
        lines += [news.report(store, id) for id in running]
    lines.append(f"Still running: {', '.join(state.work)}." if state.work else "Nothing is running now.")
    if any(id in state.trials for id in ended):
        lines.append(scoreboard.outlook(state, store.clock()))
    return ToolReturned(text="\n\n".join(filter(None, lines)), news=ended)
