"""Turning a run's finished jobs into its receipt."""

import hashlib
import json
import os
from collections.abc import Collection
from pathlib import Path

from ds_jupyter.core.text import shorten
from ds_jupyter.experiments import protection, reseeding
from ds_jupyter.experiments.measurements import reading
from ds_jupyter.experiments.records import (
    WALL_SECONDS,
    Contract,
    FailureMode,
    Machine,
    Metric,
    MetricSource,
    Reading,
    Receipt,
    Run,
    Trial,
)
from ds_jupyter.experiments.rules.case import NOT_NEEDED
from ds_jupyter.experiments.running import metrics, retries, scenes
from ds_jupyter.experiments.state import Store, baseline_id
from ds_jupyter.jobs.events import JobEnded
from ds_jupyter.jobs.folder import JobFolder, read_note, write_note
from ds_jupyter.jobs.lifecycle import folder_of
from ds_jupyter.jobs.logs.reader import Log
from ds_jupyter.jobs.progress.model import Progress
from ds_jupyter.jobs.status import describe, outcome
from ds_jupyter.jobs.supervisor import NOT_STARTED
from ds_jupyter.workspace import hashing, staging, workspaces
from ds_jupyter.workspace.isolation import closed_home
from ds_jupyter.workspace.isolation.outputs import Outputs, distinct, is_within
from ds_jupyter.workspace.isolation.plan import Observed

# How many paths of each kind a receipt lists.
MAX_PATHS = 200
_ENVIRONMENT_SIGNS = ("ModuleNotFoundError", "command not found", "out of memory", "MemoryError", "No space left")


def make_receipt(store: Store, run: Run, ending: JobEnded, scoring: JobEnded | None) -> Receipt:
    trial = store.state.trials[run.side].trial
    contract = store.state.contract_of(trial)
    folder = folder_of(store, run.job)
    scorer = folder_of(store, scoring.id) if scoring else None
    guarded = contract.protected | (contract.held_out_files if run.phase == "held_out" else {})
    views = list(filter(None, (staging.observed(job) for job in (folder, scorer) if job)))
    altered = _altered(store, contract, guarded, [path for view in views for path in view.altered])
    seconds = views[0].seconds if views else None
    if trial.question:
        reading.gather(folder)
    receipt = Receipt(
        run=run,
        folder=store.folder.relative(folder.root),
        command=store.state.jobs[run.job].created.command,
        commit=trial.commit,
        environment=_machine(folder),
        status=ending.status,
        exit_code=ending.exit_code,
        signal=ending.signal,
        seconds=round(seconds or max(ending.ended_at - (ending.started_at or ending.ended_at), 0), 4),
        outputs=_write_manifest(folder, scorer),
        scored_in=store.folder.relative(scorer.root) if scorer else None,
        reseeded=reseeding.calls_of(folder, scorer),
        earlier_models=_earlier_models(store, trial, views, reseeding.models_of(folder, scorer)),
        isolation=views[0].isolation if views else None,
        written_paths=sorted({path for view in views for path in view.wrote})[:MAX_PATHS],
        started_without=_few(views[0].without) if views else [],
        candidate_paths=_candidate_paths(store, trial, scorer)[:MAX_PATHS] if scorer else [],
        tampered=sorted({*altered, *protection.changed_data(store, contract, guarded)}),
    )
    was_moved = any(view.was_moved for view in views)
    if problem := next((view.problem for view in views if view.problem), None):
        changes: dict[str, object] = {"problem": problem.rstrip("."), "failure_mode": "environment"}
        return receipt.model_copy(update=changes | {"interrupted": was_moved})
    for job, who in ((ending, "it"), (scoring, "the evaluator")):
        if job and job.status != "completed":
            problem, mode = _problem(folder_of(store, job.id), job, who, describe(store, job.id)[0].progress)
            is_interrupted = retries.is_interrupted(job) or (was_moved and job.status == "failed")
            changes = {"problem": problem, "failure_mode": mode, "interrupted": is_interrupted}
            return receipt.model_copy(update=changes)
    if run.phase == "check":
        return receipt
    if leak := reseeding.leak(receipt):
        return receipt.model_copy(update={"problem": leak, "failure_mode": "evaluation"})
    if trial.question:
        return reading.complete(receipt, folder, trial.question)
    if contract.evaluator and not scorer:
        return receipt.model_copy(update={"problem": NOT_NEEDED})
    return with_scores(store, receipt, contract, _baseline_readings(store, trial, receipt))


def _altered(store: Store, contract: Contract, guarded: Collection[str], paths: list[str]) -> list[str]:
    if not guarded or not paths:
        return []
    project = workspaces.project_of(store, contract)
    return [name for name in guarded if protection.touched([project.name_in_view(name)], paths)]


def _earlier_models(store: Store, trial: Trial, views: list[Observed], loaded: list[str]) -> list[str]:
    """Less what the run made itself, in the project or in the quest's folder."""
    if not loaded:
        return []
    inputs = map(workspaces.project_of(store, trial).name_in_view, scenes.outputs_of(store.state, trial).inputs)
    made = Outputs((path for view in views for path in view.wrote), inputs)
    closed = {path for view in views for path in view.closed}
    return [path for path in loaded if path not in made and not is_within(path, closed)][: reseeding.MAX_CALLS]


def _few(paths: list[str]) -> list[str]:
    return paths if len(paths) <= MAX_PATHS else distinct(paths)[:MAX_PATHS]


def _candidate_paths(store: Store, trial: Trial, scorer: JobFolder) -> list[str]:
    contract, view = store.state.contract_of(trial), staging.observed(scorer)
    original, idea = workspaces.snapshot_of(store, contract), workspaces.snapshot_of(store, trial)
    return sorted(filter(view.may_have_read, scenes.candidate(store, contract, original, idea)[0])) if view else []


def _claim(folder: JobFolder, contract: Contract) -> float | None:
    try:
        return metrics.measure(folder, [contract.primary], ()).values[contract.primary.name]
    except metrics.Unreadable:
        return None


def scoring_folder(root: Path, receipt: Receipt) -> JobFolder:
    """The one job whose output counts."""
    return JobFolder(root / (receipt.scored_in or receipt.folder))


def _wanted(receipt: Receipt, contract: Contract) -> list[Metric]:
    """A held-out check is about the primary metric, and could not know others, such as the training time."""
    return [contract.primary] if receipt.run.phase == "held_out" else contract.metrics


def with_scores(store: Store, receipt: Receipt, contract: Contract, like: dict[str, Reading]) -> Receipt:
    """The receipt of a run that ended well, with its metrics or with why they cannot be read."""
    folder, primary = scoring_folder(store.folder.root, receipt), contract.primary.name
    trial, wanted = store.state.trials[receipt.run.side].trial, _wanted(receipt, contract)
    is_own = receipt.scored_in in (None, receipt.folder)
    claimed = None if is_own else _claim(JobFolder(store.folder.root / receipt.folder), contract)
    receipt = receipt.model_copy(update={"claimed": claimed})
    # An evaluator's folder has copies of the run's own files, and a test of a claim reports what it was asked to.
    search: tuple[MetricSource, ...] = (
        () if trial.kind == "test" else ("printed",) if receipt.scored_in else metrics.ANYWHERE
    )
    try:
        found = metrics.measure(folder, [metric for metric in wanted if metric.name != WALL_SECONDS], search, like)
        values = {metric.name: found.values.get(metric.name, receipt.seconds) for metric in wanted}
        scores = metrics.examples(folder, primary, values[primary]) if primary != WALL_SECONDS else None
    except metrics.Unreadable as error:
        where = "in the evaluator's output, which alone counts, " if receipt.scored_in else ""
        failure = {"problem": f"{where}{error}", "failure_mode": "evaluation", "is_unread": True}
        return receipt.model_copy(update=failure)
    if found.scalars:
        write_note(folder.scalars, scalars=found.scalars)
    source = "evaluator" if receipt.scored_in else next((each.source for each in found.readings.values()), "clock")
    return receipt.model_copy(
        update={"metrics": values, "source": source, "readings": found.readings, "per_example": scores is not None}
    )


def _baseline_readings(store: Store, trial: Trial, receipt: Receipt) -> dict[str, Reading]:
    """An idea's value must be the same quantity as the baseline's. Other programs may name it otherwise."""
    baseline = store.state.trials.get(baseline_id(trial.contract))
    if not baseline or trial.kind == "comparator" or receipt.run.phase in ("held_out", "smoke"):
        return {}
    first = next((r for r in baseline.receipts.values() if r.metrics and r.run.phase == "screen"), None)
    if first and first.readings is None:
        return {name: Reading(source="metric lines", label=name, where="", count=1) for name in first.metrics}
    return (first.readings or {}) if first else {}


def scores_again(root: Path, receipt: Receipt, contract: Contract) -> dict[str, float] | None:
    """Read a receipt's metrics in the way that they were read then. None if they cannot be."""
    folder, wanted = scoring_folder(root, receipt), _wanted(receipt, contract)
    reported = [metric for metric in wanted if metric.name != WALL_SECONDS]
    try:
        if (readings := receipt.readings) is None:
            found = metrics.measure_as_first_read(folder, reported) if reported else {}
        else:
            found = {m.name: metrics.read_again(folder, m, readings[m.name]) for m in reported if m.name in readings}
        if contract.primary.name in found:
            metrics.examples(folder, contract.primary.name, found[contract.primary.name])
    except metrics.Unreadable:
        return None
    return found | {metric.name: receipt.seconds for metric in wanted if metric.name == WALL_SECONDS}


def _problem(folder: JobFolder, ending: JobEnded, who: str, progress: Progress | None) -> tuple[str, FailureMode]:
    if ending.stop_reason == NOT_NEEDED:
        return NOT_NEEDED, "none"
    with Log(folder) as log:
        lines = [line.strip() for line in reversed(log.screen(length=4096))]
    # Through a pipe, a buffered metric line comes out after the traceback.
    last = next((line for line in lines if line and not line.startswith("__DS_")), "")
    if last.startswith(NOT_STARTED) and ending.exit_code == 127:
        return f"{who} could not start: {shorten(last.removeprefix(NOT_STARTED), 1000)}", "environment"
    if last.startswith(closed_home.NOTICE) and ending.status == "failed" and not ending.stop_reason:
        return f"{who} ended as {outcome(ending)}. {shorten(last, 1000).rstrip('.')}", "environment"
    cell = progress.desc if progress and progress.unit == "cells" else None
    where = f" in {cell}" if cell and cell not in last else ""
    problem = f"{who} ended as {outcome(ending)}{where}" + (
        f", and its last line was: {shorten(last.replace(f'{folder.root}/', ''), 200)}" if last else ""
    )
    if ending.status != "failed" or ending.stop_reason or ending.signal == "SIGKILL":
        return problem, "environment"
    if any(sign in last for sign in _ENVIRONMENT_SIGNS):
        return problem, "environment"
    return problem, "implementation" if who == "it" else "evaluation"


def _machine(folder: JobFolder) -> Machine | None:
    note = read_note(folder.machine)
    if not note:
        return None
    packages = hashlib.sha256(json.dumps(note["packages"]).encode()).hexdigest()
    return Machine(python=note["python"], platform=note["platform"], packages=packages)


def output_files(folder: JobFolder, scorer: JobFolder | None) -> dict[str, Path]:
    """What a receipt vouches for, by the names in its list."""
    own = [folder.log, *hashing.files_under(folder.output, follow_links=False)]
    files = {file.relative_to(folder.root).as_posix(): file for file in own}
    if scorer and scorer.root != folder.root:
        scores = (scorer.log, scorer.output / metrics.METRICS_FILE, scorer.output / metrics.EXAMPLES_FILE)
        files |= {f"evaluator/{file.name}": file for file in scores if file.exists()}
    return files


def listed_outputs(folder: JobFolder) -> dict[str, str] | None:
    files = (read_note(folder.manifest) or {}).get("files")
    return files if isinstance(files, dict) else None


def _write_manifest(folder: JobFolder, scorer: JobFolder | None) -> str:
    """The list stays in the job's folder: a run may write tens of thousands of files."""
    hashes = {name: hashing.of_file(file) for name, file in output_files(folder, scorer).items()}
    # An export withholds the salt with a redacted file's hash, which could otherwise be guessed from the list's.
    write_note(folder.manifest, files=hashes, salt=os.urandom(16).hex())
    return hashing.of_file(folder.manifest)
