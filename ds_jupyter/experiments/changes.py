"""What an idea changes: the one answer that `diff` shows and `apply` carries out."""

from dataclasses import dataclass

from ds_jupyter.core.files import locked
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import names, recommendation, results
from ds_jupyter.experiments.running import scenes
from ds_jupyter.experiments.state import Store, TrialRecord
from ds_jupyter.workspace import kinds, merge, workspaces
from ds_jupyter.workspace.isolation.outputs import Outputs, is_within
from ds_jupyter.workspace.isolation.plan import Observed
from ds_jupyter.workspace.snapshots import Snapshot, Snapshots
from ds_jupyter.workspace.state import MAIN
from ds_jupyter.workspace.workspaces import Workspace


@dataclass(frozen=True)
class Version:
    """A result, or a workspace that has not been measured."""

    id: str
    snapshot: Snapshot
    parent: Snapshot | None
    record: TrialRecord | None
    # What its runs did, as far as that is known.
    views: list[Observed]

    def may_have_read(self, path: str) -> bool:
        return not self.views or any(view.may_have_read(path) for view in self.views)


def resolve(store: Store, name: str | None) -> Version:
    """With no name: the recommended result, else the agent's own workspace."""
    state = store.state
    if name is None:
        best = results.best(state)
        if not best and (made := recommendation.standing(state)):
            raise DsError(f"The recommendation is to keep the baseline: {made.reason} Name a result to use another.")
        if not best and not state.project_commit:
            why = "No idea is ahead of the baseline" if state.baseline else "No result is recommended"
            raise DsError(f"{why}, so name the one you mean. `ds results` lists them.")
        name = best.id if best else MAIN
    id = names.find(state, name)
    is_open = id in state.workspaces and id not in state.trials
    if not is_open or (id == MAIN and not state.project_commit):
        return version_of(store, state.trial(id))
    with locked(store.folder.lock("project")):
        snapshot = Workspace(store, id).snapshot("Work in progress")
    idea = state.ideas.get(id)
    return Version(id, snapshot, _parent(store, idea.parent, idea.base) if idea else None, None, [])


def version_of(store: Store, record: TrialRecord) -> Version:
    trial = record.trial
    sound = (r for r in record.receipts.values() if r.run.side == record.id and r.metrics)
    views = [view for receipt in sound for view in scenes.views_of(store, receipt)]
    snapshot = Snapshots(store.folder).load(trial.snapshot, trial.commit)
    return Version(record.id, snapshot, _parent(store, trial.parent, trial.base), record, views)


def _parent(store: Store, parent: str | None, base: str | None) -> Snapshot | None:
    state = store.state
    known = [state.trials[parent].trial] if parent else [c for c in reversed(state.contracts) if c.commit == base]
    return Snapshots(store.folder).load(known[0].snapshot if known else None, base) if base else None


def origin(store: Store, snapshot: Snapshot) -> Snapshot | None:
    """The user's files as the quest took them in, before this version branched off."""
    snapshots = Snapshots(store.folder)
    for contract in (None, *reversed(store.state.contracts)):
        # An attached baseline brings a history of its own.
        line = (
            snapshots.load(contract.snapshot, contract.commit) if contract else snapshots.tip(workspaces.PROJECT_BRANCH)
        )
        if line and (fork := snapshots.fork_point(line, snapshot)):
            return fork
    return None


def comparable(store: Store, before: Snapshot | None, after: Snapshot) -> tuple[Snapshot | None, Snapshot]:
    """If one is of the code alone, the other's data is no change from it."""
    if before and before.is_code_only != after.is_code_only:
        return Snapshots(store.folder).load(before.commit), Snapshots(store.folder).load(after.commit)
    return before, after


def paths_of(store: Store, version: Version, before: Snapshot | None, after: Snapshot) -> list[str]:
    """What differs, less what only happened to lie in the folder: outputs, and the notebooks and logs around them."""
    state, record = store.state, version.record
    trial = record.trial if record else state.baseline.trial if state.baseline else None
    outputs = scenes.outputs_of(state, trial) if trial else Outputs([])
    ignored = {*after.layout.ignored, *(before.layout.ignored if before else ())}
    held_out = set(workspaces.held_out_names(state))

    def counts(path: str) -> bool:
        is_incidental = path in ignored or (path.endswith(kinds.NOTEBOOK) and not (record and record.trial.workspace))
        is_unread = is_incidental and path in after.files and not version.may_have_read(path)
        is_tidied = path in ignored and path not in after.files and not kinds.is_source(path)
        return not (path in outputs or is_within(path, held_out) or is_unread or is_tidied)

    paths = list(filter(counts, merge.changed(before, after)))
    built = _built(store, before, after, paths) if any(map(kinds.is_source, paths)) else set()
    return [path for path in paths if path not in built]


def _built(store: Store, before: Snapshot | None, after: Snapshot, paths: list[str]) -> set[str]:
    """Compiled files. Applied, one would be newer than a source that it does not match, and never be built again."""
    files = (before.files if before else {}) | after.files
    contents = Snapshots(store.folder).contents({path: files[path] for path in paths})
    return {path for path, content in contents.items() if kinds.is_compiled(content.data)}


def diff(store: Store, name: str | None, *, whole: bool = False, code_only: bool = False) -> tuple[str, str]:
    """Against the idea's parent, or with `whole` against the user's files as the quest took them in."""
    version, snapshots = resolve(store, name), Snapshots(store.folder)
    base = version.parent if version.parent and not whole else origin(store, version.snapshot)
    before, after = comparable(store, base, version.snapshot)
    paths = paths_of(store, version, before, after)
    if code_only:
        before, after = snapshots.load(before.commit) if before else None, snapshots.load(after.commit)
    return version.id, merge.diff(snapshots, before.files if before else {}, after.files, paths)


def between(store: Store, one: TrialRecord, other: TrialRecord) -> str:
    """The diff from the code of one result to that of another."""
    version = version_of(store, other)
    before, after = comparable(store, version_of(store, one).snapshot, version.snapshot)
    paths = paths_of(store, version, before, after)
    return merge.diff(Snapshots(store.folder), before.files if before else {}, after.files, paths)
