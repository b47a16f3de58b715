"""The files outside the project that a run's Python processes opened, as `ds_opened` notes them."""

import os
from contextlib import suppress

from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.plan import Plan

MAX_READS = 20
_NOTES, _MAX_BYTES = ".ds-opened", 1 << 20
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr")
# What is read in these is a library's download or setting, and not worth a run to find that out.
_LIBRARIES = frozenset({"huggingface", "torch", "matplotlib", "fontconfig", "ds_jupyter", "site-packages"})
_SETTINGS = frozenset({".config", ".local", ".keras", ".triton", ".ipython", ".jupyter", ".aws", ".ssh"})


def ask(plan: Plan, root: str, variables: dict[str, str]) -> str:
    """Returns where the supervisor finds the notes."""
    temporary = variables["TMPDIR"]
    variables["DS_JOB_OPENED"] = "\n".join([os.path.join(temporary, _NOTES), root, temporary, *plan.exposed, *_SYSTEM])
    return os.path.join(plan.sandbox["tmp"][0] if plan.sandbox else temporary, _NOTES)


def collect(notes: str, plan: Plan) -> tuple[dict[str, int], list[str]]:
    """The newest files that were read, by name with their times, and the paths that were opened for writing."""
    entries = set[str]()
    with suppress(OSError), open(os.open(notes, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        entries.update(os.fsdecode(file.read(_MAX_BYTES) or b"").split("\0")[:-1])
    paths = sorted((entry[:1], os.path.realpath(entry[1:])) for entry in entries)
    paths = [(how, path) for how, path in paths if not any(inside(path, top) for top in (plan.project, plan.stage))]
    times = {}
    for path in (path for how, path in paths if how == "r" and _may_be_made_by_runs(path, plan)):
        with suppress(OSError):
            times[plan.names.of(path)] = os.stat(path).st_mtime_ns
    newest = sorted(times.items(), key=lambda item: -item[1])[:MAX_READS]
    return dict(newest), [path for how, path in paths if how == "w"]


def _may_be_made_by_runs(path: str, plan: Plan) -> bool:
    folder, name = os.path.split(path)
    is_setting = folder == plan.home and name.startswith(".")
    is_a_tools = not (_LIBRARIES | _SETTINGS).isdisjoint(folder.split("/"))
    return not is_setting and not is_a_tools and os.path.isfile(path) and os.access(folder, os.W_OK)
