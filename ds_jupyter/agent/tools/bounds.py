"""Where the file tools may read and write: the sandbox's bounds, judged after following every link."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import names
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.workspace import workspaces
from ds_jupyter.workspace.hidden import check_not_closed, check_not_hidden
from ds_jupyter.workspace.workspaces import Workspace


def workspace_name(store: Store, given: str | None) -> str:
    state = store.state
    name = names.find(state, given) if given else state.workspace
    workspaces.check_name(state, name)
    if not state.project_commit:
        workspaces.take_project(store)
    return name


def _in_project(workspace: Workspace, path: str) -> tuple[Path, str | None]:
    """A path as a command in the workspace would take it, and its name in the project if it has one."""
    if "\0" in path:
        raise DsError("A path cannot hold a NUL character.")
    path = os.path.expanduser(path) if path.startswith("~/") else path
    named, quest = Path(os.path.normpath(workspace.project.folder / path)), workspace.store.folder.root.resolve()
    root = next((top for top in (workspace.tree.resolve(), workspace.project.root) if named.is_relative_to(top)), None)
    if root is None or (named.is_relative_to(quest) and not root.is_relative_to(quest)):
        return named, None
    return named, "/".join(named.relative_to(root).parts)


def readable(store: Store, name: str, path: str) -> Path:
    workspace = Workspace(store, name)
    named, inner = _in_project(workspace, path)
    real = _follow(workspace, named, inner)
    check_not_hidden(store, real, path)
    return real


def _follow(workspace: Workspace, named: Path, inner: str | None) -> Path:
    """The user's own links lead where the user wants. The agent's could lead anywhere."""
    store = workspace.store
    python = Path(Environment.load(store.folder, store.state.environment).python)
    for _ in range(40):
        if inner is not None:
            check_not_hidden(store, workspace.project.root / inner, inner)
            places = workspace.places(inner)
            named = next((place for place in places if os.path.lexists(place)), places[0])
            if not named.is_relative_to(store.folder.root):
                return Path(os.path.realpath(named))
        inside = (place for place in reversed([named, *named.parents]) if place.is_relative_to(store.folder.root))
        if (link := next((place for place in inside if place.is_symlink()), None)) is None:
            break
        named, inner = _in_project(workspace, str(link.parent / link.readlink() / named.relative_to(link)))
    real = Path(os.path.realpath(named))
    if not real.is_relative_to(store.folder.root.resolve()):
        check_not_hidden(store, real, named.name)
        check_not_closed(workspace, real)
        if not real.is_relative_to(python.parent.parent.resolve()):
            raise DsError(f"{named.name} is outside the project. Use bash_exec if you need to look there.")
    return real


def listing(store: Store, name: str, path: str) -> list[str] | None:
    """The names in a folder, with a slash after each folder's. None if it is no folder."""
    workspace, real = Workspace(store, name), readable(store, name, path)
    if not real.is_dir():
        return None
    inner = _in_project(workspace, path)[1]
    entries = {each.name: each for each in real.iterdir()} if inner is None else workspace.listing(inner)
    return sorted(f"{name}/" if place.is_dir() else name for name, place in entries.items() if name != ".git")


def users_notebook(store: Store, named: Path, attached: list[Path]) -> Path:
    """One in the user's project, or one from which they have attached a cell."""
    real = Path(os.path.realpath(named)) if "\0" not in str(named) else named
    if real not in attached and not real.is_relative_to(workspaces.project(store).root):
        raise DsError(f"{named.name} is outside the project. The user can attach one of its cells to a message.")
    check_not_hidden(store, real, named.name)
    return real


def writable(store: Store, name: str, path: str) -> Path:
    if name in store.state.trials or store.state.sweep_of(name):
        raise DsError(f"{name} has been run and is history. More work makes a child: submit_idea with it as parent.")
    workspace = Workspace(store, name)
    root, inner = workspace.tree.resolve(), _in_project(workspace, path)[1]
    real = Path(os.path.realpath(root / (inner or "")))
    if not real.is_relative_to(root) or real == root or ".git" in real.relative_to(root).parts:
        raise DsError(f"{path} is outside the workspace. Write to a path inside the project.")
    check_not_hidden(store, workspace.project.root / real.relative_to(root), path)
    return real


def replace_exactly(real: Path, content: bytes) -> None:
    """Write a new file in place of the old, which may be a hard link to a job's record."""
    rights = real.stat().st_mode & 0o777 if real.exists() else None
    draft = real.with_name(f".{os.urandom(6).hex()}.part")
    with _folder_of(real, make=True) as folder:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft.name, flags, 0o666, dir_fd=folder), "wb") as file:
            file.write(content)
            if rights is not None:
                os.fchmod(file.fileno(), rights)
        os.rename(draft.name, real.name, src_dir_fd=folder, dst_dir_fd=folder)


def open_exactly(real: Path) -> int:
    with _folder_of(real, make=False) as folder:
        return os.open(real.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)


@contextmanager
def _folder_of(real: Path, *, make: bool) -> Iterator[int]:
    """Open a resolved path's folder through no link at all: a job could have put one there since the check."""
    searching = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", searching)
    try:
        for name in real.parts[1:-1]:
            if make and not os.access(name, os.F_OK, dir_fd=folder):
                os.mkdir(name, dir_fd=folder)
            folder, above = os.open(name, searching, dir_fd=folder), folder
            os.close(above)
        yield folder
    finally:
        os.close(folder)
