"""A folder that holds a job's copy of the snapshot and whatever the job then writes."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress

from ds_jupyter.workspace.isolation.plan import Plan, names_in

Stamp = tuple[int, int, int, int]
# Nothing that a job leaves in these is its result.
_NOT_KEPT = frozenset({"__pycache__", ".git", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"})


class Layer:
    """`prefix` is the path in the project that the folder stands for."""

    def __init__(self, folder: str, prefix: str = "") -> None:
        self.folder, self.prefix = folder, prefix
        self.before: dict[str, Stamp] = {}
        self.folders: set[str] = set()

    def place(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, os.path.relpath(path or ".", self.prefix or ".")))

    def stamp(self) -> None:
        for path, found in self._walk():
            if stat.S_ISDIR(found.st_mode):
                self.folders.add(path)
            else:
                self.before[path] = _stamp(found)

    @property
    def files(self) -> list[str]:
        """Those that it held at the start."""
        return [path for path, (mode, *_) in self.before.items() if stat.S_ISREG(mode)]

    def had_link(self, path: str) -> bool:
        return path in self.before and stat.S_ISLNK(self.before[path][0])

    def changes(self) -> tuple[list[str], list[str]]:
        """The files that were written since `stamp`, and those that were deleted."""
        now = {path: found for path, found in self._walk() if not stat.S_ISDIR(found.st_mode)}
        differing = {path: found.st_mode for path, found in now.items() if self.before.get(path) != _stamp(found)}
        written = [path for path, mode in differing.items() if stat.S_ISREG(mode) or stat.S_ISLNK(mode)]
        # An overlay marks a deleted file with a character device.
        deleted = [path for path, mode in differing.items() if stat.S_ISCHR(mode)]
        deleted += [path for path, (mode, *_) in self.before.items() if path not in now and not stat.S_ISCHR(mode)]
        return written, [*deleted, *(path for path in self.folders if not os.path.lexists(self.place(path)))]

    def new_folders(self) -> list[str]:
        return [path for path, found in self._walk() if stat.S_ISDIR(found.st_mode) and path not in self.folders]

    def _leaves_out(self, path: str, place: str) -> bool:
        return False

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        pending = [(self.folder, self.prefix)]
        while pending:
            folder, prefix = pending.pop()
            for name in set(names_in(folder)) - _NOT_KEPT:
                place, path = os.path.join(folder, name), os.path.join(prefix, name)
                if self._leaves_out(path, place):
                    continue
                yield path, (found := os.lstat(place))
                if stat.S_ISDIR(found.st_mode):
                    pending.append((place, path))


class ExternalLayer(Layer):
    """One that stands for a folder outside the project. `inner` is the name in it of another layer's folder."""

    def __init__(self, folder: str, real: str, plan: Plan, inner: str = "") -> None:
        super().__init__(folder, real)
        self._names, self._home, self._inner = plan.names, plan.home, os.path.join(real, inner)

    def place(self, path: str) -> str:
        return super().place(self._names.path(path))

    def _leaves_out(self, path: str, place: str) -> bool:
        # A hidden file in the home folder is a tool's history or login, and no result.
        folder, name = os.path.split(path)
        return path == self._inner or (folder == self._home and name.startswith(".") and os.path.isfile(place))

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        return ((self._names.of(path), found) for path, found in super()._walk())


def handed_outside(plan: Plan) -> dict[str, str]:
    """The files that a job is given for paths outside the project, by those paths. The view has taken the others."""
    given = Layer(plan.given)
    return {plan.names.path(name): given.place(name) for name in given.changes()[0]}


def _stamp(found: os.stat_result) -> Stamp:
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns


def clear_way(root: str, path: str) -> str:
    """Make the folders that lead to `path`, in place of any link or file on the way. Returns its place."""
    place = root
    os.makedirs(root, exist_ok=True)
    for name in path.split("/")[:-1]:
        place = os.path.join(place, name)
        if os.path.islink(place) or os.path.isfile(place):
            os.unlink(place)
        with suppress(FileExistsError):
            os.mkdir(place)
    return os.path.join(root, path)


def is_direct(root: str, path: str) -> bool:
    """Whether no link lies on the way from `root` to `path`."""
    parent = os.path.dirname(path)
    return os.path.realpath(os.path.join(root, parent)) == os.path.normpath(
        os.path.join(os.path.realpath(root), parent)
    )


def remove(place: str) -> None:
    """A file, a link or a whole folder, also one that has been made read-only."""
    if os.path.isdir(place) and not os.path.islink(place):
        shutil.rmtree(place, ignore_errors=True)
        if os.path.exists(place):
            os.chmod(place, 0o700)
            for name in os.listdir(place):
                remove(os.path.join(place, name))
            os.rmdir(place)
    elif os.path.lexists(place):
        os.unlink(place)
