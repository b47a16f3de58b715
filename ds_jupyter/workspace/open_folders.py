"""The folders outside the project that measured runs share and write for real: devices, tools and their downloads."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ds_jupyter.core.folder import home
from ds_jupyter.core.settings import load_settings
from ds_jupyter.jobs.interpreter import describe
from ds_jupyter.workspace.isolation.names import inside, inside_any
from ds_jupyter.workspace.isolation.plan import names_in

_SYSTEM = ("/dev", "/proc", "/sys", "/run/lock", "/run/user", "/tmp/nvidia-mps", "/var/spool/slurmd")
# Folders that a tool makes when it is first used, from the home folder, by the variable that moves them.
_MADE_ON_FIRST_USE = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local",
    "CUDA_CACHE_PATH": ".nv",
    "TRITON_CACHE_DIR": ".triton",
    "CUPY_CACHE_DIR": ".cupy",
    "KERAS_HOME": ".keras",
    "IPYTHONDIR": ".ipython",
    "SCIKIT_LEARN_DATA": "scikit_learn_data",
    "NLTK_DATA": "nltk_data",
    "TFDS_DATA_DIR": "tensorflow_datasets",
    "GENSIM_DATA_DIR": "gensim-data",
}
_VARIABLES = [*_MADE_ON_FIRST_USE, "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TORCHINDUCTOR_CACHE_DIR"]
_VARIABLES += ["HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_DATASETS_CACHE", "TRANSFORMERS_CACHE"]
_VARIABLES += ["SENTENCE_TRANSFORMERS_HOME", "TORCH_HOME", "TORCH_EXTENSIONS_DIR", "TFHUB_CACHE_DIR", "KAGGLEHUB_CACHE"]
_VARIABLES += ["TIKTOKEN_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "SEABORN_DATA"]
_VARIABLES += ["PIP_CACHE_DIR", "UV_CACHE_DIR", "CONDA_PREFIX", "CONDA_PKGS_DIRS", "CCACHE_DIR", "CARGO_HOME", "GOPATH"]
_VARIABLES += ["JULIA_DEPOT_PATH", "R_LIBS_USER", "WANDB_CACHE_DIR", "APPTAINER_CACHEDIR", "CUDA_MPS_PIPE_DIRECTORY"]
_ON_MACOS = [f"Library/{name}" for name in ("Caches", "Application Support", "Jupyter", "Logs")]
# These would be in the temporary folder, of which each run has its own.
_KEPT_IN_TEMP = ("TORCHINDUCTOR_CACHE_DIR", "TFHUB_CACHE_DIR", "TIKTOKEN_CACHE_DIR")


def for_run(project: str, python: str, variables: dict[str, str]) -> list[str]:
    """A run cannot add to the home folder, so `variables` send a tool that has no folder there yet to the cache."""
    users = users_home(variables)
    cache = variables.get("XDG_CACHE_HOME") or os.path.join(users, ".cache")
    unmade = [name for name, folder in _MADE_ON_FIRST_USE.items() if not os.path.isdir(os.path.join(users, folder))]
    for name in (*unmade, *_KEPT_IN_TEMP):
        variables.setdefault(name, os.path.join(cache, "ds_jupyter", name.lower()))
    named = [cache, *(path for name in _VARIABLES for path in variables.get(name, "").split(os.pathsep))]
    named = [path for path in named if os.path.isabs(path)]
    for path in named:
        if not os.path.isdir(path) and not inside(os.path.realpath(path), project):
            with suppress(OSError):
                os.makedirs(path)
    tools = {*named, *_in_home(users), *describe(python).prefixes, str(home())}
    found = {os.path.realpath(path) for path in tools if os.path.isdir(path)}
    found = {path for path in found if not inside(project, path) and not inside(users, path)} | {*_SYSTEM, *chosen()}
    found = {path for path in found if not inside(path, project)}
    is_covered = inside_any(found)
    return sorted(path for path in found if path == "/" or not is_covered(os.path.dirname(path)))


def chosen() -> list[str]:
    return [os.path.realpath(os.path.expanduser(name)) for name in load_settings().sandbox_writable]


def users_home(variables: dict[str, str]) -> str:
    return os.path.realpath(variables.get("HOME") or os.path.expanduser("~"))


def _in_home(users: str) -> Iterator[str]:
    hidden = (name for name in names_in(users) if name.startswith("."))
    return (os.path.join(users, name) for name in (*hidden, *_MADE_ON_FIRST_USE.values(), *_ON_MACOS))
