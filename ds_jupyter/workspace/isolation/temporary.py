"""A run's own $TMPDIR. It lies in the host's, which is quick, and has a path short enough for a socket."""

import os
from contextlib import suppress

from ds_jupyter.workspace.isolation.layer import remove
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.plan import Plan

_LINK = "temporary"


def make(plan: Plan, usual: str | None) -> str:
    parents = [os.path.realpath(path) for path in (usual or "/tmp", "/tmp")]
    for parent in (*(path for path in parents if not inside(path, plan.project)), plan.stage):
        with suppress(OSError):
            os.mkdir(folder := os.path.join(parent, _name(plan.stage)), 0o700)
            os.symlink(folder, os.path.join(plan.stage, _LINK))
            return folder
    raise OSError("no temporary folder could be made for it")


def remove_stage(stage: str) -> None:
    with suppress(OSError):
        if os.path.basename(folder := os.readlink(os.path.join(stage, _LINK))) == _name(stage):
            remove(folder)
    remove(stage)


def _name(stage: str) -> str:
    return f"ds-{os.path.basename(stage)}"
