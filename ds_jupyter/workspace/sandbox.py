"""What commands that nobody approved may read and write. The file tools keep to the same bounds."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ds_jupyter.core.folder import QuestFolder, home
from ds_jupyter.core.settings import load_settings
from ds_jupyter.jobs.detach import PACKAGE
from ds_jupyter.jobs.interpreter import describe
from ds_jupyter.workspace import credentials
from ds_jupyter.workspace.isolation import bubblewrap
from ds_jupyter.workspace.isolation.plan import names_in

_PATH_VARIABLES = ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "CUDA_HOME", "JAVA_HOME", "SSL_CERT_FILE"]
_PATH_VARIABLES += ["REQUESTS_CA_BUNDLE", "R_LIBS_USER", "NLTK_DATA"]
# What a program in `bin` or `shims` has beside that folder.
_PROGRAM_FOLDERS = ("lib", "lib64", "libexec", "versions", "version", "plugins", "pyenv.d")
_TOOLCHAINS = (".rustup", ".julia/packages", ".julia/artifacts", ".keras/datasets", ".keras/models")
_LIBRARY_FOLDERS = ("R", "nltk_data", "tensorflow_datasets", "gensim-data", "seaborn-data")
_INSTALLER_SETTINGS = (".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml")
_PASSWORD = re.compile(rb"://[^/\s@]{16,}@|://[^/\s@]*:[^/\s@]*@|(?i:extraheader|password|token)\s*=")
_OWN_CACHES = ("MPLCONFIGDIR", "TRITON_CACHE_DIR", "KERAS_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR")


def unavailable() -> str | None:
    """Why there is no sandbox, or None if there is one."""
    return bubblewrap.unavailable() if load_settings().sandbox else "the `sandbox` setting is off"


def secret_paths(quest: QuestFolder, project: Path, variables: Mapping[str, str]) -> list[Path]:
    """What stays closed even inside a folder that a run needs: keys, Jupyter's token, and what the user lists."""
    from jupyter_core.paths import jupyter_config_dir, jupyter_runtime_dir

    named = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_TOKEN_FILE", "HF_TOKEN_PATH", "KUBECONFIG", "NETRC"]
    named += ["GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE"]
    quests = [quest, *(QuestFolder(quest.root.parent / name) for name in names_in(str(quest.root.parent)))]
    paths = [
        *(home(), Path(jupyter_runtime_dir()), Path(jupyter_config_dir())),
        *(path for each in quests for path in (each.vault, each.private / "environments")),
        *(Path(variables[name]) for name in named if variables.get(name)),
        *(model_caches(variables)["HF_HOME"] / name for name in ("token", "stored_tokens")),
        *(path for path in [project / ".git/config"] if _PASSWORD.search(credentials.read_small(path))),
        *(project / Path(name).expanduser() for name in load_settings().sandbox_hidden),
    ]
    return [path.resolve() for path in paths]


def hidden_in_home() -> list[Path]:
    return [(Path.home() / name).resolve() for name in names_in(str(Path.home())) if name.startswith(".")]


def model_caches(variables: Mapping[str, str]) -> dict[str, Path]:
    users = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    usual = {"HF_HOME": users / "huggingface", "TORCH_HOME": users / "torch"}
    usual["SCIKIT_LEARN_DATA"] = Path.home() / "scikit_learn_data"
    named = {name: Path(variables[name]) for name in ("HF_HUB_CACHE", "HF_DATASETS_CACHE") if variables.get(name)}
    return {name: Path(variables.get(name) or path) for name, path in usual.items()} | named


def needed_paths(python: str, variables: Mapping[str, str]) -> list[Path]:
    """What a run needs to start its programs, wherever that is."""
    listed = [Path(entry) for name in _PATH_VARIABLES for entry in variables.get(name, "").split(os.pathsep) if entry]
    beside = (path.parent / name for path in listed if path.name in ("bin", "shims") for name in _PROGRAM_FOLDERS)
    settings = (Path.home() / name for name in _INSTALLER_SETTINGS)
    paths = [
        *(PACKAGE, Path(python), *map(Path, describe(python).folders), *listed, *beside),
        *(Path.home() / name for name in (*_TOOLCHAINS, *_LIBRARY_FOLDERS)),
        *_editable_installs(python),
        *(path for path in settings if not _PASSWORD.search(credentials.read_small(path))),
        *(Path(name).expanduser() for name in load_settings().sandbox_readable),
    ]
    return [path for path in paths if path.is_absolute() and path != Path.home() and path.exists()]


def _editable_installs(python: str) -> Iterator[Path]:
    """One with a finder of its own is not on `sys.path`."""
    for folder in describe(python).search_path:
        for name in (name for name in names_in(folder) if name.endswith(".dist-info")):
            with suppress(OSError, ValueError, LookupError, TypeError):
                origin = json.loads(Path(folder, name, "direct_url.json").read_bytes())
                yield from [Path(unquote(urlsplit(origin["url"]).path))] if origin["dir_info"]["editable"] else []


def rules(
    quest: QuestFolder,
    project: Path,
    python: str,
    variables: dict[str, str],
    *,
    scratch: Path,
    tmp: Path,
    tools: Iterable[str],
    hidden: Iterable[Path],
) -> dict[str, list[str]]:
    """The sandbox of one job, for `bubblewrap.wrap`. Its `variables` are pointed at the caches that it may write."""
    settings, own = load_settings(), scratch / "cache"
    secret = [*secret_paths(quest, project, variables), *credentials.beside(project), *hidden]
    # Loading a cached model can run code, so a stranger's rerun may not write where the user's are kept.
    usual = model_caches(variables)
    caches = {} if quest.rerun.exists() else {name: path.resolve() for name, path in usual.items() if path.is_dir()}
    # A poisoned package cache would reach the user's own installs.
    variables |= {name: str(own / name.lower()) for name in (*_OWN_CACHES, *usual)}
    variables |= {"XDG_CACHE_HOME": str(own), "TMPDIR": "/tmp", **{name: str(path) for name, path in caches.items()}}
    for folder in (own, tmp):
        folder.mkdir(parents=True, exist_ok=True)
    writable = [Path(name).expanduser().resolve() for name in settings.sandbox_writable]
    # A path in the quest may be a link of the agent's, which must not choose what is uncovered.
    needed = [path for path in needed_paths(python, variables) if not path.is_relative_to(quest.root)]
    needed += [project, quest.root, *writable, *caches.values()]
    return {
        "options": [] if settings.sandbox_network else ["--unshare-net"],
        "tmp": [str(tmp)],
        "needed": _names(form for path in needed for form in (path, path.resolve())),
        "closed": _names(hidden_in_home()),
        "secret": _names(secret),
        "writable": _names(writable),
        "caches": _names(path for path in caches.values() if not any(map(path.is_relative_to, [project, *writable]))),
        "mounts": _bytecode_mounts(own / "bytecode", project, tools, variables) if _lacks_bytecode(python) else [],
    }


def _names(paths: Iterable[Path]) -> list[str]:
    return sorted(set(map(str, paths)))


@cache
def _lacks_bytecode(python: str) -> bool:
    """As after `uv pip install`. Read-only, such an environment would be compiled anew by every job."""
    packages = Path(python).parent.parent.glob("lib/python*/site-packages/*/__init__.py")
    return sum(not (package.parent / "__pycache__").exists() for package in packages) > 2


def _bytecode_mounts(prefix: Path, project: Path, tools: Iterable[str], variables: dict[str, str]) -> list[str]:
    """Jobs share compiled libraries, and never the project's own code, which has the same paths in every idea."""
    variables["PYTHONPYCACHEPREFIX"] = str(prefix)
    mirror = Path(f"{prefix}{project}")
    shared = [mirror / tool for tool in tools if not tool.endswith(".git")]
    for folder in (mirror, *shared):
        if not folder.resolve().is_relative_to(prefix.parent.resolve()):
            del variables["PYTHONPYCACHEPREFIX"]
            return []
        folder.mkdir(parents=True, exist_ok=True)
    # With a prefix Python ignores the bytecode that exists, so it must be free to write its own there.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return ["--tmpfs", str(mirror), *(word for folder in shared for word in ("--bind", str(folder), str(folder)))]
