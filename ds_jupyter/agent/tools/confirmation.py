"""Waiting, inside a tool, for the result's confirmation and held-out check, which come before a review and the end."""

from ds_jupyter.agent import budget, confirming, continuation, reserve
from ds_jupyter.agent.context import news
from ds_jupyter.agent.state.events import Decided, ToolReturned
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.experiments import held_out, leader, results

_CONFIRMING = "Confirming the best idea on unused seeds."
_HELD_OUT = "Checking the best idea on the held-out data."


def searching(store: Store) -> list[str]:
    """The running trials, less those that an Autonomous quest ends by itself: confirming, or held by the budget."""
    state = store.state
    if not reserve.applies(state):
        return list(state.active_trials)
    ending = {*reserve.confirming_trials(state), *(record.id for record in budget.held_trials(state, store.clock()))}
    return [id for id in state.active_trials if id not in ending and not state.trials[id].cancelled]


def wait_for(context: Context) -> None:
    """Park until the recommended result is confirmed, unless something else has woken the agent."""
    store, state = context.store, context.store.state
    if context.woken and not continuation.has_ended(context.woken, state, store.clock()):
        return
    if not state.active_trials:
        confirming.start(store)
    if ids := list(store.state.active_trials):
        if not reserve.is_wrapping_up(store.state):
            store.append(Decided(stage="finalize", reason="The agent means to end the quest.", by="runtime"))
        raise context.park(_CONFIRMING, ids, until_all=True)


def before_writing(context: Context) -> None:
    if context.has_waited or (reserve.applies(context.store.state) and not searching(context.store)):
        wait_for(context)


def wait_for_held_out(context: Context) -> None:
    """A result of several steps is scored on the runs of its confirmation, so it needs one or the budget for one."""
    store, state = context.store, context.store.state
    if not (first := results.best(state)) or not held_out.is_due(state):
        return
    has_runs = first.against_kind == "baseline" or leader.confirmation_of(state, first)
    if has_runs or budget.all_runs(state, store.clock()) >= 2:
        raise context.park(_HELD_OUT, [held_out.open_held_out(store, None)])


def before_review(context: Context) -> ToolReturned | None:
    """The held-out check would otherwise change the report after its review."""
    state = context.store.state
    if reserve.applies(state) and not (context.direct or context.has_waited or state.active_trials):
        wait_for_held_out(context)
    return held_out_outcome(context, "Call assess_report again, with a draft")


def held_out_outcome(context: Context, again: str) -> ToolReturned | None:
    if not context.woken or context.woken.reason != _HELD_OUT:
        return None
    (id,) = context.woken.work
    text = f"{news.report(context.store, id)}\n{again} that allows for the held-out check."
    return ToolReturned(text=text, news=[id])


def outcome(context: Context, advice: str) -> ToolReturned:
    store, state = context.store, context.store.state
    if state.active_trials:
        return ToolReturned(text=f"Not over yet: {', '.join(state.active_trials)} still running. Call `wait`.")
    ids = [id for id in state.talk.news if id in state.trials]
    return ToolReturned(text="\n\n".join([*(news.report(store, id) for id in ids), advice]), news=ids)
