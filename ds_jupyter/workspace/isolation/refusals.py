"""Finding, in a run's log, a write outside the project that its view refused. The kernel tells only the writer."""

import os
import re
from contextlib import suppress

from ds_jupyter.workspace.isolation.base import linked
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.plan import Plan

READ_ONLY, DENIED = "Read-only file system", "Permission denied"
# What an overlay in a user namespace says of a file whose owner or group is not the user's own.
NOT_OWN = "Value too large for defined data type"
_END_BYTES = 1 << 20
_QUOTES = "'\"\u2018\u2019"


def advice(path: str) -> str:
    return (
        f"it tried to write {path}, which is outside the project, and this host cannot keep that private to a run. "
        "Write it in the project, $DS_OUTPUT or $TMPDIR, or take its folder in with a .dsroot file further up. "
        "If all runs may share and change that folder, list it in the `sandbox_writable` setting"
    )


def unhidden(path: str) -> str:
    return (
        f"{path} is an output of the command, and this host cannot give a run its own version of that. "
        "Have the command write it in the project or in $DS_OUTPUT"
    )


def in_log(log: str, plan: Plan, errors: tuple[str, ...]) -> str | None:
    """The first path that is named with one of these errors, and that the user could have written."""
    text = ends(log)
    # The last is how torch.save says it.
    for line in (line for line in text.splitlines() if any(sign in line for sign in (*errors, " cannot be opened"))):
        error = "|".join(errors)
        shapes = (
            rf"(?:{error}): [{_QUOTES}](.+?)[{_QUOTES}]$",
            rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]: (?:{error})",
            rf"(?:^|: |cannot create )((?:\.\.)?/[^:]+): (?:{error})",
            r"File (.+) cannot be opened",
        )
        if found := next(filter(None, (re.search(shape, line[-4096:]) for shape in shapes)), None):
            with suppress(ValueError):
                named = found[1].rpartition("' -> '")[2]
                if was_closed(path := os.path.realpath(os.path.join(plan.project, plan.subfolder, named)), plan):
                    return path
    return None


def ends(log: str) -> str:
    with suppress(OSError), open(log, "rb") as file:
        start = file.read(_END_BYTES)
        file.seek(max(len(start), os.fstat(file.fileno()).st_size - _END_BYTES))
        return os.fsdecode(start + file.read())
    return ""


def was_closed(path: str, plan: Plan) -> bool:
    """Whether only the view stood in the way. A library often does without its hidden folder in the home folder."""
    places = (plan.project, plan.stage, *plan.exposed, *linked(plan).values(), *(plan.open or ()))
    if any(inside(path, place) for place in places) or path.startswith(f"{plan.home}/."):
        return False
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.access(path, os.W_OK)
