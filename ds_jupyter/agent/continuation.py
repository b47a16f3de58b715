"""What the agent does next, and the quest's status. Pure functions of the state and the time.

Copilot and Autonomous differ here in one line: what happens when nothing is owed and nothing is running.
"""

from typing import Literal

from ds_jupyter.store.events import Parked
from ds_jupyter.store.records import Halt
from ds_jupyter.store.state import State

Move = Literal["act", "think", "rest"]
Status = Halt | Literal["idle", "running", "waiting", "blocked"]

MOST_INVALID_CALLS, MOST_REPEATS, MOST_IDLE_REPLIES = 5, 4, 3
NO_MODEL = (
    "No model is set up, so the agent cannot start; jobs, baselines and experiments work without one.\n"
    "Hosted: in a terminal, run `jupyter ds key ANTHROPIC_API_KEY` (or OPENAI_API_KEY, GOOGLE_API_KEY), "
    "then `ds resume`.\n"
    "Local: `ds resume --model ollama:NAME`, or `--model NAME --base-url URL`. To watch a real quest: `ds demo`."
)


def next_move(state: State, now: float) -> Move:
    return "rest" if state.halt or state.fault or not state.model else _wanted_move(state, now)


def _wanted_move(state: State, now: float) -> Move:
    talk = state.talk
    if talk.calls:
        return "act" if talk.parked is None or is_over(talk.parked, state, now) else "rest"
    if talk.owed or talk.prodded or has_mail(state) or (talk.news and talk.reply_seq):
        return "think"
    return "think" if state.mode == "autonomous" and not (state.work and talk.reply_seq) else "rest"


def has_mail(state: State) -> bool:
    return any(not mail.sent for mail in state.unread.values())


def is_over(parked: Parked, state: State, now: float) -> bool:
    alarm = not parked.question and any(_went_wrong(state, id) for id in state.talk.news)
    return alarm or has_mail(state) or has_ended(parked, state, now)


def has_ended(parked: Parked, state: State, now: float) -> bool:
    if parked.question:
        return parked.question not in state.questions
    if parked.until is not None and now >= parked.until:
        return True
    ended = (id not in state.active_jobs and id not in state.active_trials for id in parked.work)
    return all(ended) if parked.until_all else any(ended)


def _went_wrong(state: State, id: str) -> bool:
    if record := state.trials.get(id):
        return not record.measured
    ending = state.jobs[id].ended
    return ending is not None and ending.status in ("failed", "lost")


def needs_worker(state: State, now: float) -> bool:
    if state.replay:
        return False
    if state.active_trials or next_move(state, now) != "rest":
        return True
    if state.halt or state.fault or not state.model or not state.talk.reply_seq:
        return False
    if parked := state.talk.parked:
        return parked.question is None
    return any(state.mode == "autonomous" or state.jobs[id].created.author == "agent" for id in state.active_jobs)


def status_of(state: State, now: float) -> tuple[Status, str]:
    if state.halt:
        return state.halt, state.halt_reason
    if state.fault:
        return "blocked", state.fault
    if next_move(state, now) != "rest":
        return "running", ""
    if question := next((question for question in state.questions.values() if question.blocking), None):
        return "blocked", f"{question.text} Reply with `ds answer`."
    if state.talk.parked:
        return "waiting", state.talk.parked.reason
    if work := state.work:
        return "waiting", f"Waiting for {', '.join(work[:4])}{' and more' if len(work) > 4 else ''}."
    if not state.model and _wanted_move(state, now) != "rest":
        return "blocked", NO_MODEL
    return "idle", "" if state.model or state.scratch else NO_MODEL


def over_budget(state: State) -> str | None:
    budget, usage = state.budget, state.usage
    estimated = " (estimated, since the provider reports none)" if usage.estimated_tokens else ""
    limits = (
        ("time", budget.seconds, usage.seconds, f"{usage.seconds / 3600:.2f} hours of work"),
        ("tokens", budget.tokens, usage.tokens, f"{usage.tokens:,} tokens{estimated}"),
        ("cost", budget.cost, usage.cost or 0, f"${usage.cost or 0:.2f}"),
        ("runs", budget.runs, usage.runs, f"{usage.runs} runs"),
    )
    for name, limit, used, text in limits:
        if limit is not None and used >= limit:
            return f"The budget is spent: {text}. Raise it with `ds budget --max-{name}` to go on."
    return None


def stuck(state: State) -> str | None:
    talk = state.talk
    way_out = "Tell it what to do with `ds say`, or try another model with `ds resume --model NAME`."
    if talk.invalid >= MOST_INVALID_CALLS:
        return f"The model made {talk.invalid} invalid tool calls in a row. {way_out}"
    if talk.repeats >= MOST_REPEATS:
        return f"The model made the same tool call {talk.repeats + 1} times in a row. {way_out}"
    if state.mode == "autonomous" and talk.idle_replies >= MOST_IDLE_REPLIES:
        return f"The model replied {talk.idle_replies} times without doing anything. {way_out}"
    return None


def asks_first(state: State) -> bool:
    return (state.approve or ("ask" if state.mode == "copilot" else "auto")) == "ask"
