"""Finding runs that did not see what they should have, so that they are made again or the trial is not compared.

A run should start without the outputs of earlier runs, and neither data nor packages should change between the runs
of a comparison.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ds_jupyter.core.text import listed
from ds_jupyter.errors import DsError
from ds_jupyter.experiments.events import RunsSetAside
from ds_jupyter.experiments.records import Receipt, Run
from ds_jupyter.experiments.rules import statistics, verdict
from ds_jupyter.experiments.rules.case import NOT_NEEDED, Case
from ds_jupyter.experiments.rules.sequential import checks_repeats
from ds_jupyter.experiments.running import packages, scenes
from ds_jupyter.experiments.state import Store, TrialRecord
from ds_jupyter.jobs.folder import JobFolder
from ds_jupyter.jobs.logs import excerpt
from ds_jupyter.workspace import kinds, merge, workspaces
from ds_jupyter.workspace.isolation.names import is_external
from ds_jupyter.workspace.isolation.outputs import Outputs, is_within
from ds_jupyter.workspace.isolation.plan import Observed

MAX_ATTEMPTS, MAX_PROBES = 5, 3
# A script may act on a file's mere presence, which cannot be observed. So a shorter run is made again in any case.
_CHEAP_SECONDS = 60
_NOT_COMPARED = ("smoke", "probe", "held_out")


@dataclass(frozen=True)
class _Seen:
    receipt: Receipt
    view: Observed
    is_evaluator: bool


def review(store: Store, record: TrialRecord, case: Case) -> RunsSetAside | None:
    if record.unfair or record.cancelled or (record.held_out and record.judgement) or case.tampered:
        return None
    if probe := next((receipt for receipt in record.receipts.values() if receipt.run.phase == "probe"), None):
        return _after_probe(store, record, case, probe)
    own = _seen(store, record.receipts.values())
    theirs = _seen(store, case.used_reference)
    return (
        _was_refused(record, own)
        or _saw_outputs(store, record, own)
        or _lacked_inputs(store, record, own)
        or _saw_caches(store, record, own, theirs)
        or _saw_other_data(store, record, case, own, theirs)
        or _had_other_packages(store, record, case)
    )


def _ran(receipts: Iterable[Receipt]) -> list[Receipt]:
    return [receipt for receipt in receipts if receipt.problem != NOT_NEEDED and receipt.run.phase != "check"]


def _seen(store: Store, receipts: Iterable[Receipt]) -> list[_Seen]:
    return [_Seen(r, view, at > 0) for r in _ran(receipts) for at, view in enumerate(scenes.views_of(store, r))]


def _redo(record: TrialRecord, stale: list[_Seen], reason: str, advice: str) -> RunsSetAside:
    return _set_aside(record, {each.receipt.run.job for each in stale}, reason, advice)


def _set_aside(record: TrialRecord, stale: set[str], reason: str, advice: str) -> RunsSetAside:
    jobs = sorted(stale & record.receipts.keys())
    if any(record.receipts[job].run.attempt >= MAX_ATTEMPTS for job in jobs):
        return RunsSetAside(trial=record.id, jobs=[], reason=f"{reason} {advice}", final=True)
    return RunsSetAside(trial=record.id, jobs=jobs, reason=reason, rejected=sorted(stale - record.receipts.keys()))


def _was_refused(record: TrialRecord, own: list[_Seen]) -> RunsSetAside | None:
    stale = [each for each in own if each.view.refused]
    paths = [each.view.refused for each in stale if each.view.refused]
    reason = f"A run could not write {listed(paths)}, and was made again with a private layer there."
    return _redo(record, stale, reason, "Name what it writes by --output.") if stale else None


def _saw_outputs(store: Store, record: TrialRecord, own: list[_Seen]) -> RunsSetAside | None:
    stale, paths = [], []
    for each in own:
        state, run = store.state, each.receipt.run
        outputs = scenes.outputs_of(state, state.trials[run.side].trial, record) if each.view.found else ()
        is_cheap = each.receipt.seconds < _CHEAP_SECONDS
        if found := [
            path for path in each.view.found if path in outputs and (is_cheap or each.view.may_have_read(path))
        ]:
            stale.append(each)
            paths += found
    reason = f"A run had found an earlier copy of {listed(paths)}, and was made again."
    return _redo(record, stale, reason, "Name what it should start with, by --input.") if stale else None


def _lacked_inputs(store: Store, record: TrialRecord, own: list[_Seen]) -> RunsSetAside | None:
    """A baseline that ran well with a file and fails without it needs it. For an idea, the user must say so."""
    restored = {path for event in record.redone for path in event.input_paths}
    if stale := [each for each in own if any(is_within(path, restored) for path in each.view.without)]:
        return _redo(record, stale, f"It started without {listed(restored)}.", "Name it by --input.")
    failed = next((each for each in own if each.receipt.problem and each.view.without), None)
    if not failed:
        return None
    log = excerpt.ending(JobFolder(store.folder.root / (failed.receipt.scored_in or failed.receipt.folder)))
    lacking = [path for path in failed.view.without if path not in record.trial.output_paths]
    named, jobs = [path for path in lacking if os.path.basename(path) in log], list(record.receipts)
    has_run_well = any(receipt.has_result for receipt in record.set_aside.values())
    if failed.view.emptied and (named or has_run_well) and not any(event.emptied_paths for event in record.redone):
        reason = f"It failed with {listed(failed.view.emptied)} left empty, so that was left out too."
        return RunsSetAside(trial=record.id, jobs=jobs, reason=reason, emptied_paths=failed.view.emptied)
    if record.trial.against or not has_run_well or not lacking:
        return None
    # If whole folders were left out too, an earlier failure knows better which file is missed.
    earlier = [path for receipt in record.set_aside.values() for path in receipt.started_without]
    paths = [path for path in earlier if os.path.basename(path) in log and path not in restored] or named or lacking
    paths = paths if len(paths) <= 20 else sorted({os.path.dirname(path) or path for path in paths})
    reason = f"It fails without {listed(paths)}, so that is kept as an input although runs write it."
    return RunsSetAside(trial=record.id, jobs=jobs, reason=reason, input_paths=paths)


def _saw_caches(store: Store, record: TrialRecord, own: list[_Seen], theirs: list[_Seen]) -> RunsSetAside | None:
    if not own:
        return None
    outputs = scenes.outputs_of(store.state, record.trial)
    caches = [path for path in (*scenes.caches(store.state), *record.trial.output_paths) if path in outputs]
    seen = [(each, [path for path in caches if each.view.may_have_read(path)]) for each in (*own, *theirs)]
    stale = [each for each, read in seen if any(path not in Outputs(each.view.outputs) for path in read)]
    reason = f"Runs had read an earlier copy of {listed(caches)}, and were made again."
    return _redo(record, stale, reason, "Delete it, and set a new baseline.") if stale else None


def _saw_other_data(
    store: Store, record: TrialRecord, case: Case, own: list[_Seen], theirs: list[_Seen]
) -> RunsSetAside | None:
    if not own:
        return None
    stale, names = [], []
    for each in (*own, *theirs):
        latest = max((o for o in own if o.is_evaluator == each.is_evaluator), key=lambda o: o.view.at, default=each)
        during = [each.view.pins[path][1] for path in each.view.changed if each.view.may_have_read(path)]
        if changed := during or _changed_between(store, each, latest):
            # The reference may have been measured again since this trial's own runs.
            stale.append(latest if each in theirs and each.view.at > latest.view.at else each)
            names += changed
    earlier = next((event for event in record.redone if event.data_changed), None)
    if (failure := case.failure) and earlier and failure.run.side != record.id:
        reason = f"{earlier.reason} {failure.run.side} does not run on the data as it is now. Set a new baseline."
        return RunsSetAside(trial=record.id, jobs=[], reason=reason, final=True)
    if not stale or case.failure:
        return None
    advice = "It kept changing. Let it settle, or leave it out by --output."
    event = _redo(record, stale, f"The data changed between runs, which were made again: {listed(names)}.", advice)
    return event.model_copy(update={"data_changed": True})


def _changed_between(store: Store, one: _Seen, other: _Seen) -> list[str]:
    """The newest file of each piece of data that two runs did not find the same."""
    names = []
    for path in one.view.pins.keys() | other.view.pins.keys():
        pinned = [each for each in (one, other) if path in each.view.pins]
        pins = [each.view.pins[path] for each in pinned]
        if not all(each.view.may_have_read(path) for each in pinned):
            continue
        if len(pins) == 2:
            # An idea's own version of a large file is part of its change.
            is_changed = pins[0][0] != pins[1][0] and pins[0][2] == pins[1][2]
        else:
            lacking = other if pinned[0] is one else one
            snapshot = workspaces.snapshot_of(store, store.state.trials[lacking.receipt.run.side].trial)
            is_left_out = path in Outputs([*lacking.view.outputs, *lacking.view.wrote, *lacking.view.closed])
            is_changed = not (pins[0][2] or is_left_out or path in snapshot.files or snapshot.is_code_only)
        names += [pins[-1][1]] if is_changed else []
    return names


def _compared(case: Case) -> list[Receipt]:
    return [r for r in (*case.receipts, *case.used_reference) if r.metrics and r.run.phase not in _NOT_COMPARED]


def _had_other_packages(store: Store, record: TrialRecord, case: Case) -> RunsSetAside | None:
    if not record.trial.against:
        return None
    if failure := case.failure:
        earlier = next((event for event in record.redone if event.packages_changed), None)
        if not earlier or failure.run.side == record.id or failure.interrupted:
            return None
        reason = f"{earlier.reason} {failure.run.side} does not run with them as they are now. Set a new baseline."
        return RunsSetAside(trial=record.id, jobs=[], reason=reason, final=True)
    compared = _compared(case)
    used = {receipt.run.job for receipt in compared}
    unused = [receipt for receipt in case.reference or () if receipt.run.job not in used]
    drifts = list(packages.drifts(store, record.id, compared, unused))
    if not any(each.receipt.run.job in used for each in drifts):
        return None
    if all(each.is_addition for each in drifts if each.receipt.run.job in used):
        # Sides that run in turn get an added package at the same time.
        if case.contract.timed or case.reference_repeats(case.seeds[0]) is False:
            return None
        if _can_recheck(case, [each for each in drifts if each.receipt.run.side != record.id]):
            return _recheck(record, drifts)
    names = listed(name for each in drifts for name in each.names)
    reason = f"The packages changed between runs, which were made again: {names}."
    event = _set_aside(record, {each.receipt.run.job for each in drifts}, reason, "They kept changing. Run it again.")
    return event.model_copy(update={"packages_changed": True})


def _can_recheck(case: Case, theirs: list[packages.Drift]) -> bool:
    """Whether the rule repeats a run of the reference that lacked the added packages, if any of its runs did."""
    first = case.receipt("screen", case.seeds[0], ours=False)
    return bool(case.design and checks_repeats(case) and (not theirs or any(each.receipt is first for each in theirs)))


def _recheck(record: TrialRecord, drifts: list[packages.Drift]) -> RunsSetAside | None:
    """An added package seldom matters to older code. If the repeat shows that it does, the sides are run in turn."""
    repeats = [each for each in drifts if each.receipt.run.phase == "repeat"]
    names = listed(name for each in repeats for name in each.names)
    reason = f"{record.trial.against} was run once more, since packages were added: {names}."
    event = _set_aside(record, {each.receipt.run.job for each in repeats}, reason, "")
    return event.model_copy(update={"is_recheck": True}) if repeats and not event.final else None


def suspects(store: Store, record: TrialRecord, case: Case) -> list[str]:
    """Files that could hold a stale result which hides the effect of a change, the likeliest first."""
    state, trial = store.state, record.trial
    first = _first_run(case)
    views = scenes.views_of(store, first) if first else []
    if not trial.against or not views:
        return []
    other = state.trials[trial.against].trial
    before, after = workspaces.snapshot_of(store, other), workspaces.snapshot_of(store, trial)
    changed = set(merge.changed(before, after))
    if not (changed or trial.changed_variables or other.command != trial.command):
        return []
    project, outputs = workspaces.project_of(store, trial), scenes.outputs_of(state, trial)
    root = project.root
    times = {path: after.layout.times.get(path, 0) for path in after.files}
    times |= {path: (root / path).stat().st_mtime_ns for path in views[0].pins if path and (root / path).exists()}
    times |= views[0].read_outside
    kept = {*map(project.name_in_view, outputs.inputs), *after.layout.credentials, *workspaces.held_out_names(state)}
    read = [
        path for path in times if views[0].may_have_read(path) and not is_within(path, kept) and path not in outputs
    ]
    # What is derived is newer than what it is derived from.
    newest = sorted((path for path in read if not kinds.is_written_by_hand(path)), key=lambda path: -times[path])
    folder = os.path.dirname(newest[0]) if newest and not is_external(newest[0]) else ""
    has_source = any(kinds.is_source(path) and is_within(path, {folder}) for path in after.files)
    return [*newest[:2], *([] if has_source or not folder or outputs.holds_input(folder) else [folder]), *newest[2:]]


def may_hide_a_cache(case: Case) -> bool:
    """A stale cache can hide all of a change's effect, or the harmful part of a change that then seems to win."""
    is_sound = case.trial.kind == "experiment" and not (case.cancelled or case.failure or case.trial.same_as)
    return verdict.has_no_effect(case) or (is_sound and verdict.judge(case).verdict == "better")


def untried_suspects(store: Store, record: TrialRecord, case: Case) -> list[str]:
    """Less those that this trial has probed, and those that any probe has shown to be no cache."""
    probes = [
        (other, r) for other in store.state.trials.values() for r in other.set_aside.values() if r.run.phase == "probe"
    ]
    remade = Outputs(
        path for other, probe in probes if other is not record and probe.metrics for path in probe.written_paths
    )
    tried = {path for _, probe in probes for view in scenes.views_of(store, probe)[:1] for path in view.outputs}
    own = {
        path
        for other, probe in probes
        if other is record
        for view in scenes.views_of(store, probe)[:1]
        for path in view.outputs
    }
    found = suspects(store, record, case)[:MAX_PROBES]
    return [path for path in found if path not in own and (path not in tried or path in remade)]


def probe_of(record: TrialRecord) -> Run:
    """The next run that tries the idea without one of the suspects."""
    made = sum(receipt.run.phase == "probe" for receipt in record.set_aside.values())
    seed = (record.design or record.trial).seeds[0]
    return Run(trial=record.id, side=record.id, phase="probe", seed=seed, attempt=made + 1)


def _first_run(case: Case) -> Receipt | None:
    return case.receipt("screen", case.seeds[0]) or case.receipt("paired", case.seeds[0])


def _after_probe(store: Store, record: TrialRecord, case: Case, probe: Receipt) -> RunsSetAside:
    usual, name = _first_run(case), case.contract.primary.name
    known = scenes.outputs_of(store.state, record.trial)
    made = [path for path in probe.written_paths if path not in known]
    # A download is made anew too. Where scores never repeat, only a change beyond their noise tells the two apart.
    slack = (case.design.noise or 0) if case.design and case.reference_repeats(probe.run.seed) is False else 0
    scores = (probe.metrics[name], usual.metrics[name]) if usual and probe.metrics and made else (0, 0)
    if statistics.same(*scores) or abs(scores[0] - scores[1]) < slack:
        return RunsSetAside(trial=record.id, jobs=[probe.run.job], reason="")
    reason = f"{listed(made)} is a cache: without it the command makes it anew, and scores otherwise."
    return RunsSetAside(trial=record.id, jobs=[probe.run.job], reason=reason, output_paths=made)


def explanation(store: Store, record: TrialRecord, case: Case) -> str:
    """What the runs' views and packages add to a verdict's reason."""
    compared = _compared(case)
    own = [receipt for receipt in compared if receipt.run.side == record.id]
    theirs = [receipt for receipt in compared if receipt.run.side != record.id]
    with suppress(DsError):
        if differing := packages.of_one_side(store, own, theirs):
            return f" Packages are part of the change: {listed(differing)}.{_hint(store, record, case)}"
    return _hint(store, record, case)


def _hint(store: Store, record: TrialRecord, case: Case) -> str:
    if (failure := case.failure) and failure.started_without and not (case.tampered or failure.interrupted):
        return (
            f" It started without {listed(failure.started_without)}, which runs of this command write. "
            "If it needs that as an input, say so with --input."
        )
    if not verdict.has_no_effect(case) or case.data_changed:
        return ""
    if found := suspects(store, record, case):
        return (
            f" If it should have, the likely cache is {found[0]}, which the runs read and did not write. "
            "--output starts runs without it."
        )
    return " If it should have, check that the command runs the changed code, and keeps no cache outside the project."
