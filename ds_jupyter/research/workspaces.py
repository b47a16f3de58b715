"""The user's folder, and the worktrees in which the agent changes copies of its code."""

import os
from pathlib import Path

from ds_jupyter.errors import NotFound
from ds_jupyter.research import merge, reach
from ds_jupyter.research.git import Repository
from ds_jupyter.research.references import Linker
from ds_jupyter.research.survey import Survey, survey
from ds_jupyter.store.environment import Environment
from ds_jupyter.store.events import ProjectTaken
from ds_jupyter.store.evidence import Contract
from ds_jupyter.store.files import locked
from ds_jupyter.store.state import State
from ds_jupyter.store.store import Store

MAIN = "main"
PROJECT_BRANCH = "project"


def project(store: Store, environment: str | None = None) -> Path:
    store.require_live()
    return Environment.load(store.folder, environment or store.state.environment).project(store.folder)


def folder_of(store: Store, workspace: str | None, environment: str | None = None) -> Path:
    """None is the user's own folder."""
    if workspace is None:
        return project(store, environment)
    # A prefix keeps ideas apart from the links to the project's neighbours, which lie beside them.
    return store.folder.worktrees / (MAIN if workspace == MAIN else f"idea-{workspace}")


def branch_of(workspace: str) -> str:
    return "work" if workspace == MAIN else f"idea/{workspace}"


def names(state: State) -> list[str]:
    ideas = [idea.id for idea in state.ideas.values() if idea.author == "agent"]
    campaigns = [campaign for campaign in state.campaigns.values() if campaign.author == "agent"]
    return [MAIN, *ideas, *(campaign.trial_id(part) for campaign in campaigns for part in campaign.slices)]


def check_name(state: State, workspace: str) -> None:
    if workspace not in names(state):
        raise NotFound(f"There is no workspace {workspace!r}. There are: {', '.join(names(state)[-12:])}.")


def held_out_paths(store: Store) -> list[Path]:
    contracts = (contract for contract in store.state.contracts if contract.held_out_files)
    return [(data_of(store, c) / name).resolve() for c in contracts for name in c.held_out_files]


def data_of(store: Store, contract: Contract) -> Path:
    return folder_of(store, contract.workspace, contract.environment)


def look_at(store: Store, folder: Path, never: tuple[str, ...] = ()) -> Survey:
    return survey(folder, {*never, *(name for c in store.state.contracts for name in c.held_out_files)})


def snapshot_project(store: Store, folder: Path, never: tuple[str, ...] = ()) -> str:
    repository = Repository(store.folder)
    tip = repository.tip(PROJECT_BRANCH)
    code = look_at(store, folder, never).code
    return repository.commit(folder, code, PROJECT_BRANCH, [tip] if tip else [], "Take in the project")


def snapshot_as_idea(store: Store, id: str, parent: str, environment: str) -> str:
    folder = project(store, environment)
    return Repository(store.folder).commit(folder, look_at(store, folder).code, branch_of(id), [parent], id)


def snapshot(
    store: Store, workspace: str, message: str, *, also: str | None = None, never: tuple[str, ...] = ()
) -> str:
    repository, folder, branch = Repository(store.folder), folder_of(store, workspace), branch_of(workspace)
    parents = [commit for commit in (repository.tip(branch), also) if commit]
    commit = repository.commit(folder, look_at(store, folder, never).code, branch, parents, message)
    repository.align_worktree(folder, commit)
    return commit


def create(store: Store, workspace: str, commit: str, data: Path) -> None:
    Repository(store.folder).add_worktree(folder_of(store, workspace), branch_of(workspace), commit)
    if data.is_relative_to(store.folder.worktrees):
        _mend_links(store, data)
    _link(store, data, folder_of(store, workspace))


def _mend_links(store: Store, folder: Path) -> None:
    """Links are relative, so they survive a move of the whole project, but not one of the quest alone."""
    source = project(store)
    broken = [name for name in look_at(store, folder).references if not os.path.exists(folder / name)]
    linker = Linker(store.folder.root, copy_small=False, hidden=held_out_paths(store))
    linker.link(source, [name for name in broken if os.path.exists(source / name)], folder)


def _link(store: Store, data: Path, folder: Path) -> None:
    linker = Linker(store.folder.root, copy_small=False, hidden=held_out_paths(store))
    linker.link(data, look_at(store, data).references, folder)
    protected = (name for contract in store.state.contracts for name in contract.protected)
    link_neighbours(store, folder, " ".join([store.state.goal, *protected]))


def link_neighbours(store: Store, folder: Path, command: str) -> None:
    known = reach.words(command) | reach.words_in(folder, look_at(store, folder).code)
    Linker(store.folder.root, copy_small=False).link_neighbours(project(store), known, folder)


def take_project(store: Store) -> list[str]:
    """Bring the user's latest edits into the main workspace. Returns the files where they replaced the agent's."""
    with locked(store.folder.lock("project")):
        source, folder, taken = project(store), folder_of(store, MAIN), store.state.project_commit
        commit = snapshot_project(store, source)
        replaced = []
        if taken is None:
            create(store, MAIN, commit, source)
        else:
            if commit != taken:
                snapshot(store, MAIN, "Keep the agent's work before taking in the user's edits")
                edits = merge.plan(Repository(store.folder), taken, commit, folder)
                replaced = [c for c in edits.conflicts if merge.is_plain_place(folder / c.path, folder)]
                merge.carry_out([*edits.clean, *replaced], folder)
                snapshot(store, MAIN, "Take in the user's edits", also=commit)
            _link(store, source, folder)
        if commit != taken:
            store.append(ProjectTaken(commit=commit))
        return [change.path for change in replaced]
