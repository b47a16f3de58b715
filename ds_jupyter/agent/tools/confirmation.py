"""Waiting, inside a tool, for the result's confirmation, which comes before a write-up and before the end."""

from ds_jupyter.agent import budget, confirming, continuation, reserve
from ds_jupyter.agent.context import news
from ds_jupyter.agent.state.events import Decided, ToolReturned
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.tools.context import Context

_CONFIRMING = "Confirming the best idea on unused seeds."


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


def outcome(context: Context, advice: str) -> ToolReturned:
    store, state = context.store, context.store.state
    if state.active_trials:
        return ToolReturned(text=f"Not over yet: {', '.join(state.active_trials)} still running. Call `wait`.")
    ids = [id for id in state.talk.news if id in state.trials]
    return ToolReturned(text="\n\n".join([*(news.report(store, id) for id in ids), advice]), news=ids)
