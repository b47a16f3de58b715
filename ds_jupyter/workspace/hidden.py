"""What the agent may never be shown, by a tool or as an attachment."""

from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.workspace import credentials, home, sandbox, workspaces
from ds_jupyter.workspace.isolation import closed_home
from ds_jupyter.workspace.state import Store

_NOT_FILES = tuple(map(Path, ("/proc", "/sys", "/dev")))


def check_not_hidden(store: Store, real: Path, name: str) -> None:
    environment = Environment.load(store.folder, store.state.environment)
    root, quest = workspaces.agents_project(store).root, store.folder.root.resolve()
    if any(real.is_relative_to(place) for place in workspaces.held_out_paths(store)):
        raise DsError(f"{name} is held-out data, which stays closed until the end.")
    secret = [*_NOT_FILES, *sandbox.secret_paths(store.folder, root, environment.variables)]
    is_secret = any(real.is_relative_to(place) and not quest.is_relative_to(place) for place in secret)
    around = [place for place in sandbox.hidden_in_home() if real.is_relative_to(place)]
    needed = [quest, root, *sandbox.needed_paths(environment.python, environment.variables)] if around else []
    opened = (path.resolve() for path in needed if any(map(path.resolve().is_relative_to, around)))
    is_closed = bool(around) and not any(map(real.is_relative_to, opened))
    if is_secret or is_closed or _is_credential(store, real, root):
        raise DsError(f"{name} is private: it may hold the user's keys.")


def check_not_closed(workspace: workspaces.Workspace, real: Path) -> None:
    """For a path that the agent chose. The user may attach any."""
    store, project = workspace.store, workspace.project
    if real.is_relative_to(Path.home().resolve()):
        environment = Environment.load(store.folder, store.state.environment)
        needed = [project.root, *sandbox.needed_paths(environment.python, environment.variables)]
        if closed_home.is_closed(
            str(real), home.rules(store, project, workspace.layout, environment, map(str, needed))
        ):
            raise DsError(closed_home.advice(str(real)))


def _is_credential(store: Store, real: Path, root: Path) -> bool:
    if real.is_relative_to(store.folder.root.resolve()) and not real.is_relative_to(root):
        return False
    name = real.relative_to(root).as_posix() if real.is_relative_to(root) else f"{real.parent.name}/{real.name}"
    return "site-packages" not in real.parts and not real.is_dir() and credentials.is_credential_file(real, name)
