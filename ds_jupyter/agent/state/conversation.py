"""How the agent's steps change its conversation and what it has used."""

from typing import TypeVar

from ds_jupyter.agent.state import prices
from ds_jupyter.agent.state.events import (
    Alerted,
    Consulted,
    Deferred,
    Faulted,
    NewsTaken,
    Noted,
    Parked,
    Prompted,
    Rebuffed,
    Replied,
    Retried,
    ToolReturned,
    ToolStarted,
)
from ds_jupyter.agent.state.parts import Failure, Talk
from ds_jupyter.agent.state.quest import State
from ds_jupyter.agent.state.records import CallUsage
from ds_jupyter.agent.state.stalls import EDITS, arguments_of
from ds_jupyter.core.text import shorten
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Halted

FAILURES_KEPT, ALERTS_KEPT, PAUSES_KEPT = 20, 500, 30
_MEASURING = ("measure", "confirm_baseline", "record_main_experiment", "record_analysis_slice", "run_test")
_ENDS_A_CALL = (Replied, Consulted, Prompted, Deferred, Faulted, Halted)
_ADVICE = {
    "cut": "Your last reply reached the output limit, so none of it was shown or run. Think less, and do it in parts.",
    "malformed": "Your last reply could not be used, so none of it was shown or run. Call tools by real tool calls.",
}

Number = TypeVar("Number", int, float)


def apply(state: State, entry: Entry) -> None:
    talk = state.talk
    if isinstance(entry.event, _ENDS_A_CALL):
        talk.retrying = ""
    if isinstance(entry.event, Deferred | Faulted):
        talk.setbacks += 1
    match event := entry.event:
        case Prompted():
            talk.owed, talk.prodded, talk.mode, talk.deferred = True, False, event.mode, None
            talk.news = [id for id in talk.news if id not in event.news]
            talk.alerts, talk.directions = [], []
            if event.fresh:
                talk.compactions += bool(talk.context_seq)
                talk.context_seq, talk.guides = event.keep_from or entry.seq, []
                talk.prefix, talk.is_rebuffed = "", False
            talk.guides += event.guides
            talk.silent_calls *= "speak" not in event.guides
        case Replied(reply=reply):
            talk.owed, talk.calls, talk.reply_seq = False, list(reply.calls), entry.seq
            talk.has_answered, talk.deferred, talk.deferrals = True, None, 0
            spoke = reply.text.strip() or any(call.name == "interact" for call in reply.calls)
            talk.silent_calls = 0 if spoke else talk.silent_calls + len(reply.calls)
            state.usage.last_tokens, state.usage.last_cost = _count(state, reply.usage)
            state.usage.turns += 1
            _replied(talk, event, entry.at)
        case Retried():
            talk.retrying = event.reason
        case Rebuffed():
            talk.is_rebuffed, talk.rebuffed_mail = True, [id for id, mail in state.unread.items() if mail.sent]
            talk.directions.append(
                f"Your latest steps were dropped: {event.reason} Do not repeat a call whose result may be the cause."
            )
        case Consulted():
            _count(state, event.usage)
            _consulted(state, event)
        case Deferred():
            talk.deferred, talk.deferrals = event, talk.deferrals + 1
        case Alerted():
            talk.alerts.append(event)
            state.alerted = [*state.alerted[1 - ALERTS_KEPT :], event.key]
        case NewsTaken():
            talk.news = [id for id in talk.news if id not in event.news]
        case ToolStarted():
            talk.started = True
        case Parked():
            talk.parked, talk.started = event, False
        case ToolReturned():
            if event.outcome != "ok" and talk.calls:
                _failed(state, entry.seq, event.text)
            if talk.calls:
                _follow_edits(talk, event)
            talk.calls = talk.calls[1:]
            talk.owed, talk.started, talk.parked, talk.answers, talk.approved = True, False, None, {}, []
            talk.invalid = talk.invalid + 1 if event.outcome == "invalid" else 0
            talk.news = [id for id in talk.news if id not in event.news]
        case Noted():
            state.notes = {name: note for name, note in (state.notes | {event.name: event}).items() if note.text}


def _replied(talk: Talk, event: Replied, at: float) -> None:
    reply = event.reply
    if talk.replied_at:
        talk.pauses = [*talk.pauses[1 - PAUSES_KEPT :], round(at - talk.replied_at)]
    talk.prefix, talk.replied_at, talk.rebuffed_mail, talk.setbacks = event.prefix, at, [], 0
    talk.flaws = [*talk.flaws, reply.flaw] if reply.flaw else []
    if reply.flaw:
        talk.owed = True
        talk.directions.append(_ADVICE.get(reply.flaw.kind, reply.flaw.reason))
    talk.has_read_paper_guide |= any(
        call.name == "read_guide" and arguments_of(call).get("name") == "paper" for call in reply.calls
    )


def _consulted(state: State, event: Consulted) -> None:
    talk = state.talk
    if event.usage.role == "summary":
        talk.summed_up_seq = talk.reply_seq
    elif event.usage.role == "reviewer" and event.text:
        talk.directions.append(f"A reviewer with a fresh context read your report, and says:\n{event.text}")
    elif event.usage.role == "director":
        talk.directed_seq, talk.directed_results = talk.reply_seq, len(state.judged)
        if event.direction not in (None, "continue"):
            stopped = f" ({', '.join(event.jobs)})" if event.jobs else ""
            talk.directions.append(f"The director, a second context, says {event.direction}{stopped}: {event.text}")


def _failed(state: State, seq: int, text: str) -> None:
    call = state.talk.calls[0]
    failure = Failure(seq=seq, call=shorten(f"{call.name} {call.arguments}", 140), cause=shorten(text, 160))
    others = [earlier for earlier in state.failures if earlier.call != failure.call]
    state.failures, state.failed_calls = [*others[1 - FAILURES_KEPT :], failure], state.failed_calls + 1


def _follow_edits(talk: Talk, returned: ToolReturned) -> None:
    call = talk.calls[0]
    if call.name in EDITS:
        path = str(arguments_of(call).get("path"))
        talk.failed_edits = [each for each in talk.failed_edits if each != path] + (
            [path] if returned.outcome != "ok" else []
        )
    elif call.name in _MEASURING:
        talk.failed_edits = []


def _count(state: State, call: CallUsage) -> tuple[int, float]:
    """Returns the call's tokens and cost, estimated where they are unknown."""
    tokens = (call.input_tokens or 0) + (call.output_tokens or 0) + call.estimated_tokens
    total = state.usage
    total.model_calls += 1
    total.input_tokens = _add(total.input_tokens, call.input_tokens)
    total.cached_tokens = _add(total.cached_tokens, call.cached_tokens)
    total.output_tokens = _add(total.output_tokens, call.output_tokens)
    total.cost = _add(total.cost, call.cost)
    total.estimated_tokens += call.estimated_tokens
    if call.partial:
        # One report may cover many steps, so it says nothing about the size of the next.
        total.incomplete = True
        total.unpriced_tokens += call.unpriced_tokens
        total.assumed_cost = round(total.assumed_cost + call.unpriced_tokens * prices.FLAT_PRICE, 9)
        return 0, 0
    if call.cost is not None:
        return tokens, call.cost
    cost = prices.assumed_cost(call, state.model)
    total.unpriced_tokens, total.assumed_cost = total.unpriced_tokens + tokens, total.assumed_cost + cost
    return tokens, cost


def _add(total: Number | None, more: Number | None) -> Number | None:
    return total if more is None else (total or 0) + more
