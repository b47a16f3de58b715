"""The buttons with which results are used. `finishing.py` carries them out."""

from ds_jupyter.agent.state.quest import State
from ds_jupyter.experiments import leader, names, results, settling
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.views.wire import Action, Actions, Block

# How a verdict's reason ends when more seeds could settle it.
SEEDS_ADVICE = "`ds compare` adds seeds."


def for_result(state: State, record: TrialRecord) -> list[Block]:
    actions = _applying(state, record, "Apply…")
    if state.applied and state.applied[-1].source == record.id:
        actions.append(undo(state))
    if record.judgement and SEEDS_ADVICE in record.judgement.reason and record.trial.against:
        own = record.trial.parent if record.trial.kind == "comparison" else record.id
        actions.append(Action(label="Add seeds", verb="compare", value=f"{own} {record.trial.against}"))
    if record.receipts or record.trial.same_as:
        actions.append(Action(label="Files", verb="files", target=record.id))
    return [Actions(actions=actions)] if actions and not record.active else []


def for_results(state: State) -> list[Block]:
    best = results.best(state)
    actions = _applying(state, best, f"Apply {names.shown(state, best.id)}…") if best else []
    actions += [undo(state)] if state.applied else []
    if settling.is_confirmation_due(state):
        what = "leader" if settling.to_confirm(state) is leader.leader(state) else "recommendation"
        actions.append(Action(label=f"Confirm the {what}", verb="confirm"))
    actions += [Action(label="Open the report", verb="report"), Action(label="Export…", verb="offer_export")]
    return [Actions(actions=actions)]


def undo(state: State) -> Action:
    source = state.applied[-1].source
    return Action(label=f"Undo applying {names.shown(state, source)}", verb="undo", target=source)


def _applying(state: State, record: TrialRecord, label: str) -> list[Action]:
    if not record.measured or record.trial.kind not in leader.CLIMBING:
        return []
    return [
        Action(label=label, verb="offer_apply", target=record.id),
        Action(label="Commit to a branch…", verb="offer_branch", target=record.id),
    ]
