"""What the agent may never be shown, by a tool or as an attachment."""

from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.jobs import sandbox
from ds_jupyter.research import workspaces
from ds_jupyter.store.environment import Environment
from ds_jupyter.store.store import Store

_NOT_FILES = tuple(map(Path, ("/proc", "/sys", "/dev")))


def check_not_hidden(store: Store, real: Path, name: str) -> None:
    environment = Environment.load(store.folder, store.state.environment)
    private = sandbox.private_paths(store.folder, environment.project(store.folder), environment.variables)
    if any(real.is_relative_to(place) for place in workspaces.held_out_paths(store)):
        raise DsError(f"{name} is held-out data, which stays closed until the end.")
    if any(real.is_relative_to(p) and not store.folder.root.is_relative_to(p) for p in (*_NOT_FILES, *private)):
        raise DsError(f"{name} is private: it may hold the user's keys.")
