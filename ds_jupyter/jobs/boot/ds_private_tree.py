"""Keeps a Python job inside its private tree, on hosts where no overlay does that.

`sitecustomize` loads this, so any Python from 3.8 on may run it. It sends imports of the project to the tree, gives
the job a file of its own where it writes through a link to the user's data or to a folder beside the project, and
refuses the user's other files.
"""

from __future__ import annotations

import errno
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_WRITES = os.O_WRONLY | os.O_RDWR
# For each event that changes a folder, which of its arguments are paths.
_CHANGES = {"os.mkdir": (0,), "os.remove": (0,), "os.rmdir": (0,), "os.rename": (0, 1), "os.symlink": (1,)}
_CHANGES.update({"os.link": (1,), "shutil.rmtree": (0,)})


def _inside(path: str, folders: list[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def _would_work(path: str, creates: bool) -> bool:
    """Whether the write would have gone through outside a run. If not, the script knows what to do about it."""
    while creates and not os.path.lexists(path):
        path = os.path.dirname(path)
    try:
        found = os.lstat(path)
    except OSError:
        return False
    return os.geteuid() in (0, found.st_uid) or bool(found.st_mode & 0o022)


class PrivateTree:
    def __init__(self, rules: dict[str, Any]) -> None:
        self.tree: str = rules["tree"]
        self.project: str = rules["project"]
        self.rules = rules
        # The folders that a link is made private in, the innermost first.
        self.tops: list[str] = [self.tree, *rules["around"]]
        self.sources: list[str] = [*rules["sources"], *rules["around"].values()]
        # What it may write outside the project.
        self.free: list[str] = [*(rules["free"] or ["/"]), *rules["open"]]
        self.shared = [os.path.join(self.project, path) for path in rules["shared"]]
        self.absent = [os.path.join(self.project, path) for path in rules["absent"]]

    def moved(self, path: str) -> str:
        """Where the tree has one of the user's paths."""
        if not _inside(path, [self.project]) or _inside(path, self.rules["open"]):
            return path
        return self.tree + path[len(self.project) :]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """An editable install may have a finder of its own, which knows the project's real path."""
        from importlib.util import spec_from_file_location

        sys.path[:] = [entry if _inside(entry, self.shared) else self.moved(entry) for entry in map(str, sys.path)]
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)  # type: ignore[arg-type]
        if spec and spec.origin and not _inside(spec.origin, self.shared) and self.moved(spec.origin) != spec.origin:
            return spec_from_file_location(name, self.moved(spec.origin))
        return spec

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            self.check(arguments[0], writes=bool(arguments[2] & _WRITES), keeps=not arguments[2] & os.O_TRUNC)
        elif event == "os.truncate" and not isinstance(arguments[0], int):
            self.check(arguments[0], writes=True)
        elif event in _CHANGES and arguments[-1] in (None, -1):
            for position in _CHANGES[event]:
                path, last, making = arguments[position], event == "shutil.rmtree", event == "os.mkdir"
                self.check(path, writes=True, last=last, making=making, creates=making or position == 1)

    def check(
        self,
        given: Any,
        *,
        writes: bool,
        keeps: bool = True,
        last: bool | None = None,
        making: bool = False,
        creates: bool = True,
    ) -> None:
        path = os.path.abspath(os.fsdecode(given))
        if "__pycache__" in path or (making and os.path.exists(path)):
            return
        if top := next((top for top in self.tops if _inside(path, [top])), None):
            if writes:
                self.make_private(top, path, keeps, last is not False)
        elif self.moved(path) != path and (writes or self.is_other(path)):
            self.refuse(
                f"it used {path[len(self.project) + 1 :]} by its absolute path, which leads to your own file, and "
                "this host cannot redirect that. Use a relative path",
                path,
            )
        if writes and not _inside(path, ["/dev", "/proc"]):
            folder, name = os.path.split(path)
            real = os.path.join(os.path.realpath(folder), name) if last is False else os.path.realpath(path)
            if self.is_closed(real) and _would_work(real, creates):
                self.refuse(self.rules["advice"].replace("{}", real), path)

    def is_closed(self, path: str) -> bool:
        """A library that cannot make its hidden folder in the home folder often does without, so that is left to it."""
        return not _inside(path, [*self.free, self.tree]) and not path.startswith(self.rules["home"] + "/.")

    def refuse(self, why: str, path: str) -> None:
        with open(self.rules["refusals"], "a", errors="replace") as file:
            file.write(why + "\n")
        raise PermissionError(errno.EACCES, f"ds_jupyter: {why}", path)

    def is_other(self, path: str) -> bool:
        """Whether reading the user's file would give something else than reading the tree's."""
        if os.path.isdir(path) or not (os.path.exists(path) or os.path.exists(self.moved(path))):
            return False
        if _inside(path, self.absent) or not (os.path.exists(path) and os.path.exists(self.moved(path))):
            return True
        theirs, ours = os.stat(path), os.stat(self.moved(path))
        return (theirs.st_size, theirs.st_mtime_ns) != (ours.st_size, ours.st_mtime_ns)

    def make_private(self, top: str, path: str, keeps: bool, last: bool) -> None:
        """Replace each link to the user's data on the way to `path`: a folder by one of links, a file by a copy."""
        place = top
        names = path[len(top) + 1 :].split("/")
        for name in names if last else names[:-1]:
            place = os.path.join(place, name)
            source = os.readlink(place) if os.path.islink(place) else ""
            if not self.is_users(source):
                continue
            draft = f"{place}.{os.getpid()}.part"
            if os.path.isdir(source):
                os.mkdir(draft)
                for inner in os.listdir(source):
                    os.symlink(os.path.join(source, inner), os.path.join(draft, inner))
            else:
                import shutil

                shutil.copyfile(source if keeps else os.devnull, draft)
            os.unlink(place)
            os.rename(draft, place)

    def is_users(self, source: str) -> bool:
        if self.tree != self.project and _inside(source, self.tops):
            return False
        return _inside(source, self.rules["sources"]) or (_inside(source, self.sources) and self.is_closed(source))


def install(rules_file: str) -> None:
    with open(rules_file) as file:
        tree = PrivateTree(json.load(file))
    if tree.tree != tree.project:
        import importlib.util  # noqa: F401 (the finder needs it, and must not be asked for it)

        sys.meta_path.insert(0, tree)
    sys.addaudithook(tree.audit)
