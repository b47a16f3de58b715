"""Confirming the recommended result of an Autonomous quest before it ends, and clearing the way for that."""

import logging

from ds_jupyter.agent import budget, reserve
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import settling
from ds_jupyter.experiments.rules import verdict
from ds_jupyter.experiments.running import scheduler
from ds_jupyter.experiments.running.cases import bare_case
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.experiments.trials import Origin

_log = logging.getLogger(__name__)
# A confirmation that failed or was stopped is started once more.
_MAX_ATTEMPTS = 2
BUDGET_SPENT = "the budget ran out"


def is_due(state: State, now: float) -> bool:
    """Whether the result has no confirmation yet, and the budget allows one pair of runs at least."""
    if not reserve.applies(state) or budget.all_runs(state, now) < 2 or not settling.is_confirmation_due(state):
        return False
    first = settling.to_confirm(state)
    attempts = [
        r for r in state.trials.values() if r.trial.kind == "confirmation" and first and r.trial.parent == first.id
    ]
    return len(attempts) < _MAX_ATTEMPTS


def start(store: Store) -> bool:
    """Start the confirmation if it is due, and say whether it was. The code runs with the rights that it had before."""
    state = store.state
    if not is_due(state, store.clock()):
        return False
    try:
        settling.confirm(store, Origin("agent", state.environment, state.placement))
    except DsError as error:
        _log.warning("The result cannot be confirmed: %s", error)
        return False
    return True


def is_awaited(state: State, now: float) -> bool:
    """Whether a quest whose budget is spent has trials to finish before it pauses."""
    if not reserve.applies(state) or state.client or budget.is_out_of_time(state, now):
        return False
    held = {record.id for record in budget.held_trials(state, now) if not _is_cut(state, record)}
    records = (state.trials[id] for id in state.agents_work if id in state.trials)
    return any(record.under_way or record.id not in held for record in records)


def to_cut(state: State, now: float) -> list[TrialRecord]:
    """The held trials that are judged on what they have. Runs under way end first, unless their time is needed."""
    if not reserve.applies(state) or budget.is_out_of_time(state, now):
        return []
    held = [record for record in budget.held_trials(state, now) if _is_cut(state, record)]
    if held and any(record.under_way for record in budget.held_trials(state, now)):
        return held if budget.shares_used(state, now).get("time") == 1 and is_due(state, now) else []
    return held


def _is_cut(state: State, record: TrialRecord) -> bool:
    """An idea that has no pair yet stays held while the quest pauses, so that a raised limit runs it."""
    if record.trial.kind in reserve.CONFIRMING or reserve.is_wrapping_up(state):
        return True
    return verdict.final(bare_case(state, record)) is not None


def keep_reserve(store: Store) -> None:
    """Cut short what the budget holds. An agent that is still writing gets its confirmation while there is time."""
    state, now = store.state, store.clock()
    for record in to_cut(state, now):
        scheduler.cancel(store, record.id, BUDGET_SPENT, keeps_runs=True)
    if (
        reserve.is_wrapping_up(state)
        and not state.halt
        and not state.active_trials
        and budget.search_runs(state, now) < 1
    ):
        start(store)
