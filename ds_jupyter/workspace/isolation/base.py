"""What the ways of isolating a job have in common."""

import os

from ds_jupyter.workspace.isolation.layer import Layer
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.plan import Plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol
else:
    Protocol = object


class Isolation(Protocol):
    """One way to give a job its view. It is made from the plan and the paths that the view leaves out."""

    # Where the job finds the project, where the supervisor finds the same files, and where the job's writes land.
    root: str
    seen_at: str
    layers: list[Layer]
    # The user's model caches that have a private layer, by their paths.
    caches: dict[str, Layer]
    # What bubblewrap must mount for the job to have this view: before the sandbox closes things, and after.
    mounts: list[str]
    last_mounts: list[str]
    # For folders outside the project that have a private layer: where that is mounted aside.
    external: dict[str, str]
    needs_bubblewrap: bool
    # The data of which the job has a copy of its own.
    copied: set[str]
    # How the kernel words its refusal of a write outside the project.
    refusals: tuple[str, ...]
    # For `doctor`.
    about: str

    def __init__(self, plan: Plan, absent: set[str]) -> None: ...

    def try_out(self) -> None:
        """Raise OSError, having changed nothing, if this way does not work for this job on this host."""

    def enter(self, argv: list[str], variables: dict[str, str]) -> None:
        """Set the view up. The command and its variables may be changed in place."""

    def confine(self) -> None:
        """Called in the job's own process, just before the command replaces it."""

    def tend(self) -> None:
        """Called now and then while the job runs."""

    def leave(self) -> str | None:
        """Take the view down. Returns why the job's result cannot be trusted, if it cannot."""


def linked(plan: Plan) -> dict[str, str]:
    """The user's data that lies outside the project, behind a link: its name in the project, and its real path."""
    places = {path: os.path.join(plan.project, path) for path in sorted(plan.shared)}
    real = {path: os.path.realpath(place) for path, place in places.items() if os.path.islink(place)}
    return {
        path: target for path, target in real.items() if os.path.exists(target) and not inside(target, plan.project)
    }
