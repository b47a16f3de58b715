"""Starting the jobs of a run: the command in a view of its own, then the evaluator on what it wrote."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ds_jupyter.experiments.records import Run
from ds_jupyter.experiments.running import scenes
from ds_jupyter.experiments.running.metrics import EXAMPLES_FILE, METRICS_FILE
from ds_jupyter.experiments.state import Store
from ds_jupyter.experiments.sweeps import space
from ds_jupyter.jobs import interpreter, layer
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.events import JobCreated
from ds_jupyter.jobs.folder import JobFolder, write_note
from ds_jupyter.jobs.lifecycle import folder_of
from ds_jupyter.workspace import staging
from ds_jupyter.workspace.isolation.plan import names_in


def scorer_id(run: Run) -> str:
    """A held-out run is nothing but its scoring."""
    return run.job if run.phase == "held_out" else f"{run.job}.eval"


def start_run(store: Store, run: Run, also_without: Iterable[str] = ()) -> None:
    state = store.state
    owner, trial = state.trials[run.trial].trial, state.trials[run.side].trial
    environment = _environment(store, trial.environment, owner.environment)
    contract = state.contract_of(trial)
    by_agent = trial.author == "agent"
    write_note(folder_of(store, run.job).machine, **_machine(store, environment, layered=by_agent))
    command = space.fill(trial.command, state.sweeps[trial.id].values_of(run.setting)) if run.setting else trial.command
    job = JobCreated(
        id=run.job,
        command={"smoke": trial.smoke, "check": contract.check}.get(run.phase) or command,
        author=trial.author,
        placement=trial.placement,
        sandboxed=trial.sandboxed,
        trial=owner.id,
        run=run.model_dump(),
        exclusive=contract.timed and run.phase not in ("smoke", "check"),
    )
    staging.start(store, job, scenes.of_run(store, run, also_without), environment, layered=by_agent, queued=True)


def start_scorer(store: Store, run: Run, scored: JobFolder) -> None:
    """From the contract's copy of the code, and without the packages that the agent installed."""
    state = store.state
    trial = state.trials[run.side].trial
    contract = state.contract_of(trial)
    command = contract.held_out if run.phase == "held_out" else contract.evaluator
    assert command is not None
    folder = folder_of(store, scorer_id(run))
    environment = _environment(store, contract.environment, state.trials[run.trial].trial.environment)
    shutil.rmtree(folder.output, ignore_errors=True)
    # Without the run's own claims about its score.
    results = (name for name in scenes.files_in(scored.output) if name not in (METRICS_FILE, EXAMPLES_FILE))
    scenes.hand_over(scored.output, results, folder.output)
    write_note(folder.machine, **_machine(store, environment, layered=False))
    job = JobCreated(
        id=scorer_id(run),
        command=command,
        # Loading a saved model can run its author's code.
        author="agent" if "agent" in (trial.author, contract.author) else "user",
        sandboxed=contract.sandboxed or trial.sandboxed,
        placement=trial.placement,
        trial=run.trial,
        run=run.model_dump() if run.phase == "held_out" else None,
        exclusive=contract.timed,
    )
    staging.start(store, job, scenes.of_evaluator(store, run, scored), environment, layered=False, queued=True)


def _environment(store: Store, recorded: str, newer: str) -> Environment:
    """A baseline is run again for each idea, also once its interpreter is gone. The receipt lists what it ran on."""
    for id in (recorded, newer, store.state.environment):
        if (
            store.folder.environment(id).exists()
            and Path((found := Environment.load(store.folder, id)).python).exists()
        ):
            return found
    return Environment.load(store.folder, recorded)


def machine_now(store: Store, side: str, asked_by: str, *, of_evaluator: bool = False) -> dict[str, Any]:
    """What `machine.json` would say if a trial's code, or its evaluator, were run now for another trial."""
    state = store.state
    trial = state.trials[side].trial
    recorded = state.contract_of(trial).environment if of_evaluator else trial.environment
    environment = _environment(store, recorded, state.trials[asked_by].trial.environment)
    return _machine(store, environment, layered=trial.author == "agent" and not of_evaluator)


def _machine(store: Store, environment: Environment, *, layered: bool) -> dict[str, Any]:
    python = interpreter.describe(environment.python)
    places = [*map(Path, python.search_path), *(layer.site_folders(store.folder) if layered else [])]
    names = (name for place in places for name in names_in(str(place)) if name.endswith(".dist-info"))
    packages = sorted({name.removesuffix(".dist-info") for name in names})
    return {"python": python.version, "platform": python.platform, "packages": packages}
