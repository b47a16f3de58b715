"""Finding the project around the folder that the user works in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ds_jupyter.errors import DsError
from ds_jupyter.workspace.isolation.names import Names

MARK = ".dsroot"
# The nearest folder with a mark of the first kind, or failing that of the next.
_MARKS = ((MARK,), (".git", ".hg"), (".dsignore", "pyproject.toml", "setup.py", "Project.toml", "DESCRIPTION"))


@dataclass(frozen=True)
class Project:
    root: Path
    # Where commands start, from the root.
    subfolder: str = ""

    @classmethod
    def around(cls, folder: Path) -> Self:
        folder = folder.resolve()
        candidates = [path for path in (folder, *folder.parents) if not is_too_wide(path)]
        marked = (path for marks in _MARKS for path in candidates if any(os.path.exists(path / m) for m in marks))
        return cls.of(next(marked, folder), folder)

    @classmethod
    def of(cls, root: Path, folder: Path) -> Self:
        return cls(root, "/".join(folder.relative_to(root).parts))

    @classmethod
    def recorded(cls, folder: Path, subfolder: str) -> Self:
        """The project whose `subfolder` is `folder`. In a rerun, `folder` may be the root itself."""
        folder, parts = folder.resolve(), Path(subfolder).parts
        return cls(
            folder.parents[len(parts) - 1] if parts and folder.parts[-len(parts) :] == parts else folder, subfolder
        )

    @property
    def folder(self) -> Path:
        return self.root / self.subfolder

    def name_of(self, given: str) -> str:
        """A path as it was typed, from the root. It stays absolute if it is neither in the project nor beside it."""
        path = Path(os.path.normpath(self.folder / Path(given).expanduser()))
        is_near = path.is_relative_to(self.root) or (given.startswith("../") and path.is_relative_to(self.root.parent))
        return os.path.relpath(path, self.root) if is_near else str(path)

    def name_in_view(self, name: str) -> str:
        """What a run's view calls a path that `name_of` gave."""
        names = Names(str(self.root), os.path.realpath(Path.home()))
        return names.of(os.path.realpath(self.root / name)) if is_outside(name) else name

    def require_bounded(self) -> None:
        if is_too_wide(self.root):
            raise DsError(
                f"{self.root} is your home folder or one that others share, so it is not taken for a project. "
                f"Work in the project's own folder, or put an empty file named {MARK} here if this is it."
            )


def is_too_wide(folder: Path) -> bool:
    is_wide = Path.home().resolve().is_relative_to(folder) or str(folder) in ("/tmp", "/private/tmp")
    return is_wide and not os.path.exists(folder / MARK)


def is_outside(name: str) -> bool:
    return os.path.isabs(name) or name.split("/")[0] == ".."
