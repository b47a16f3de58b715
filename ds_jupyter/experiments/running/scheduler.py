"""Moving trials along: start the runs that are due, record those that have ended, and judge.

Each step is derived from the journal and the job folders, so it can be cut off anywhere and simply done again.
Only the quest's worker calls `advance`.
"""

import logging
from collections.abc import Callable
from contextlib import suppress

from ds_jupyter.errors import DsError
from ds_jupyter.experiments import planning, settling
from ds_jupyter.experiments.events import HeldOutOpened, Judged, RunRecorded, TrialCancelled
from ds_jupyter.experiments.records import Run
from ds_jupyter.experiments.rules import verdict
from ds_jupyter.experiments.rules.case import NOT_NEEDED, Case
from ds_jupyter.experiments.running import fairness, receipts, retries, runs
from ds_jupyter.experiments.running.cases import bare_case, case_of
from ds_jupyter.experiments.state import Store, TrialRecord
from ds_jupyter.experiments.summary import objection, plain_summary
from ds_jupyter.experiments.sweeps import running as sweeps
from ds_jupyter.jobs import lifecycle
from ds_jupyter.jobs.folder import JobFolder, read_note
from ds_jupyter.workspace import staging

_log = logging.getLogger(__name__)
# With no smoke command, the other seeds start once the first has lasted this long.
FIRST_RUN_SECONDS = 15
# How many more runs the budget allows a trial.
RunsLeft = Callable[[TrialRecord], float]


def advance(store: Store, runs_left: RunsLeft) -> None:
    lifecycle.settle(store)
    for id in list(store.state.active_trials):
        try:
            _advance(store, store.state.trials[id], runs_left)
        except DsError as error:
            _log.warning("%s cannot go on: %s", id, error)
            cancel(store, id, str(error))


def cancel(store: Store, id: str, reason: str, *, keeps_runs: bool = False) -> None:
    """With `keeps_runs`, the trial is judged on the pairs that it has."""
    with store.edit() as state:
        # A sweep goes on as its winner.
        record = state.winner_of(id) or state.trial(id)
        id = record.id
        if record.active and not record.cancelled:
            store.append(TrialCancelled(trial=id, reason=reason, keeps_runs=keeps_runs))
    for job in list(store.state.active_jobs):
        if store.state.jobs[job].created.trial == id:
            lifecycle.kill(store, job, reason=NOT_NEEDED)


def _advance(store: Store, record: TrialRecord, runs_left: RunsLeft) -> None:
    if record.trial.kind == "sweep":
        bare = bare_case(store.state, record)
        sweeps.advance(store, record, lambda: runs_left(record), lambda run, on: _follow(store, bare, run, needed=on))
        return
    if not record.cancelled and not _is_ready(store, record, runs_left):
        return
    case = _case(store, record)
    if event := retries.retry(record) or fairness.review(store, record, case):
        _log.info("%s: %s", record.id, event.reason or "A probe found no cache.")
        store.append(event)
        return
    needed = verdict.needed_runs(case, first_run_survived=_first_run_survived(store, record))
    needed = [run for run in needed if run.job not in record.receipts]
    # A job that was started in format 2 does not say which run it is.
    under_way = list((record.under_way | {run.job: run for run in needed if run.job in store.state.jobs}).values())
    if not needed and not record.judgement and not case.data_changed and fairness.may_hide_a_cache(case):
        probe, suspects = fairness.probe_of(record), fairness.untried_suspects(store, record, case)
        if probe not in under_way and suspects and probe.attempt <= fairness.MAX_PROBES and runs_left(record) >= 1:
            runs.start_run(store, probe, suspects[:1])
            return
        needed = [probe] if probe in under_way else []
    for run in under_way:
        _follow(store, case, run, needed=run in needed)
    for run in needed:
        is_open = run not in under_way and not store.state.trials[record.id].cancelled
        if is_open and not _is_made_elsewhere(store, run) and runs_left(record) >= 1:
            _start(store, case, run)
    if not needed and not under_way:
        _judge(store, record, case)


def _is_ready(store: Store, record: TrialRecord, runs_left: RunsLeft) -> bool:
    """A trial waits for its reference's verdict, and an ablation for the confirmation, which has the first claim."""
    state, trial = store.state, record.trial
    reference = planning.reference_of(state, trial)
    if reference and not reference.judgement:
        return False
    if trial.kind == "ablation" and not record.design:
        earlier = state.active_trials[: state.active_trials.index(record.id)]
        if any(state.trials[id].trial.kind in ("confirmation", "ablation") for id in earlier):
            return False
    if reference and trial.rule == "sequential" and not record.design and not trial.same_as:
        # A design made with no budget would stay small after the limit is raised.
        if (left := runs_left(record)) < 1 and not trial.tampered:
            return False
        store.append(event := planning.plan(state, trial, left))
        _log.info("%s: up to %d seeds against %s", record.id, len(event.design.seeds), event.against)
    return True


def _case(store: Store, record: TrialRecord) -> Case:
    """A cancelled trial must come to an end even when what it needs can no longer be read."""
    if not record.cancelled or record.held_out:
        return case_of(store, record)
    with suppress(DsError):
        return case_of(store, record)
    return bare_case(store.state, record)


def _first_run_survived(store: Store, record: TrialRecord) -> bool:
    started = (read_note(lifecycle.folder_of(store, job).started) for job in record.under_way)
    return any(note and store.clock() - note["at"] > FIRST_RUN_SECONDS for note in started)


def _is_made_elsewhere(store: Store, run: Run) -> bool:
    """Whether another trial is making this run of a reference, which it will then share."""
    state, key = store.state, (run.side, run.phase, run.seed)
    others = (other for id in state.active_trials if id != run.trial for other in state.trials[id].under_way.values())
    return run.phase in ("screen", "repeat") and any((each.side, each.phase, each.seed) == key for each in others)


def _judge(store: Store, record: TrialRecord, case: Case) -> None:
    state, trial = store.state, record.trial
    judgement = verdict.judge(case)
    judgement = judgement.model_copy(update={"reason": judgement.reason + fairness.explanation(store, record, case)})
    # An author's wording outlives a later check only if that changes nothing it speaks of.
    before, kept = record.judgement, record.summary
    is_same = before and (before.verdict, before.on_this_split) == (judgement.verdict, judgement.on_this_split)
    if not (is_same and kept and not objection(state, trial, judgement, kept)):
        kept = plain_summary(state, trial, judgement)
    is_due = record.then_held_out and not record.held_out and judgement.comparison
    opened = [HeldOutOpened(trial=trial.id, sealed=False)] if is_due else []
    store.append(Judged(trial=trial.id, judgement=judgement, summary=kept, borrowed=case.borrowed), *opened)
    _log.info("%s: %s. %s", trial.id, judgement.verdict or "measured", judgement.reason)
    staging.sweep(store)
    if trial.kind == "ablation":
        settling.follow_up(store)


def _start(store: Store, case: Case, run: Run) -> None:
    if run.phase != "held_out":
        runs.start_run(store, run)
        return
    final = verdict.final(case)
    scored = case.receipt(final.phase, run.seed, ours=run.side == run.trial) if final else None
    assert scored is not None
    runs.start_scorer(store, run, JobFolder(store.folder.root / scored.folder))


def _follow(store: Store, case: Case, run: Run, *, needed: bool) -> None:
    state = store.state
    scorer = runs.scorer_id(run)
    ending = state.jobs[run.job].ended
    current = scorer if scorer in state.jobs else run.job
    if not ending or not state.jobs[current].ended:
        if not needed and not lifecycle.folder_of(store, current).stop.exists():
            _log.info("The scheduler stops %s, which no verdict needs now.", current)
            lifecycle.kill(store, current, reason=NOT_NEEDED)
        return
    is_scored = case.contract.evaluator and run.phase != "check"
    if needed and is_scored and ending.status == "completed" and scorer not in state.jobs:
        runs.start_scorer(store, run, lifecycle.folder_of(store, run.job))
        return
    scoring = state.jobs[scorer].ended if scorer in state.jobs else None
    store.append(RunRecorded(receipt=receipts.make_receipt(store, run, ending, scoring)))
