"""Confining commands that nobody approved, with bubblewrap, and the same bounds for the file tools."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from ds_jupyter.jobs.detach import PACKAGE
from ds_jupyter.store.folder import QuestFolder, home
from ds_jupyter.store.settings import load_settings

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".pypirc", ".npmrc"),
    *(".config/gh", ".config/gcloud", ".config/kaggle", ".kaggle", ".claude", ".claude.json", ".codex", ".gemini"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface", ".env", ".ds_jupyter"),
    # People export keys in these, and their histories repeat them.
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".bash_history", ".zsh_history"),
    ".ipython",
)
# By name, because a Slurm job's node has devices that the machine it is sent from lacks.
_GPU_DEVICES = (
    *(f"nvidia{end}" for end in (*range(16), "ctl", "-uvm", "-uvm-tools", "-modeset", "-caps", "-caps-imex-channels")),
    *("dri", "kfd", "dxg", "accel", "infiniband"),
)
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/")
_TMP = Path("/tmp")


def unavailable() -> str | None:
    """Why there is no sandbox, or None if there is one."""
    if not load_settings().sandbox:
        return "the `sandbox` setting is off"
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed"


@cache
def _probe(program: str) -> str | None:
    done = subprocess.run([program, *_ISOLATION, "--dev", "/dev", "--proc", "/proc", "true"], capture_output=True)
    return f"bubblewrap does not work here ({done.stderr.decode().strip()})" if done.returncode else None


def private_paths(quest: QuestFolder, project: Path, variables: Mapping[str, str]) -> list[Path]:
    """What the agent may not read: keys, Jupyter's token and connection files, and what the user lists."""
    from jupyter_core.paths import jupyter_config_dir, jupyter_runtime_dir

    named = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_TOKEN_FILE", "HF_TOKEN_PATH")
    paths = [
        *(home(), Path(jupyter_runtime_dir()), Path(jupyter_config_dir()), quest.private / "environments"),
        *(Path(variables[name]) for name in named if variables.get(name)),
        *(Path(variables["HF_HOME"], name) for name in ("token", "stored_tokens") if variables.get("HF_HOME")),
        *(Path.home() / name for name in _CREDENTIALS),
        *(path for path in project.glob(".env*") if path.is_file()),
        *(project / Path(name).expanduser() for name in load_settings().sandbox_hidden),
    ]
    return [path.resolve() for path in paths]


def cache_variables(
    scratch: Path, python: str, variables: Mapping[str, str], *, share: bool = True
) -> tuple[dict[str, str], list[Path]]:
    """Caches move into the quest, since a poisoned package cache would reach the user's own installs.

    Downloaded models and data sets are large, so with `share` the user's existing folders for them are used.
    """
    cache_home = scratch / "cache"
    users = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    shared = {
        "HF_HOME": users / "huggingface",
        "TORCH_HOME": users / "torch",
        "SCIKIT_LEARN_DATA": Path.home() / "scikit_learn_data",
    }
    changed = {"XDG_CACHE_HOME": str(cache_home), "TMPDIR": str(_TMP)}
    for name in ("MPLCONFIGDIR", "TRITON_CACHE_DIR", "KERAS_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", *shared):
        changed[name] = str(cache_home / name.lower())
    if _lacks_bytecode(python):
        changed["PYTHONPYCACHEPREFIX"] = str(cache_home / "bytecode")
    if not share:
        return changed, []
    existing = {name: path for name, usual in shared.items() if (path := Path(variables.get(name) or usual)).is_dir()}
    return changed | {name: str(path) for name, path in existing.items()}, list(existing.values())


@cache
def _lacks_bytecode(python: str) -> bool:
    """As after `uv pip install`. Read-only, such an environment would be compiled anew by every job."""
    packages = Path(python).parent.parent.glob("lib/python*/site-packages/*/__init__.py")
    return sum(not (package.parent / "__pycache__").exists() for package in packages) > 2


def wrap(
    argv: Sequence[str],
    quest: QuestFolder,
    *,
    cwd: Path,
    scratch: Path,
    needed: Iterable[Path],
    writable: Iterable[Path],
    hidden: Iterable[Path],
) -> list[str]:
    """`argv` with everything read-only but `writable`. Later mounts lie on top of earlier ones."""
    settings = load_settings()
    for name in ("tmp", "cache"):
        (scratch / name).mkdir(parents=True, exist_ok=True)
    line = [shutil.which("bwrap") or "bwrap", *_ISOLATION, "--dev", "/dev", "--proc", "/proc"]
    if not settings.sandbox_network:
        line.append("--unshare-net")

    def mount(option: str, paths: Iterable[Path]) -> None:
        for path in dict.fromkeys(paths):
            line.extend([option, str(path), str(path)])

    devices = Path("/dev")
    mount("--dev-bind-try", [*map(devices.joinpath, _GPU_DEVICES), *devices.glob("nvidia*"), *devices.glob("accel*")])
    # /run and /tmp hold the sockets of services that would run anything outside: docker, systemd, tmux.
    line += ["--tmpfs", "/run", "--bind", str(scratch / "tmp"), str(_TMP)]
    resolver = Path(os.path.realpath("/etc/resolv.conf"))
    # A path in the quest may be a link of the agent's, which must not choose what is uncovered.
    needed = [path for path in needed if not path.is_relative_to(quest.root)]
    mount("--ro-bind-try", _covered([resolver, PACKAGE, quest.root, *needed]))
    mount("--bind-try", (Path(name).expanduser().resolve() for name in settings.sandbox_writable))
    mount("--ro-bind", [quest.root])
    mount("--bind-try", (path.resolve() for path in [scratch / "cache", *writable]))
    hidden = sorted({path for path in hidden if path.exists() and not cwd.is_relative_to(path)})
    for path in hidden:
        if not any(path != other and path.is_relative_to(other) for other in hidden):
            line += (
                ["--tmpfs", str(path), "--remount-ro", str(path)]
                if path.is_dir()
                else ["--ro-bind", os.devnull, str(path)]
            )
    return [*line, "--chdir", str(cwd), "--", *argv]


def _covered(paths: Iterable[Path]) -> list[Path]:
    """What must be brought back from under the private /tmp and /run for these paths to be there."""
    back = []
    for path in (form for given in paths if given.is_absolute() for form in (given, given.resolve())):
        if path.is_relative_to(_TMP) and path != _TMP:
            back.append(Path(*path.parts[:3]))
        elif path.is_relative_to("/run"):
            back.append(path)
    return back
