"""The command line that runs a job under bubblewrap. Later mounts lie on top of earlier ones."""

import os
import shutil
from functools import cache

from ds_jupyter.workspace.isolation import closed_home
from ds_jupyter.workspace.isolation.base import Isolation, linked
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.plan import Plan, names_in

# Some appear only when they are first used, so they are asked for by name.
_GPU_DEVICES = (
    *(f"nvidia{end}" for end in (*range(16), "ctl", "-uvm", "-uvm-tools", "-modeset", "-caps", "-caps-imex-channels")),
    *("dri", "kfd", "dxg", "accel", "infiniband"),
)
_SANDBOX = ("--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev")
_PROCESSES = ("--proc", "/proc")


def unavailable() -> str | None:
    """Why bubblewrap cannot be used on this host, or None if it can."""
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed"


@cache
def _probe(program: str) -> str | None:
    import subprocess

    done = subprocess.run([program, *_SANDBOX, *_PROCESSES, "true"], capture_output=True)
    return f"bubblewrap does not work here ({done.stderr.decode().strip()})" if done.returncode else None


def wrap(argv: list[str], plan: Plan, view: Isolation, cwd: str) -> list[str]:
    if not (program := shutil.which("bwrap")):
        raise OSError(f"it was to run in the sandbox, but bubblewrap is not installed on {os.uname().nodename}")
    mounts = _sandbox(plan, plan.sandbox, view) if plan.sandbox else [*_host(plan), *view.mounts]
    return [program, *mounts, *view.last_mounts, "--chdir", cwd, "--", *argv]


def _host(plan: Plan) -> list[str]:
    if plan.open is None:
        return ["--dev-bind", "/", "/"]
    return ["--ro-bind", "/", "/", *_same("--dev-bind-try", plan.open)]


def _sandbox(plan: Plan, rules: dict[str, list[str]], view: Isolation) -> list[str]:
    """Everything is read-only but the view and what the plan calls writable."""
    devices = {*_GPU_DEVICES, *(name for name in names_in("/dev") if name.startswith(("nvidia", "accel")))}
    # These come first, so that they uncover nothing.
    layers = {path: ("--bind", point, path) for path, point in view.external.items() if not inside(path, "/dev")}
    line = [*_SANDBOX, *(word for path in layers if not inside(path, "/tmp") for word in layers[path])]
    line += [*_PROCESSES, *rules["options"], *_same("--dev-bind-try", [f"/dev/{d}" for d in sorted(devices)])]
    # /run and /tmp hold the sockets of services that would run anything outside: docker, systemd, tmux.
    line += ["--tmpfs", "/run", "--bind", *rules["tmp"], "/tmp"]
    line += _same("--ro-bind-try", _under_tmp([os.path.realpath("/etc/resolv.conf"), *rules["needed"]]))
    line += [word for path in layers if inside(path, "/tmp") and _is_there(path, rules, []) for word in layers[path]]
    line += closed_home.mounts(rules, view.external)
    # A closed folder that holds something needed is emptied first, and that is then put back.
    emptied = _outermost([path for path in rules["closed"] if any(inside(p, path) for p in rules["needed"])])
    line += [word for path in emptied if os.path.isdir(path) for word in ("--tmpfs", path)]
    line += _same("--ro-bind-try", [path for path in rules["needed"] if any(inside(path, top) for top in emptied)])
    around = [path for path in plan.exposed if inside(plan.project, path)]
    line += [*_same("--bind-try", rules["writable"]), *_same("--ro-bind", around), *view.mounts]
    line += _same("--ro-bind", [path for path in plan.exposed if path not in around])
    line += [*_same("--bind", plan.writable), *rules["mounts"]]
    for folder in rules["caches"]:
        line += _same("--bind", [folder]) if folder in view.caches else _additions_only(folder, 2)
    closed = (path for path in rules["closed"] if not any(inside(path, top) for top in emptied))
    shown = [*rules["opened"], *linked(plan).values()]
    for path in _outermost([path for path in (*closed, *rules["secret"]) if not inside(plan.project, path)]):
        # In the project, the view has left it out already.
        is_shown = not inside(path, plan.project) or any(inside(path, place) for place in plan.exposed)
        if any(inside(path, home) for home in rules["home"]):
            is_shown &= any(inside(path, place) or inside(place, path) for place in shown)
            is_shown &= not any(inside(path, top) for top in emptied) or any(inside(path, p) for p in rules["needed"])
        else:
            is_shown &= _is_there(path, rules, emptied)
        line += cover(path, path) if is_shown and os.path.exists(path) else []
    return [*line, *closed_home.last_mounts(rules, view.external)]


def _is_there(path: str, rules: dict[str, list[str]], emptied: list[str]) -> bool:
    is_gone = any(inside(path, top) for top in (*emptied, "/tmp", "/run"))
    return not is_gone or any(inside(path, top) for top in (*rules["needed"], *_under_tmp(rules["needed"])))


def cover(place: str, original: str) -> list[str]:
    return ["--tmpfs", place] if os.path.isdir(original) else ["--dev-bind", os.devnull, place]


def cover_behind(place: str, real: str, plan: Plan) -> list[str]:
    """For a second mount of `real`: hide there what the sandbox hides at its own path."""
    rules = plan.sandbox or {}
    closed = [p for p in rules["closed"] if not any(inside(real, n) and inside(n, p) for n in rules["needed"])]
    hidden = _outermost([p for p in (*closed, *rules["secret"]) if not inside(plan.project, p) and os.path.exists(p)])
    if any(inside(real, path) for path in hidden):
        return cover(place, real)
    return [word for path in hidden if inside(path, real) for word in cover(place + path.removeprefix(real), path)]


def _additions_only(folder: str, depth: int) -> list[str]:
    """With no overlay: what is mounted can be neither deleted nor renamed, and from this depth on it is read-only."""
    line = ["--bind", folder, folder]
    for name in names_in(folder):
        if name == ".locks":
            line += ["--tmpfs", os.path.join(folder, name)]
        elif os.path.islink(path := os.path.join(folder, name)):
            return ["--ro-bind", folder, folder]
        else:
            line += (
                _additions_only(path, depth - 1) if depth > 1 and os.path.isdir(path) else _same("--ro-bind", [path])
            )
    return line


def _same(option: str, paths: list[str]) -> list[str]:
    return [word for path in dict.fromkeys(paths) for word in (option, path, path)]


def _outermost(paths: list[str]) -> list[str]:
    return sorted({path for path in paths if not any(inside(path, other) for other in paths if other != path)})


def _under_tmp(paths: list[str]) -> list[str]:
    """What must be brought back from under the private /tmp and /run for these paths to be there."""
    in_tmp = ["/".join(path.split("/")[:3]) for path in paths if path.startswith("/tmp/")]
    return [*in_tmp, *(path for path in paths if inside(path, "/run"))]
