"""Where the file tools may read and write: the sandbox's bounds, judged after following every link."""

import os
from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.research import ideas, workspaces
from ds_jupyter.research.hidden import check_not_hidden
from ds_jupyter.store.environment import Environment
from ds_jupyter.store.store import Store


def workspace_name(store: Store, given: str | None) -> str:
    state = store.state
    name = ideas.find(state, given) if given else state.workspace
    workspaces.check_name(state, name)
    if not state.project_commit:
        workspaces.take_project(store)
    return name


def _named(store: Store, workspace: str, path: str) -> Path:
    if "\0" in path:
        raise DsError("A path cannot hold a NUL character.")
    return Path(os.path.normpath(workspaces.folder_of(store, workspace) / path))


def readable(store: Store, workspace: str, path: str) -> Path:
    named = _named(store, workspace, path)
    environment = Environment.load(store.folder, store.state.environment)
    project = environment.project(store.folder)
    real = Path(os.path.realpath(named))
    check_not_hidden(store, real, path)
    # The user's own links lead where the user wants; the agent's could lead anywhere.
    areas = [store.folder.root, project, Path(environment.python).parent.parent]
    first_hop = _through_links(named, store.folder.root)
    if not any(first_hop.is_relative_to(area) for area in areas):
        neighbours = (link.resolve() for link in store.folder.worktrees.iterdir() if link.is_symlink())
        if not any(real.is_relative_to(neighbour) for neighbour in neighbours):
            raise DsError(f"{path} is outside the project. Use bash_exec if you need to look there.")
    return real


def users_notebook(store: Store, named: Path, attached: list[Path]) -> Path:
    """One in the user's folder, or one from which they have attached a cell."""
    real = Path(os.path.realpath(named)) if "\0" not in str(named) else named
    if real not in attached and not real.is_relative_to(workspaces.project(store).resolve()):
        raise DsError(f"{named.name} is outside the project. The user can attach one of its cells to a message.")
    check_not_hidden(store, real, named.name)
    return real


def _through_links(path: Path, quest: Path) -> Path:
    """Follow the links that lie in the quest, and stop at the first place outside it."""
    for _ in range(40):
        inside = (place for place in reversed([path, *path.parents]) if place.is_relative_to(quest))
        link = next((place for place in inside if place.is_symlink()), None)
        if link is None:
            break
        path = Path(os.path.normpath(link.parent / link.readlink() / path.relative_to(link)))
    return path


def writable(store: Store, workspace: str, path: str) -> Path:
    if workspace in store.state.trials:
        raise DsError(
            f"{workspace} has been run and is history. More work makes a child: submit_idea with it as parent."
        )
    root = workspaces.folder_of(store, workspace).resolve()
    real = Path(os.path.realpath(_named(store, workspace, path)))
    if not real.is_relative_to(root) or real == root or ".git" in real.relative_to(root).parts:
        raise DsError(f"{path} is outside the workspace, or is linked data. Write to a new relative path.")
    return real


def open_exactly(real: Path, flags: int) -> int:
    """Open a resolved path through no link at all: a running job could have put one there since the check."""
    searching = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", searching)
    try:
        for name in real.parts[1:-1]:
            if flags & os.O_CREAT and not os.access(name, os.F_OK, dir_fd=folder):
                os.mkdir(name, dir_fd=folder)
            folder, above = os.open(name, searching, dir_fd=folder), folder
            os.close(above)
        return os.open(real.name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
    finally:
        os.close(folder)
