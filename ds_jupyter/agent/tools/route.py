"""Tools for choosing the route and ending the quest."""

from typing import Annotated, Literal

from ds_jupyter.agent import budget, climb, continuation, reserve
from ds_jupyter.agent.state.events import Alerted, Decided, ToolReturned
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.tools import confirmation, drafting
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import about, tool
from ds_jupyter.agent.workflows import route
from ds_jupyter.agent.workflows.registry import workflow_of
from ds_jupyter.claims import descriptions
from ds_jupyter.claims.records import Stage
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import leader, results, settling
from ds_jupyter.jobs import lifecycle
from ds_jupyter.journal.events import Conclusion, Halted
from ds_jupyter.reports import ledger, report

Grounds = Literal["target_met", "answered", "plateau", "nothing_left", "budget", "user_asked"]
_EARLY_ENDING = "early-ending"


@tool()
def decide(
    context: Context,
    stage: Stage,
    reason: Annotated[str, about("", min_length=1, max_length=1000)],
    plan: Annotated[str | None, about("Replaces your plan", max_length=2000)] = None,
    lesson: Annotated[str | None, about("What the stage that ends taught, for a memory card", max_length=2000)] = None,
) -> str | ToolReturned:
    """Get a stage's guide and tools, or record a change of plan."""
    store = context.store
    if not context.has_waited:
        route.decide(store, Decided(stage=stage, reason=reason, plan=plan), lesson)
    if stage == "write":
        confirmation.before_writing(context)
    if context.has_waited:
        return confirmation.outcome(context, "Recorded. The report goes by this confirmation.")
    return "Recorded."


@tool(repeatable=True)
def complete_quest(
    context: Context,
    summary: Annotated[str, about("What was found, what failed and what is open", min_length=1)],
    outcome: Conclusion | None = None,
    because: Grounds | None = None,
) -> str | ToolReturned:
    """End the quest. The runtime adds the measured figures."""
    store = context.store
    lifecycle.settle(store)
    state = store.state
    if checked := confirmation.held_out_outcome(context, "Call complete_quest again, with a summary"):
        return checked
    if mine := [*confirmation.searching(store), *(id for id in state.agents_work if id not in state.trials)]:
        raise DsError(f"Not yet: {', '.join(mine)} still running. Wait for that, or kill it.")
    if reserve.applies(state):
        _question_early_ending(context, because)
        confirmation.wait_for(context)
        if context.has_waited and not _has_held(context):
            return confirmation.outcome(context, "Call complete_quest again, with a summary that allows for this.")
    confirmation.wait_for_held_out(context)
    workflow = workflow_of(state)
    if outcome not in ("unresolved", "infeasible") and (missing := workflow.unfinished(store, by_user=context.direct)):
        listed = "; ".join(each.rstrip(".") for each in missing)
        raise DsError(f"Not yet: {listed}. Only the outcomes unresolved and infeasible are open before that.")
    if workflow.ends_with_report(state) or drafting.has_draft(store):
        report.write(store)
    with store.edit() as state:
        if continuation.has_mail(state):
            raise DsError("Not yet: the user has just written. Read that first.")
        if state.halt != "completed":
            route.leave_card(store, None)
            reason = _closing(store, summary, outcome, because)
            store.append(Halted(halt="completed", reason=reason, source="agent", outcome=outcome))
    return ToolReturned(text="The quest is complete.", news=context.woken.work if context.woken else [])


def _question_early_ending(context: Context, because: Grounds | None) -> None:
    """Refuse once in a quest, if budget is left and the agent gives no grounds that hold."""
    store, state = context.store, context.store.state
    first = leader.leader(state)
    if not first or context.direct or context.has_waited or _EARLY_ENDING in state.alerted:
        return
    tries = climb.tries_since(state, first)
    is_plateau = because == "plateau" and tries >= climb.PLATEAU_TRIES
    if (
        is_plateau
        or because in ("target_met", "answered", "user_asked")
        or budget.is_nearly_spent(state, store.clock())
    ):
        return
    ways = f"Most tries fail, so go on. You could {'; '.join(climb.ways_on(state, first))}."
    store.append(Alerted(key=_EARLY_ENDING, text=ways, trouble=False))
    raise DsError(
        f"Not yet: budget is left, and {tries} idea(s) were tried since {first.id} took the lead, where "
        f"{climb.PLATEAU_TRIES} make a plateau. If the user's target is met or nothing is left that is worth a run, "
        "call complete_quest again, with `because`, and say so in the summary."
    )


def _has_held(context: Context) -> bool:
    """Whether the wait has left standing what the agent knew: the same result, and its verdict or a win."""
    state = context.store.state
    first = settling.to_confirm(state)
    check = leader.confirmation_of(state, first) if first else None
    if state.active_trials or not first or first.trial.removes:
        return False
    return first is state.baseline or bool(check and results.label(check) in ("better", results.label(first)))


def _closing(store: Store, text: str, outcome: Conclusion | None, because: Grounds | None) -> str:
    state = store.state
    ending = f"The quest ends as {outcome}. " if outcome in ("unresolved", "infeasible") else ""
    facts = f"From the receipts: {results.statement(state)}"
    if because == "plateau" and (first := leader.leader(state)):
        facts += f" The agent stopped on a plateau, after {climb.tries_since(state, first)} tries with no new leader."
    if tally := descriptions.tally(state):
        facts += f" Claims: {tally}."
    words = f"{ending}{ledger.with_caution(store, text.strip())}"
    return f"{words}\n\n{facts}" if state.trials or tally else words
