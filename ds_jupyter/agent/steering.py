"""The user's controls of a running quest. Each appends to the journal, which the worker follows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from ds_jupyter.agent import budget as budgets
from ds_jupyter.agent import continuation, mailbox, models
from ds_jupyter.agent.state.events import Answered, Asked, CellChanged, CellUndone, Configured, Revoked
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.agent.state.records import Approve, Budget, Mode, ModelChoice, Permission
from ds_jupyter.core import keystore, secrets
from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.experiments.running import scheduler
from ds_jupyter.jobs import lifecycle
from ds_jupyter.journal.events import Halted, Resumed

# An Autonomous quest is never without limits unless the user lifts them.
AUTONOMOUS_BUDGET = Budget(seconds=12 * 3600, tokens=10_000_000, cost=25, runs=400)
# An outside agent reports only part of its tokens, so they could be no hard limit.
OUTSIDE_BUDGET = Budget(seconds=12 * 3600, cost=AUTONOMOUS_BUDGET.cost, runs=400, turns=500)
_APPROVALS: dict[str, Literal["once", "always", "refuse"]] = {
    **dict.fromkeys(("once", "yes", "y", "ok", "approve", "allow"), "once"),
    **dict.fromkeys(("refuse", "no", "n", "deny", "reject"), "refuse"),
    "always": "always",
}


def default_budget(mode: Mode, model: ModelChoice | None) -> Budget:
    return Budget() if mode == "copilot" else OUTSIDE_BUDGET if model and model.agent else AUTONOMOUS_BUDGET


def pause(store: Store, source: str) -> None:
    with store.edit() as state:
        if not state.halt:
            store.append(
                Halted(halt="paused", reason="Paused. Jobs go on; `ds resume` continues the agent.", source=source)
            )


def stop(store: Store, source: str, *, keep_jobs: bool = False) -> None:
    reason = (
        f"Stopped{', with its jobs left running' if keep_jobs else ''}. A new message or `ds resume` starts it again."
    )
    try:
        # Mail that was left in the file before the stop must not count as sent after it.
        mailbox.sync_if_stale(store)
        with store.edit() as state:
            if state.halt not in ("stopped", "completed"):
                store.append(Halted(halt="stopped", reason=reason, source=source))
    finally:
        # Also when the journal cannot be written: a full disk is a common reason to stop.
        work, trials = [] if keep_jobs else store.state.work, store.state.trials
        compared = [id for id in work if id in trials and trials[id].trial.kind == "experiment"]
        end_work(store, [id for id in work if id not in compared])
        end_work(store, compared, keeps_runs=True)


def end_work(
    store: Store, ids: Sequence[str], reason: str = "quest stopped", *, force: bool = False, keeps_runs: bool = False
) -> None:
    """Stop jobs and trials. With `keeps_runs`, a trial is judged on the runs that it has.

    Plain jobs go first, since stopping those writes nothing to the journal.
    """
    for id in sorted(ids, key=store.state.trials.__contains__):
        if id in store.state.trials:
            scheduler.cancel(store, id, reason, keeps_runs=keeps_runs)
        else:
            lifecycle.kill(store, id, reason=reason, force=force)


def model_now(
    store: Store, name: str | None = None, base_url: str | None = None, agent: str | None = None
) -> ModelChoice | None:
    """The quest's model, if the user or their settings now choose another."""
    if store.state.client and not (name or base_url or agent):
        return None
    current = store.state.model
    chosen = models.choose(name, base_url, current, agent)
    return None if chosen == current else chosen


def budget_with(state: State, model: ModelChoice) -> Budget | None:
    """The limit that tokens were meant to be must not vanish when an outside agent takes a quest over."""
    budget = state.budget
    if not model.agent or budget.turns or not (budget.tokens or budget.cost):
        return None
    return budget.model_copy(update={"turns": state.usage.turns + (OUTSIDE_BUDGET.turns or 0)})


def resume(store: Store, source: str, changes: Configured) -> None:
    with store.edit() as state:
        if changes.model:
            changes = changes.model_copy(update={"budget": budget_with(state, changes.model)})
        mended = [changes] if changes != Configured() else []
        # A quest that is already going needs no push.
        busy = continuation.status_of(state, store.clock())[0] in ("running", "waiting") and not state.talk.deferred
        if mended or not busy:
            store.append(*mended, *([] if busy else [Resumed(source=source)]))


def set_mode(store: Store, mode: Mode | None, approve: Approve | None, source: str) -> None:
    with store.edit() as state:
        budget = default_budget(mode, state.model) if mode == "autonomous" and state.budget == Budget() else None
        store.append(Configured(mode=mode, approve=approve, budget=budget))
        # Withdrawn, so that the call is judged again under the new policy.
        moot = [id for id, question in state.questions.items() if question.permission not in (None, "kernel")]
        if moot and not continuation.asks_first(state):
            store.append(*(Answered(id=id, choice=None, source=source) for id in moot))


def set_budget(store: Store, budget: Budget, source: str) -> None:
    with store.edit() as state:
        was_spent = state.halt == "paused" and state.halt_source == "budget"
        store.append(Configured(budget=budget))
        if was_spent and not budgets.spent(state, store.clock()):
            store.append(Resumed(source=source))


def set_model(store: Store, name: str | None, base_url: str | None, agent: str | None, source: str) -> None:
    """A quest that a fault has blocked tries again with the new model. One that is paused or stopped stays so."""
    if not (name or base_url or agent):
        raise DsError("Name a model or an outside agent.")
    with store.edit() as state:
        if model := model_now(store, name, base_url, agent):
            retry = [Resumed(source=source)] if state.fault and not state.halt else []
            store.append(Configured(model=model, budget=budget_with(state, model)), *retry)


def revoke(store: Store, permission: Permission) -> None:
    with store.edit() as state:
        if permission in state.allowed:
            store.append(Revoked(permission=permission))


def record_undo(store: Store, seq: int) -> None:
    """Record that the user has undone the change to a cell that event `seq` made."""
    with store.edit() as state:
        change = next(store.journal.entries(seq - 1)).event if 0 < seq <= state.seq else None
        if not isinstance(change, CellChanged):
            raise NotFound(f"Event {seq} is not a change to a cell.")
        if seq not in state.undone:
            store.append(CellUndone(change=seq, notebook=change.notebook, cell=change.cell))


def give_credential(store: Store, id: str, value: str, source: str) -> None:
    """The value goes to the keys file and nowhere else."""
    store.require_live()
    question = store.state.questions.get(id)
    if question is None or not question.credential:
        raise NotFound(f"{id} is not an open request for a credential.")
    keystore.store_key(question.credential, value)
    answer(store, "once", id, source)


def _grant(store: Store, name: str, text: str) -> str:
    """Nothing but yes or no is kept, since whatever else was typed may be the secret itself."""
    choice = _APPROVALS.get(text.split()[0].lower().rstrip(":,."))
    if choice == "refuse":
        return choice
    if choice is None or name not in secrets.available():
        raise DsError(f"Do not type the secret here. Run `jupyter ds key {name}`, then `ds answer once`; or `refuse`.")
    store.append(Configured(granted=sorted({*store.state.granted, name})))
    return "granted"


def answer(store: Store, text: str, id: str | None, source: str, note: str = "", *, verbatim: bool = False) -> Asked:
    """To an approval: once, always, or refuse with a reason. To a decision: an option's number, or free text.

    With `verbatim`, a number is the answer itself and picks no option.
    """
    mailbox.check_text(text, "answer")
    with store.edit() as state:
        waiting = sorted(state.questions.values(), key=lambda question: question.blocking)
        question = state.questions.get(id) if id else waiting[-1] if waiting else None
        if question is None:
            raise NotFound(f"{f'{id} is not' if id else 'No question is'} open. To send a message, use `ds say`.")
        choice = text.strip()
        if question.credential:
            choice, note = _grant(store, question.credential, choice), ""
        elif question.permission:
            word, *rest = choice.split(None, 1)
            if word.lower().rstrip(":,.") not in _APPROVALS:
                raise DsError("Answer an approval with `once`, `always`, or `refuse` and your reason.")
            choice, note = _APPROVALS[word.lower().rstrip(":,.")], "".join(rest) or note
        elif not verbatim and choice.isdecimal() and int(choice) > 0:
            with suppress(IndexError):
                choice = question.options[int(choice) - 1].label
        if not question.blocking:
            content = f"My answer to “{question.text}”: {choice}"
            mailbox.queue(
                store,
                mailbox.Incoming(
                    content=content, source=source, client_message_id=question.id, reply_to_interaction_id=question.id
                ),
            )
        store.append(Answered(id=question.id, choice=choice if question.blocking else None, note=note, source=source))
    return question
