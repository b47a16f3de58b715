"""Starting a measurement, on the user's folder, a workspace of the agent's or the code of a result."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ds_jupyter.core.files import locked
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import names, trials
from ds_jupyter.experiments.events import TrialStarted
from ds_jupyter.experiments.measurements.reading import MAX_NUMBERS
from ds_jupyter.experiments.records import WALL_SECONDS, Metric, Question
from ds_jupyter.experiments.state import Store
from ds_jupyter.experiments.trials import Code, Origin
from ds_jupyter.journal import index
from ds_jupyter.workspace import workspaces
from ds_jupyter.workspace.snapshots import Snapshots

_WORD = re.compile(r"[\w./+-]+")


@dataclass(frozen=True)
class Request:
    name: str
    command: str
    question: str = ""
    seeds: int = 1
    metrics: Sequence[str] = ()
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    # The result whose code it runs on.
    of: str | None = None
    # The agent's workspace, in place of the user's folder.
    workspace: str | None = None


def start(store: Store, request: Request, origin: Origin) -> str:
    if not request.command.strip():
        raise DsError("A measurement needs a command, as in `ds measure trend -- python fit.py`.")
    wanted = list(dict.fromkeys([request.metrics] if isinstance(request.metrics, str) else request.metrics))
    if len(wanted) > MAX_NUMBERS or not all(name.strip() for name in wanted):
        raise DsError(f"Name at most {MAX_NUMBERS} metrics, and none that is empty.")
    if directed := next((name for name in wanted if name.endswith((":max", ":min", ":best"))), None):
        raise DsError(f"A measurement compares nothing, so {directed} needs no direction. Give the name alone.")
    with locked(store.folder.lock("research")):
        state, name = store.state, names.idea_id(request.name)
        id = index.unused(name, lambda id: id in state.trials or id in state.ideas)
        parent = state.trial(names.find(state, request.of)).trial if request.of else None
        trials.require_result(parent)
        code = _take(store, id, request.workspace, origin)
        code = _with_scripts(store, trials.code_of(store, parent), code, request.command) if parent else code
        terms = trials.contract_on(
            code,
            origin,
            version=0,
            metrics=[Metric(name=WALL_SECONDS, direction="min")],
            command=request.command,
            seeds=[1],
            split="none",
        )
        trial = trials.prepare(
            store,
            origin,
            terms,
            id=id,
            kind="measurement",
            code=code,
            parent=parent,
            command=request.command,
            against=None,
            seeds=request.seeds,
            inputs=request.inputs,
            outputs=request.outputs,
        )
        question = Question(name=name, text=request.question.strip(), metrics=wanted, widens_intervals=True)
        Snapshots(store.folder).name(f"measurement/{id}", code.snapshot)
        store.append(TrialStarted(trial=trial.model_copy(update={"question": question, "smoke": None}), terms=terms))
    return id


def _take(store: Store, id: str, workspace: str | None, origin: Origin) -> Code:
    if workspace:
        return trials.take_workspace(store, workspace, f"Measure {id}")
    before = Snapshots(store.folder).tip(workspaces.PROJECT_BRANCH)
    return trials.take_project(store, origin, f"measurement/{id}", before, f"Measure {id}")


def _with_scripts(store: Store, result: Code, present: Code, command: str) -> Code:
    """A result's code, and the files that the command names and that were written since."""
    named = {os.path.normpath(os.path.join(result.project.subfolder, word)) for word in _WORD.findall(command)}
    new = {path: blob for path, blob in present.snapshot.files.items() if path in named - result.snapshot.files.keys()}
    if not new:
        return result
    snapshots = Snapshots(store.folder)
    return replace(result, snapshot=snapshots.edited(result.snapshot, snapshots.contents(new), "Add what measures it"))
