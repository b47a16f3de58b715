"""Checking a quest's usage against its budget. Pure functions of the state and the time."""

import math
from dataclasses import dataclass
from typing import Literal

from ds_jupyter.agent import reserve
from ds_jupyter.agent.state import prices
from ds_jupyter.agent.state.quest import State
from ds_jupyter.agent.state.steering import clock_runs
from ds_jupyter.experiments import planning
from ds_jupyter.experiments.state import TrialRecord

# The closing summary is asked for in a small context of its own, for which this much is held back.
SUMMARY_TOKENS = 3000
# It gets more where the budget has it, since some models think even when told not to. A dear token costs this.
_MAX_SUMMARY_TOKENS, _DEAR_TOKEN = 8000, 1e-4
_RESERVE_SHARE = 0.1
# With this share of a limit used, the agent is told to wrap up while it still can.
_NEARLY_SPENT = 0.9


@dataclass(frozen=True)
class Spent:
    limit: Literal["time", "tokens", "cost", "runs", "turns"]
    used: str

    @property
    def reason(self) -> str:
        return f"The budget is spent: {self.used}. Raise it with `ds budget --max-{self.limit}` to go on."


def seconds_used(state: State, now: float) -> float:
    return state.usage.seconds + (max(now - state.at, 0) if clock_runs(state) else 0)


def cost_used(state: State) -> float:
    """With an estimate for the calls whose price is unknown."""
    return (state.usage.cost or 0) + state.usage.assumed_cost


def is_out_of_time(state: State, now: float) -> bool:
    return state.budget.seconds is not None and seconds_used(state, now) >= state.budget.seconds


def spent(state: State, now: float) -> Spent | None:
    """Tokens and money are spent when another call like the last would eat into the summary's reserve."""
    budget, usage = state.budget, state.usage
    if is_out_of_time(state, now):
        return Spent("time", f"{seconds_used(state, now) / 3600:.3g} hours of work")
    if not reserve.is_wrapping_up(state):
        kept, rest = reserve.reserve_of(state), ", with the rest kept for confirming a result"
        if budget.seconds and (used := seconds_used(state, now)) >= budget.seconds - kept.seconds:
            return Spent("time", f"{used / 3600:.3g} hours of work{rest}")
        if budget.runs and usage.runs >= budget.runs - kept.runs:
            return Spent("runs", f"{usage.runs} runs{rest if usage.runs < budget.runs else ''}")
    if budget.turns and usage.turns >= budget.turns:
        return Spent("turns", f"{usage.turns} turns")
    no_room = ", which leaves no room for another step"
    if (
        budget.tokens
        and usage.tokens + usage.last_tokens + min(SUMMARY_TOKENS, _RESERVE_SHARE * budget.tokens) > budget.tokens
    ):
        estimated = " (estimated, since the provider reports none)" if usage.estimated_tokens else ""
        return Spent("tokens", f"{usage.tokens:,} of {budget.tokens:,} tokens{estimated}{no_room}")
    if (
        budget.cost
        and cost_used(state) + usage.last_cost + min(usage.last_cost, _RESERVE_SHARE * budget.cost) > budget.cost
    ):
        estimated = " (estimated, since the model's price is unknown)" if usage.unpriced_tokens else ""
        return Spent("cost", f"${cost_used(state):.2f} of ${budget.cost:g}{estimated}{no_room}")
    return None


def _summary_cost(state: State) -> float:
    """Estimate the cost of the closing summary: no more than the last call's, nor than its tokens at their dearest."""
    is_flat = prices.is_own_server(state.model) and not state.usage.cost
    return min(state.usage.last_cost, SUMMARY_TOKENS * (prices.FLAT_PRICE if is_flat else _DEAR_TOKEN))


def affords_summary(state: State) -> bool:
    budget, usage = state.budget, state.usage
    has_tokens = not budget.tokens or usage.tokens + SUMMARY_TOKENS <= budget.tokens
    return has_tokens and (not budget.cost or cost_used(state) + _summary_cost(state) <= budget.cost)


def summary_tokens(state: State) -> int:
    """Return the tokens that the closing summary may take, with its prompt and its thinking."""
    budget, usage = state.budget, state.usage
    limits = [_MAX_SUMMARY_TOKENS]
    if budget.tokens:
        limits.append(budget.tokens - usage.tokens)
    if budget.cost:
        limits.append(SUMMARY_TOKENS + int((budget.cost - cost_used(state) - _summary_cost(state)) / _DEAR_TOKEN))
    return max(min(limits), SUMMARY_TOKENS)


def shares_used(state: State, now: float) -> dict[str, float]:
    """The used share of each limit that is set, less the reserve."""
    budget, usage, kept = state.budget, state.usage, reserve.reserve_of(state)
    amounts = {
        "time": (seconds_used(state, now), budget.seconds and budget.seconds - kept.seconds),
        "runs": (usage.runs, budget.runs and budget.runs - kept.runs),
        "tokens": (usage.tokens, budget.tokens),
        "cost": (cost_used(state), budget.cost),
        "turns": (usage.turns, budget.turns),
    }
    return {name: min(used / limit, 1) for name, (used, limit) in amounts.items() if limit}


def is_nearly_spent(state: State, now: float) -> bool:
    return max(shares_used(state, now).values(), default=0) >= _NEARLY_SPENT or search_runs(state, now) < 2


def may_start_run(state: State, now: float, record: TrialRecord) -> bool:
    return runs_left(state, now, record) >= 1


def runs_left(state: State, now: float, record: TrialRecord) -> float:
    """Budgets bind the agent. The user's own trials are counted, but never held."""
    if record.trial.author != "agent":
        return math.inf
    if record.held_out and record.judgement:
        # The held-out check only scores runs that have been made.
        return 0 if is_out_of_time(state, now) else math.inf
    return all_runs(state, now) if record.trial.kind in reserve.CONFIRMING else search_runs(state, now)


def all_runs(state: State, now: float) -> float:
    """How many more runs the limits on runs and time allow."""
    return _runs_beside(state, now, reserve.Reserve())


def search_runs(state: State, now: float) -> float:
    """How many of them are not in the reserve."""
    return _runs_beside(state, now, reserve.reserve_of(state))


def _runs_beside(state: State, now: float, kept: reserve.Reserve) -> float:
    budget, left = state.budget, math.inf
    if budget.seconds:
        if (time_left := budget.seconds - kept.seconds - seconds_used(state, now)) <= 0:
            return 0
        if state.baseline and (seconds := planning.seconds_of(state.baseline)):
            left = max(time_left / seconds, 1)
    under_way = sum(len(state.trials[id].under_way) for id in state.active_trials)
    return max(min(left, budget.runs - kept.runs - state.usage.runs - under_way), 0) if budget.runs else left


def held_trials(state: State, now: float) -> list[TrialRecord]:
    """The trials that the budget allows no further run."""
    active = (state.trials[id] for id in state.active_trials)
    return [record for record in active if not record.cancelled and not may_start_run(state, now, record)]
