"""Showing an idea's changes, and bringing them back to the user's files."""

from ds_jupyter.errors import DsError
from ds_jupyter.research import ideas, merge, results, workspaces
from ds_jupyter.research.git import Repository
from ds_jupyter.store.events import Applied
from ds_jupyter.store.files import locked
from ds_jupyter.store.store import Store


def resolve(store: Store, name: str | None) -> tuple[str, str, str | None]:
    """(name, commit, its parent's commit). With no name: the best result, else the agent's own workspace."""
    state = store.state
    if name is None:
        best = results.best(state)
        if not best and not state.project_commit:
            raise DsError("No idea is ahead of the baseline, so name the one you mean. `ds results` lists them.")
        name = best.id if best else workspaces.MAIN
    id = ideas.find(state, name)
    if id in workspaces.names(state) and id not in state.trials and (state.project_commit or id != workspaces.MAIN):
        with locked(store.folder.lock("project")):
            commit = workspaces.snapshot(store, id, "Work in progress")
        return id, commit, state.ideas[id].base if id in state.ideas else None
    trial = state.trial(id).trial
    return id, trial.commit, trial.base


def diff(store: Store, name: str | None, *, whole: bool = False) -> tuple[str, str]:
    """Against the idea's parent, or with `whole` against the user's files as the quest took them in."""
    id, commit, base = resolve(store, name)
    repository = Repository(store.folder)
    return id, repository.diff(base if base and not whole else _origin(store, repository, commit), commit)


def _origin(store: Store, repository: Repository, commit: str) -> str | None:
    for contract in (None, *reversed(store.state.contracts)):
        # An attached baseline brings a history of its own.
        line = contract.commit if contract else repository.tip(workspaces.PROJECT_BRANCH)
        if line and (fork := repository.fork_point(line, commit)):
            return fork
    return None


def apply(store: Store, name: str | None) -> tuple[str, list[str]]:
    """All of the idea or none of it. The files as they were stay on the quest's `project` branch."""
    id, commit, _ = resolve(store, name)
    state, repository = store.state, Repository(store.folder)
    record = state.trials.get(id)
    folder = workspaces.project(store, record.trial.environment if record else None)
    with locked(store.folder.lock("project")):
        origin = _origin(store, repository, commit)
        current = repository.tree_of(workspaces.snapshot_project(store, folder))
        # Going from one recorded idea to another overwrites no edit: the files are that idea, and it is kept.
        recorded = [*state.applied, *(r.trial.commit for r in state.trials.values() if r.trial.kind == "experiment")]
        base = next((other for other in recorded if repository.tree_of(other) == current), origin)
        changes = merge.plan(repository, base, commit, folder)
        if changes.conflicts:
            files = ", ".join(change.path for change in changes.conflicts)
            raise DsError(
                f"Nothing was applied: your own edits to {files} collide with {id}. "
                f"Undo them, or merge by hand from `ds diff {id} --whole`."
            )
        from_the_start = repository.files(origin)
        writes = [change for change in changes.clean if change.content is not None or change.path in from_the_start]
        merge.carry_out(writes, folder)
        paths = [change.path for change in writes]
        if paths:
            store.append(Applied(source=id, commit=commit, files=paths))
    return id, paths
