"""Notes the trained models that a reseeded run loads from the project. A redrawn test set may hold their training data.

Any Python from 3.7 on may run this, but 3.7 does not report the files that it opens.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_MODELS, _HEAD_BYTES = 20, 1 << 18
_MODELS = (".ckpt", ".safetensors", ".keras", ".weights.h5")
_MODELS_OR_DATA = (".pt", ".pth", ".pth.tar", ".bin", ".pkl", ".pickle", ".joblib", ".sav", ".h5", ".hdf5")
_NAMED_AS_MODEL = r"(?i)(model|weights|checkpoint)[-_\d]*\.[^/]*$"
# A pickled estimator, a Keras file, or a key of torch's `state_dict`.
_HOLDS_MODEL = (
    rb"sklearn\.(?!datasets|feature_extraction|impute|preprocessing|utils)|(xgboost|lightgbm|catboost)\.[a-z]"
    rb"|torch\.nn\.|keras\.src|keras_version|(\.|\x06\0\0\0)weight[qr\x94]"
)
# An environment, or a hub's cache.
_NOT_THE_USERS = r"(^|/)(\.cache/|site-packages/|models--|hub/checkpoints/)"


class ModelLog:
    def __init__(self, write: Callable[..., None], roots: list[str]) -> None:
        self.write = write
        self.roots = [root.rstrip("/") + "/" for root in roots if root]
        self.began = time.time()
        self.seen: set[str] = set()
        self.count = 0

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
            self.note(arguments[0])

    def note(self, given: object, is_model: bool = False) -> None:
        try:
            path = os.fsdecode(given)  # type: ignore[arg-type]
            if not (is_model or path.endswith(_MODELS + _MODELS_OR_DATA)) or self.count >= MAX_MODELS:
                return
            path = os.path.abspath(path)
            name = next((path[len(root) :] for root in self.roots if path.startswith(root)), None)
            if not name or name in self.seen or os.path.getmtime(path) >= self.began:
                return
            self.seen.add(name)
            import re

            is_model = is_model or name.endswith(_MODELS) or bool(re.search(_NAMED_AS_MODEL, name))
            if not re.search(_NOT_THE_USERS, name) and (is_model or re.search(_HOLDS_MODEL, _head(path))):
                self.count += 1
                self.write("model", name)
        except (OSError, TypeError, ValueError):
            pass

    def watch(self, owner: Any, attribute: str, keyword: str, at: int, is_model: bool = True) -> None:
        """For a loader whose compiled code opens the file, which comes as the argument `at` or by `keyword`."""
        import functools

        call = getattr(owner, attribute)

        @functools.wraps(call, updated=())
        def load(*arguments: Any, **keywords: Any) -> Any:
            self.note(arguments[at] if len(arguments) > at else keywords.get(keyword), is_model)
            return call(*arguments, **keywords)

        setattr(owner, attribute, load)

    def loaders(self) -> dict[str, Callable[[Any], None]]:
        return {
            "xgboost.core": lambda core: self.watch(core.Booster, "load_model", "fname", 1),
            "lightgbm.basic": lambda basic: self.watch(basic.Booster, "__init__", "model_file", 3),
            "safetensors": lambda safetensors: self.watch(safetensors, "safe_open", "filename", 0),
            "h5py": lambda h5py: self.watch(h5py.File, "__init__", "name", 1, is_model=False),
        }


def _head(path: str) -> bytes:
    """How a file begins, also if joblib has compressed it."""
    import zlib

    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, _HEAD_BYTES)
    except zlib.error:
        return head


def watch_models(write: Callable[..., None], roots: list[str]) -> dict[str, Callable[[Any], None]]:
    """Returns the changes that libraries need when they are imported."""
    log = ModelLog(write, roots)
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(log.audit)
    return log.loaders()
