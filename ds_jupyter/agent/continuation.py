"""Deciding the agent's next move and the quest's status. Pure functions of the state and the time.

Copilot and Autonomous differ here in one line: what happens when nothing is owed and nothing is running.
"""

from typing import Literal

from ds_jupyter.agent import budget, confirming
from ds_jupyter.agent.state import stalls
from ds_jupyter.agent.state.events import Parked
from ds_jupyter.agent.state.parts import Client
from ds_jupyter.agent.state.quest import State
from ds_jupyter.agent.state.steering import clock_runs
from ds_jupyter.journal.events import Halt

Move = Literal["act", "think", "close", "rest"]
Status = Halt | Literal["idle", "running", "waiting", "blocked"]

MAX_INVALID_CALLS, MAX_FLAWED_REPLIES = 5, 3
# Between its calls an MCP client cannot be seen, and is taken to be thinking for this long.
CLIENT_QUIET_SECONDS = 60
# Running work is taken to last this long until a measured run has shown the quest's pace.
_ASSUMED_JOB_SECONDS, _JOBS_RECALLED = 600, 30
NO_MODEL = (
    "No model is set up, so the agent cannot start; jobs, baselines and experiments work without one.\n"
    "Hosted: in a terminal, run `jupyter ds key ANTHROPIC_API_KEY` (or OPENAI_API_KEY, GOOGLE_API_KEY), "
    "then `ds resume`. With no key: `ds resume --agent claude`, `codex` or `gemini`.\n"
    "Local: `ds resume --model ollama:NAME`, or `--model NAME --base-url URL`. To watch a real quest: `ds demo`."
)


def next_move(state: State, now: float) -> Move:
    if state.client and not state.halt:
        spent = budget.spent(state, now)
        return "close" if spent and spent.limit in ("time", "runs") and _is_at_work(state) else "rest"
    if state.halt or state.fault or not state.model:
        return "rest"
    move, spent = _wanted_move(state, now), budget.spent(state, now)
    # Waiting costs no tokens, so only time and runs can end a wait.
    if spent and (move == "think" or (move == "rest" and spent.limit in ("time", "runs") and _is_at_work(state))):
        return "rest" if confirming.is_awaited(state, now) else "close"
    return "rest" if is_deferred(state, now) else move


def _is_at_work(state: State) -> bool:
    return clock_runs(state) and bool(state.mode == "autonomous" or state.agents_work)


def is_deferred(state: State, now: float) -> bool:
    return state.talk.deferred is not None and now < state.talk.deferred.until


def _wanted_move(state: State, now: float) -> Move:
    talk = state.talk
    if talk.calls:
        return "act" if talk.parked is None or is_over(talk.parked, state, now) else "rest"
    if talk.owed or talk.prodded or has_mail(state) or talk.alerts or (talk.news and talk.reply_seq):
        return "think"
    return "think" if state.mode == "autonomous" and not (state.work and talk.reply_seq) else "rest"


def has_mail(state: State) -> bool:
    return any(not mail.sent for mail in state.unread.values())


def is_over(parked: Parked, state: State, now: float) -> bool:
    alarm = not parked.question and bool(state.talk.alerts or any(_went_wrong(state, id) for id in state.talk.news))
    return alarm or has_mail(state) or has_ended(parked, state, now)


def has_ended(parked: Parked, state: State, now: float) -> bool:
    if parked.question:
        return parked.question not in state.questions
    if parked.until is not None and now >= parked.until:
        return True
    # A sweep goes on as its winner.
    work = (winner.id if parked.until_all and (winner := state.winner_of(id)) else id for id in parked.work)
    ended = (id not in state.active_jobs and id not in state.active_trials for id in work)
    return all(ended) if parked.until_all else any(ended)


def _went_wrong(state: State, id: str) -> bool:
    if record := state.trials.get(id):
        # Code often breaks without one of its steps, and a trial that the budget ends needs no mending.
        return not record.measured and record.trial.kind != "ablation" and not record.keeps_runs
    ending = state.jobs[id].ended
    return ending is not None and ending.status in ("failed", "lost")


def needs_worker(state: State, now: float) -> bool:
    if state.replay:
        return False
    if next_move(state, now) != "rest" or any(_can_move(state, now, id) for id in state.active_trials):
        return True
    if confirming.to_cut(state, now):
        return True
    # Work past the time limit is held and then stopped, and let go if the limit is raised.
    if state.agents_work and (budget.is_out_of_time(state, now) or (state.budget.seconds and not state.halt)):
        return True
    if state.client and not state.halt:
        # To watch its jobs, and to take the choices that nobody answers.
        timed = state.mode == "autonomous" and any(question.decides_at for question in state.questions.values())
        return state.client.connected and bool(state.agents_work or timed)
    if state.halt or state.fault or not state.model:
        return False
    if is_deferred(state, now):
        return True
    if not state.talk.reply_seq:
        return False
    if parked := state.talk.parked:
        timed = state.mode == "autonomous" and any(question.decides_at for question in state.questions.values())
        return parked.question is None or timed
    return any(state.mode == "autonomous" or state.jobs[id].created.author == "agent" for id in state.active_jobs)


def _can_move(state: State, now: float, id: str) -> bool:
    """A trial that the budget holds up needs nobody until that is raised."""
    record = state.trials[id]
    return bool(state.active_jobs or record.cancelled or budget.may_start_run(state, now, record))


def status_of(state: State, now: float) -> tuple[Status, str]:
    if state.halt:
        return state.halt, state.halt_reason
    if state.fault:
        return "blocked", state.fault
    if next_move(state, now) != "rest":
        reason = state.talk.retrying or state.knowledge.reviewing
        return ("waiting", reason) if reason else ("running", "")
    if question := next((question for question in state.questions.values() if question.blocking), None):
        how = f"In a terminal, run `jupyter ds key {question.credential}`, then `ds answer once`."
        return "blocked", f"{question.text} {how if question.credential else 'Reply with `ds answer`.'}"
    if state.client:
        return _client_status(state, state.client, now)
    if state.talk.deferred and is_deferred(state, now):
        return "waiting", state.talk.deferred.reason
    if state.talk.parked:
        return "waiting", state.talk.parked.reason
    if state.work:
        return "waiting", _waiting_for(state.work)
    if not state.model and _wanted_move(state, now) != "rest":
        return "blocked", NO_MODEL
    return "idle", "" if state.model or state.scratch else NO_MODEL


def _waiting_for(work: list[str]) -> str:
    return f"Waiting for {', '.join(work[:4])}{' and more' if len(work) > 4 else ''}."


def _client_status(state: State, client: Client, now: float) -> tuple[Status, str]:
    """A server that was killed could not record its leaving, so nothing here holds for ever on its word."""
    waits = [call.parked for call in client.calls.values() if call.parked and not has_ended(call.parked, state, now)]
    if waits and len(waits) == len(client.calls):
        return "waiting", waits[-1].reason
    if client.active_at is not None and now - client.active_at < CLIENT_QUIET_SECONDS:
        return "running", ""
    if state.work:
        return "waiting", _waiting_for(state.work)
    if client.connected:
        return "idle", f"{client.name} drives this quest over MCP, and gets your messages with its next call."
    return "idle", f"{client.name} has disconnected. Messages wait for it, or for `ds resume --model NAME`."


def stuck(state: State) -> str | None:
    way_out = "Tell it what to do with `ds say`, or try another model with `ds resume --model NAME`."
    if state.talk.invalid >= MAX_INVALID_CALLS:
        return f"The model made {state.talk.invalid} invalid tool calls in a row. {way_out}"
    if len(flaws := state.talk.flaws) >= MAX_FLAWED_REPLIES:
        return f"{len(flaws)} replies in a row could not be used. {flaws[-1].reason} {way_out}"
    if stalls.level_of(state.stall) >= stalls.BLOCK:
        return (
            "The agent is stalled: it keeps acting without a result, a decision or a change of code, "
            f"even after a nudge and a fresh context. {way_out}"
        )
    return None


def expected_pause(state: State, now: float) -> float:
    """The longest that the quest has lately gone without a model call, or that one of its latest jobs took."""
    talk, jobs = state.talk, list(state.jobs.values())[-_JOBS_RECALLED:]
    lengths = [(job.ended.ended_at if job.ended else now) - job.at for job in jobs]
    is_unknown = bool(state.work) and not any(job.ended and job.created.trial for job in jobs)
    waited = now - talk.replied_at if talk.replied_at else 0
    return max(waited, *talk.pauses, *lengths, _ASSUMED_JOB_SECONDS if is_unknown else 0)


def asks_first(state: State) -> bool:
    """An MCP client has approvals of its own, so the user is asked a second time only if they have said so."""
    return (state.approve or ("ask" if state.mode == "copilot" and not state.client else "auto")) == "ask"
