"""Finds on whose behalf a seed is set, and keeps a list of those calls. Any Python from 3.7 on may run this."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

MAX_CALLS = 100
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# These run or draw the script. Their own seeds are none of its business.
_TOOLS = {"IPython", "ipykernel", "jupyter_client", "jupyter_core", "nbclient", "nbformat", "papermill", "traitlets"}
_TOOLS |= {"tornado", "zmq", "debugpy", "jedi", "ds_jupyter", "matplotlib", "seaborn", "pip"}
# Their seeds follow from one that is in the list already.
_FOLLOWERS = ("torch.utils.data", "torch.cuda", "torch.mps", "torch.xpu")
_DECORATORS = ("wrap", "inner", "decorat", "error_handler", "reraise")


class SeedLog:
    def __init__(self, folder: str, wrappers: dict[str, Any]) -> None:
        self.file = os.path.join(folder, "calls.tsv")
        self.wrappers = wrappers
        self.seen: set[tuple[object, ...]] = set()

    def admits(self, name: str) -> bool:
        """Whether the seed that is being set is to be mixed. If so, the call is noted."""
        found = self.callers(depth=2)
        if found:
            libraries, script = found
            if not any(_module(frame).startswith(_FOLLOWERS) for frame in libraries):
                is_split = any(_draws_data(frame) for frame in libraries) and not _is_fitting(libraries)
                self.note("split" if is_split else "seed", name, libraries, script)
        return bool(found)

    def note_split(self, name: str) -> None:
        found = self.callers(depth=1)
        if found and not _is_fitting(found[0]):
            self.note("split", name, *found)

    def callers(self, depth: int) -> tuple[list[FrameType], FrameType | None] | None:
        """The libraries' frames, innermost first, and the script's. A pool's worker has no frame of the script.

        `depth` wrappers lie between them and this log.
        None if the seed is mixed already, or is a tool's, or a library sets it while it is being imported.
        """
        frame: FrameType | None = sys._getframe(depth + 2)
        libraries: list[FrameType] = []
        while frame:
            file, module = frame.f_code.co_filename, _module(frame)
            if frame.f_globals is self.wrappers:
                if frame.f_code.co_name == "reseeded":
                    return None
            elif module.partition(".")[0] in _TOOLS:
                return (libraries, None) if libraries else None
            elif "site-packages" in file or "dist-packages" in file:
                if frame.f_code.co_name == "<module>" and module != "__main__":
                    return None
                libraries.append(frame)
            elif not (file.startswith((_STANDARD_LIBRARY, "<frozen")) or _is_go_between(frame)):
                is_worker = file == "<string>" and "spawn_main" in frame.f_code.co_names
                return libraries, None if is_worker else frame
            frame = frame.f_back
        return libraries, None

    def note(self, kind: str, name: str, libraries: list[FrameType], script: FrameType | None) -> None:
        place = (script.f_code.co_filename, script.f_lineno) if script else None
        public = [frame for frame in libraries if _is_public(frame.f_code.co_name)]
        entry = public[-1] if public and script else None
        if libraries and not script:
            name = _module(libraries[0]).partition(".")[0]
        key = (kind, place, entry.f_code if entry else name)
        if key in self.seen or len(self.seen) >= MAX_CALLS:
            return
        self.seen.add(key)
        self.write(kind, _name(entry) if entry else name, _place(*place) if place else "")

    def write(self, *fields: str) -> None:
        try:
            # One short write at the end of the file, so that processes do not mix their lines.
            with open(self.file, "ab", buffering=0) as file:
                file.write("\t".join(fields).encode(errors="replace") + b"\n")
        except OSError:
            pass


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_go_between(frame: FrameType) -> bool:
    """Our wrapper of a loader, or TensorFlow's rewritten copy of a function, whose file is named at random."""
    return _module(frame) == "ds_reseed_models" or "__autograph_generated_file" in frame.f_code.co_filename


def _draws_data(frame: FrameType) -> bool:
    name = frame.f_code.co_name
    is_generator = name.startswith("make_") and _module(frame).startswith("sklearn.datasets")
    return is_generator or name in ("train_test_split", "split_dataset") or _module(frame).endswith("selection._split")


def _is_fitting(libraries: list[FrameType]) -> bool:
    """A model that sets some of its training data aside, as for early stopping, leaves the test set alone."""
    return any(f.f_code.co_name in ("fit", "fit_transform") and _module(f).startswith("sklearn.") for f in libraries)


def _is_public(name: str) -> bool:
    return name == "__init__" or not (name.startswith(("_", "<")) or any(word in name for word in _DECORATORS))


def _name(frame: FrameType) -> str:
    owner, name = frame.f_locals.get("self"), frame.f_code.co_name
    if owner is None:
        return f"torch.{name}" if _module(frame) == "torch.random" else name
    return type(owner).__name__ if name == "__init__" else f"{type(owner).__name__}.{name}"


def _place(file: str, line: int) -> str:
    if file.startswith("<") or os.path.basename(os.path.dirname(file)).startswith("ipykernel_"):
        return "" if file == "<string>" else f"line {line} of a cell"
    return f"{os.path.basename(file)}:{line}"
