"""What each run and each evaluator finds at the project's path."""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ds_jupyter.core.text import decode_text
from ds_jupyter.experiments import reach
from ds_jupyter.experiments.records import Contract, Receipt, Run, Trial
from ds_jupyter.experiments.state import State, Store, TrialRecord, baseline_id
from ds_jupyter.jobs.folder import JobFolder
from ds_jupyter.workspace import hashing, kinds, merge, staging, workspaces
from ds_jupyter.workspace.isolation.names import is_external
from ds_jupyter.workspace.isolation.outputs import Outputs, distinct, is_within
from ds_jupyter.workspace.isolation.plan import Observed
from ds_jupyter.workspace.snapshots import Snapshot, Snapshots
from ds_jupyter.workspace.staging import Scene

# Smaller files are copied for an evaluator, so that one that rewrites them cannot alter the run's record.
_COPY_LIMIT = 1 << 24
_NOTE_LIMIT = 256
_TEST = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.\w+$|conftest\.py$)")


def lineage(state: State, trial: Trial) -> list[TrialRecord]:
    """The trial, those that it builds on or is compared with, the sweep that it won, and the baseline."""
    found: dict[str, TrialRecord] = {}
    pending = [baseline_id(trial.contract), trial.against, trial.parent, trial.id]
    pending += [search.id] if (search := state.sweep_of(trial.id)) else []
    while pending:
        if (id := pending.pop()) in state.trials and id not in found:
            found[id] = state.trials[id]
            pending.append(found[id].trial.parent)
    return list(found.values())


def caches(state: State) -> list[str]:
    """Outputs that runs only read while they are there, and that a probe showed them to make."""
    return [path for record in state.trials.values() for event in record.redone for path in event.output_paths]


def outputs_of(state: State, trial: Trial, owner: TrialRecord | None = None) -> Outputs:
    """What a trial's command is known to write. Another idea's writes say nothing about it."""
    records = lineage(state, trial)
    ids = {record.id for record in records}
    receipts = (r for record in filter(None, [*records, owner]) for r in record.all_receipts.values())
    written = [
        path
        for r in receipts
        if r.run.side in ids and r.run.phase not in ("probe", "check")
        for path in r.written_paths
    ]
    named = [path for record in records for path in record.trial.output_paths]
    inputs = [*state.contract_of(trial).protected, *trial.input_paths]
    for record in records:
        inputs += [*record.trial.input_paths, *(path for event in record.redone for path in event.input_paths)]
    return Outputs(distinct([*written, *named, *trial.output_paths, *caches(state)]), inputs)


def views_of(store: Store, receipt: Receipt) -> list[Observed]:
    """What the run and its evaluator did. A run that came in an export has no such record."""
    folders = dict.fromkeys(filter(None, [receipt.folder, receipt.scored_in]))
    return list(filter(None, (_observed(store.folder.root / folder, receipt.outputs) for folder in folders)))


@lru_cache(maxsize=512)
def _observed(folder: Path, outputs: str) -> Observed | None:
    return staging.observed(JobFolder(folder))


def of_run(store: Store, run: Run, also_without: Iterable[str] = ()) -> Scene:
    state = store.state
    trial = state.trials[run.side].trial
    outputs = outputs_of(state, trial, state.trials[run.trial])
    snapshot = workspaces.snapshot_of(store, trial)
    if run.phase == "check":
        # An idea passes the contract's tests, whatever it has done to its own copy of them.
        original = workspaces.snapshot_of(store, state.contract_of(trial)).files
        snapshot = replace(
            snapshot, files=snapshot.files | {p: blob for p, blob in original.items() if _TEST.search(p)}
        )
    scene = _scene(store, run, snapshot, outputs)
    emptied = [path for event in state.trials[run.trial].redone for path in event.emptied_paths]
    return replace(
        scene,
        project=workspaces.project_of(store, trial),
        outputs=[*outputs.written, *emptied, *also_without],
        give=lambda given: _hand_over_notes(store, run, given),
    )


def _hand_over_notes(store: Store, run: Run, given: Path) -> None:
    """A run that was cut off finds the notes that it left outside the project, as it would on a cluster's requeue.

    It gets nothing larger, since a checkpoint may be torn and would shorten its time.
    """
    receipts = store.state.trials[run.trial].all_receipts
    for attempt in range(1, run.attempt):
        earlier = receipts.get(run.model_copy(update={"attempt": attempt}).job)
        if earlier and earlier.interrupted:
            files = JobFolder(store.folder.root / earlier.folder).files
            outside = filter(is_external, files_in(files))
            hand_over(files, [path for path in outside if (files / path).stat().st_size <= _NOTE_LIMIT], given)


def _scene(store: Store, run: Run, snapshot: Snapshot, outputs: Outputs) -> Scene:
    """Both sides of a comparison share the same data, and pin the same part of it."""
    state = store.state
    owner = state.trials[run.trial].trial
    trials = [owner, *([state.trials[owner.against].trial] if owner.against else [])]
    sides = [snapshot, *(workspaces.snapshot_of(store, trial) for trial in trials)]
    data = {path for side in sides if side is snapshot or not side.is_code_only for path in side.layout.data}
    among_data = (path for side in sides for path in side.files if is_within(os.path.dirname(path), data))

    def fill(tree: Path, without: Collection[str]) -> None:
        Snapshots(store.folder).check_out(snapshot, tree, without=without)

    secret = sorted({path for side in sides for path in side.layout.credentials})
    tools = sorted({path for side in sides for path in side.layout.tools})
    return Scene(
        workspaces.project_of(store, state.contract_of(owner)),
        replace(snapshot.layout, data=sorted(data - snapshot.files.keys()), credentials=secret, tools=tools),
        fill,
        outputs=outputs.written,
        inputs=sorted(outputs.inputs),
        unpinned=sorted({*among_data, *outputs_of(state, owner).written}),
        # A project's tests may expect the very numbers that their seeds give.
        reseeds=state.contract_of(owner).reseed and run.phase != "check",
        variables={"DS_SEED": str(run.seed)} | ({"DS_SMOKE": "1"} if run.phase == "smoke" else {}),
    )


def of_evaluator(store: Store, run: Run, scored: JobFolder) -> Scene:
    """The contract's files, the idea's version of the candidate, and what the run wrote for it to score."""
    state = store.state
    trial = state.trials[run.side].trial
    contract = state.contract_of(trial)
    original, idea = workspaces.snapshot_of(store, contract), workspaces.snapshot_of(store, trial)
    taken, runs_candidate = candidate(store, contract, original, idea)
    files = {path: blob for path, blob in original.files.items() if path not in taken}
    files |= {path: idea.files[path] for path in taken if path in idea.files}
    # Of the agent's own large files it otherwise gets only the protected ones: another could be a module in disguise.
    own = idea.layout.own if runs_candidate else original.layout.own
    own = {path: name for path, name in own.items() if runs_candidate or is_within(path, set(contract.protected))}
    times = original.layout.times | {path: idea.layout.times[path] for path in taken if path in idea.layout.times}
    snapshot = replace(original, files=files, layout=replace(original.layout, own=own, times=times))

    baseline = state.trials.get(baseline_id(trial.contract))
    usual = outputs_of(state, baseline.trial if baseline else trial, state.trials[run.trial])
    usual = Outputs(usual.written, map(workspaces.project_of(store, contract).name_in_view, usual.inputs))
    just_written = Outputs((staging.observed(scored) or Observed()).wrote, usual.inputs)
    is_trusted = baseline is None or baseline.id == trial.id or not any(r.isolation for r in baseline.receipts.values())

    def is_result(path: str) -> bool:
        is_known = path in original.files or is_within(path, original.shared) or is_external(path)
        is_new = runs_candidate and not is_known
        return path in usual or (path in just_written and (is_new or (is_trusted and not kinds.is_source(path))))

    results = [path for path in files_in(scored.files) if is_result(path)]
    outputs = Outputs([*usual.written, *filter(is_result, just_written.written)], usual.inputs)
    scene = _scene(store, run, snapshot, outputs)
    return replace(
        scene, give=lambda given: hand_over(scored.files, results, given), opens_held_out=run.phase == "held_out"
    )


def candidate(store: Store, contract: Contract, original: Snapshot, idea: Snapshot) -> tuple[set[str], bool]:
    """Which of an idea's changed files the evaluator gets, and whether it runs any code of the idea's.

    The candidate is what the baseline's command and its evaluator both read. What only the evaluator read is its own.
    """
    changed = {path for path in merge.changed(original, idea) if not is_within(path, set(contract.protected))}
    if not changed:
        return set(), False
    by_run, by_evaluator = _baseline_reads(store, contract, original)
    programs = {path for path in by_evaluator if kinds.is_source(path) and path not in contract.protected}
    if not any(map(kinds.is_source, by_run)):
        # The command runs no program of the project, so the evaluator alone loads the candidate.
        return changed if programs else changed & by_evaluator, bool(programs)
    both = {path for path in by_run & by_evaluator if kinds.is_written_by_hand(path) or kinds.suffix(path) == ".json"}
    runs_candidate = not programs.isdisjoint(by_run)
    return (changed & both) | (changed - by_evaluator if runs_candidate else set()), runs_candidate


def _baseline_reads(store: Store, contract: Contract, original: Snapshot) -> tuple[set[str], set[str]]:
    baseline = store.state.trials.get(baseline_id(contract.version))
    for receipt in baseline.receipts.values() if baseline else ():
        reads = [view.read for view in views_of(store, receipt) if view.read is not None]
        if receipt.run.phase == "screen" and len(reads) == 2:
            return set(reads[0]), set(reads[1])
    # Where reads cannot be observed, the names in the code stand in for them.
    code = {path: blob for path, blob in original.files.items() if kinds.is_written_by_hand(path)}
    texts = {path: decode_text(each.data) for path, each in Snapshots(store.folder).contents(code).items()}
    by_run, by_evaluator = (reach.reached_among(texts, line or "", texts.__getitem__) for line in _commands(contract))
    return set(by_run), set(by_evaluator)


def _commands(contract: Contract) -> tuple[str | None, str | None]:
    return contract.command, contract.evaluator or contract.held_out


def files_in(folder: Path) -> list[str]:
    """Links are left out, since they could lead to the answers."""
    files = hashing.files_under(folder, follow_links=False)
    return [file.relative_to(folder).as_posix() for file in files if file.is_file()]


def hand_over(source: Path, names: Iterable[str], target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            if (source / name).stat().st_size >= _COPY_LIMIT:
                os.link(source / name, target / name)
                continue
        shutil.copy2(source / name, target / name)
