"""Settling what the search left open: any pair of results, the headline, and which of its steps mattered."""

import shlex
from dataclasses import replace

from ds_jupyter.core.files import locked
from ds_jupyter.core.records import Author
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import changes, leader, names, planning, recommendation, trials
from ds_jupyter.experiments.events import TrialStarted
from ds_jupyter.experiments.records import Kind, Trial
from ds_jupyter.experiments.state import State, Store, TrialRecord, baseline_id
from ds_jupyter.experiments.trials import Code, Origin
from ds_jupyter.journal import index
from ds_jupyter.workspace import merge, workspaces
from ds_jupyter.workspace.snapshots import Snapshots


def compare(store: Store, one: str, other: str, asked_by: Origin) -> str:
    """Start whatever settles whether one result is better than another. Returns the trial that has the answer."""
    with locked(store.folder.lock("research")), store.edit() as state:
        first, second = (_original(state, name) for name in (one, other))
        if first.id == second.id:
            raise DsError(f"{one} and {other} are the same result.")
        if first.trial.contract != second.trial.contract or not first.trial.contract:
            raise DsError(f"{first.id} and {second.id} were measured under different contracts. Run one of them again.")
        comparisons = (r for r in state.trials.values() if r.trial.kind == "comparison" and r.trial.parent == first.id)
        pairs = (r for r in (first, *comparisons) if r.trial.against == second.id and (r.active or r.measured))
        for record in (r for r in pairs if r.trial.rule == "sequential"):
            if record.active or not (event := planning.continued(state, record)):
                return record.id
            # No budget holds a user's trial, so the agent gets one of its own.
            if asked_by.author == "user" or record.trial.author == "agent":
                store.append(event)
                return record.id
        trial = _again(store, first, "comparison", f"{first.id}-vs-{second.id}", second.trial, asked_by)
        store.append(TrialStarted(trial=trial))
    return trial.id


def _original(state: State, name: str) -> TrialRecord:
    record = state.trial(names.find(state, name))
    if not record.active and not record.measured:
        raise DsError(f"{record.id} has no sound result to compare.")
    return state.trials[record.trial.same_as or record.id]


def to_confirm(state: State) -> TrialRecord | None:
    """The recommended result, whose figures are the headline. If that is the baseline, the leader."""
    chosen = recommendation.chosen(state)
    return leader.leader(state) if chosen is state.baseline else chosen


def is_confirmation_due(state: State) -> bool:
    first = to_confirm(state)
    return bool(first and first.trial.against and not leader.confirmation_of(state, first))


def confirm(store: Store, asked_by: Origin) -> list[str]:
    """Measure the recommended result against the baseline on unused seeds, and then without each of its steps.

    Returns those trials, the confirmation first. They are started only once for each result.
    """
    with locked(store.folder.lock("research")):
        state = store.state
        first, baseline = to_confirm(state), state.baseline
        if not first or not baseline or first is baseline:
            raise DsError("No result is ahead of the baseline, so there is nothing to confirm.")
        if not (check := leader.confirmation_of(state, first)):
            started = [confirmation_for(store, first, asked_by)]
            started += filter(None, (_without(store, first, step, asked_by) for step in _open_steps(state, first)))
            store.append(*(TrialStarted(trial=trial) for trial in started))
            check = state.trials[started[0].id]
    return [check.id, *(record.id for record in ablations_of(state, first))]


def confirmation_for(store: Store, record: TrialRecord, asked_by: Origin | Trial) -> Trial:
    baseline = store.state.trials[baseline_id(record.trial.contract)].trial
    return _again(store, record, "confirmation", f"{record.id}-confirmed", baseline, asked_by)


def ablations_of(state: State, record: TrialRecord) -> list[TrialRecord]:
    return [r for r in state.trials.values() if r.trial.removes and r.trial.parent == record.id]


def _open_steps(state: State, record: TrialRecord) -> list[TrialRecord]:
    """The steps that are still in a result and are not known to matter, the least certain first."""
    path = leader.path_to(state, record)
    settled = {step.trial.removes for step in path}
    checks = (check for step in path for check in ablations_of(state, step) if check.judgement)
    settled |= {check.trial.removes for check in checks if check.judgement and check.judgement.verdict == "worse"}
    steps = [step for step in path if step.trial.kind == "experiment" and not step.trial.same_as]
    # Of a single step, the confirmation says all there is to say.
    left = [step for step in steps if step.id not in settled] if len(steps) > 1 else []
    return sorted(left, key=lambda step: bool(step.judgement and step.judgement.verdict == "better"))


def follow_up(store: Store) -> None:
    """Once a harmful step has been taken out, the result without it is confirmed in turn."""
    state = store.state
    is_busy = any(state.trials[id].trial.kind in ("ablation", "confirmation") for id in state.active_trials)
    first = None if is_busy else to_confirm(state)
    if first and first.trial.removes and not any(r.trial.parent == first.id for r in state.trials.values()):
        confirm(store, _origin(first.trial, first.trial))


def _origin(trial: Trial, asked_by: Origin | Trial) -> Origin:
    """The code runs as it did before, and in the sandbox if either its author's runs or the asker's do."""
    author: Author = "agent" if "agent" in (trial.author, asked_by.author) else "user"
    return Origin(author, trial.environment, trial.placement, trial.sandboxed or asked_by.sandboxed)


def _again(store: Store, record: TrialRecord, kind: Kind, name: str, against: Trial, asked_by: Origin | Trial) -> Trial:
    trial, state = record.trial, store.state
    return trials.prepare(
        store,
        _origin(trial, asked_by),
        state.contract_of(trial),
        id=index.unused(name.replace(".", "_")[:120], state.trials.__contains__),
        kind=kind,
        code=trials.code_of(store, trial),
        parent=trial,
        command=trial.command,
        against=against,
    ).model_copy(update={"smoke": None})


def _without(store: Store, record: TrialRecord, step: TrialRecord, asked_by: Origin) -> Trial | None:
    """The result less one of its steps, or None if later steps have rewritten that one."""
    state, snapshots, trial = store.state, Snapshots(store.folder), record.trial
    before = state.trials[step.trial.against or ""].trial
    version, start = changes.version_of(store, step), snapshots.load(before.snapshot, before.commit)
    start_files, own = changes.comparable(store, start, version.snapshot)
    paths = changes.paths_of(store, version, start_files, own)
    whole = workspaces.snapshot_of(store, trial)
    edits = merge.between(snapshots, own.files, start.files, paths, whole.files)
    command = _command_without(snapshots, trial.command, step.trial.command, before.command)
    if edits is None or command is None or step.trial.changed_variables or (not edits and command == trial.command):
        return None
    id = index.unused(f"{record.id}-without-{step.id}"[-120:].lstrip("-"), state.trials.__contains__)
    snapshots.name(workspaces.branch_of(id), taken := snapshots.edited(whole, edits, f"Without {step.id}"))
    code = replace(trials.code_of(store, trial), snapshot=taken)
    made = _ablation(store, id, code, trial, command, _origin(trial, asked_by))
    return made.model_copy(update={"removes": step.id})


def _ablation(store: Store, id: str, code: Code, parent: Trial, command: str, origin: Origin) -> Trial:
    contract = store.state.contract_of(parent)
    return trials.prepare(
        store, origin, contract, id=id, kind="ablation", code=code, parent=parent, command=command, against=parent
    )


def _command_without(snapshots: Snapshots, now: str, after: str, before: str) -> str | None:
    if after in (before, now):
        return now if after == before else before
    try:
        sides = [shlex.split(line, posix=False) for line in (now, after, before)]
    except ValueError:
        return None
    added = sides[1][len(sides[2]) :] if sides[1][: len(sides[2])] == sides[2] else []
    if added and f" {' '.join(added)} " in f"{now} ":
        return f"{now} ".replace(f" {' '.join(added)} ", " ", 1).strip()
    # One word a line, with a line between them so that git sees no two changes as neighbours.
    merged = snapshots.private.merge(*("\n\0\n".join(words).replace("\0", " ").encode() + b"\n" for words in sides))
    return " ".join(filter(str.strip, merged.decode().splitlines())) if merged is not None else None
