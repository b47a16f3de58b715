"""Names for paths outside the project, so that they can be listed and kept like those inside it. Pure.

`../out` is `@parent/out`, `~/model.pt` is `@home/model.pt`, and `/scratch/a` is `@root/scratch/a`.
"""

import os
from collections.abc import Callable, Iterable

_ANCHORS = ("@root", "@home", "@parent")


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder.endswith("/") else f"{folder}/")


def inside_any(folders: Iterable[str]) -> Callable[[str], bool]:
    prefixes = tuple(os.path.join(folder, "") for folder in folders)
    return lambda path: f"{path}/".startswith(prefixes)


def is_external(name: str) -> bool:
    return name.partition("/")[0] in _ANCHORS


class Names:
    """All paths are absolute, with their links resolved."""

    def __init__(self, project: str, home: str) -> None:
        self._project = project
        self._folders = dict(zip(_ANCHORS, ("/", home or "/", os.path.dirname(project)), strict=True))

    def of(self, path: str) -> str:
        if inside(path, self._project):
            return os.path.relpath(path, self._project)
        around = (anchor for anchor, folder in self._folders.items() if inside(path, folder))
        anchor = max(around, key=lambda each: len(self._folders[each]))
        return os.path.normpath(os.path.join(anchor, os.path.relpath(path, self._folders[anchor])))

    def path(self, name: str) -> str:
        anchor, _, rest = name.partition("/")
        return os.path.normpath(os.path.join(self._folders[anchor], rest))
