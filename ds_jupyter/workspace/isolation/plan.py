"""What the launcher of a job asks of its view, and what the view reports back."""

import os
from collections.abc import Iterable
from functools import cached_property

from ds_jupyter.workspace.isolation.fields import Fields
from ds_jupyter.workspace.isolation.names import Names, inside, is_external
from ds_jupyter.workspace.isolation.outputs import Outputs, is_within, lineage, series


class Plan(Fields):
    """Paths in lists are from the project's root, unless a comment says that they are absolute.

    Inputs and outputs may also have the `Names` of paths outside the project.
    """

    project: str
    # The job's private scratch folder, which holds its copy of the snapshot.
    stage: str
    subfolder: str = ""
    isolation: str = "auto"
    # Whether bubblewrap may be used to put a private tree on the project's path.
    may_bind: bool = True
    # The user's large files and folders of data. Their changes are watched.
    data: list[str] = []
    # Environments and the user's repository: there to be used, and not watched.
    tools: list[str] = []
    # Large files that are not the user's, each with the absolute folder that holds it under that name.
    own: dict[str, str] = {}
    outputs: list[str] = []
    inputs: list[str] = []
    # Files among the data that the other side of a comparison has frozen or writes.
    unpinned: list[str] = []
    # Left out like outputs, but not reported: credentials, held-out data and folders of quests.
    closed: list[str] = []
    # Credentials that the job may refresh, and that must not be left among its files.
    unkept: list[str] = []
    # Absolute parts of the quest that the job needs, and those of them that it may write.
    exposed: list[str] = []
    writable: list[str] = []
    # The absolute workspace that receives what the job writes.
    workspace: str | None = None
    # Whether its data is pinned.
    is_measured: bool = True
    # None for a job that runs with the user's rights. The paths are absolute.
    sandbox: "dict[str, list[str]] | None" = None
    home: str = ""
    # The absolute folders outside the project that it writes for real. None if it may write them all.
    open: list[str] | None = None
    # Absolute folders of data that it may be linked to even where nothing guards them.
    entrusted: list[str] = []

    @property
    def names(self) -> Names:
        return Names(self.project, self.home)

    @property
    def tree(self) -> str:
        """The copy of the snapshot. It has two folders above it to itself, for paths such as ../data."""
        return os.path.join(self.stage, "tree", *["_", "_", *self.project.split("/")[1:]][-2:])

    @property
    def given(self) -> str:
        """Files that go into the view although their paths are left out of it."""
        return os.path.join(self.stage, "given")

    @cached_property
    def shared(self) -> set[str]:
        return {*self.data, *self.tools}

    def sources(self, path: str) -> list[str]:
        """The absolute places, other than the snapshot, from which a view may get this path."""
        if is_external(path):
            return [self.names.path(path)]
        roots = [root for top, root in self.own.items() if is_within(path, {top})]
        roots += [self.project] if is_within(path, self.shared) else []
        return [os.path.join(root, path) for root in roots]

    def present(self, outputs: Outputs) -> list[str]:
        """The copies of these outputs that a run would find if nothing were left out."""
        listed = [*self.shared, *self.own]
        found = {path for path in listed if path in outputs}
        for written in outputs.written:
            alike = [""]
            for step in lineage(written):
                name = os.path.basename(step)
                if series(name) == name:
                    alike = [os.path.join(folder, name) for folder in alike]
                else:
                    alike = [
                        path for folder in alike for path in self._children(folder) if series(path) == series(step)
                    ]
            found.update(filter(self._exists, alike))
        pending, present = [path for path in found if path in outputs], set()
        while pending:
            if outputs.holds_input(path := pending.pop()):
                pending += [child for child in self._children(path) if child in outputs]
            else:
                present.add(path)
        present = set(filter(self._may_be_left_out, present))
        return sorted(path for path in present if not is_within(os.path.dirname(path), present))

    def _may_be_left_out(self, path: str) -> bool:
        """A name that differs from an output's only in a number could be that of the project itself."""
        needed = (self.project, self.stage, self.home)
        return not is_external(path) or not any(inside(place, self.names.path(path)) for place in needed)

    def emptied(self, absent: Iterable[str]) -> list[str]:
        """The outermost folders that hold nothing once these paths are left out."""
        gone, folders = set(absent), set[str]()
        for folder in sorted({step for path in gone for step in lineage(os.path.dirname(path))}, key=len, reverse=True):
            is_needed = not folder or folder in lineage(self.subfolder) or not self._may_be_left_out(folder)
            if not is_needed and self._children(folder) <= gone | folders:
                folders.add(folder)
        return sorted(folder for folder in folders if os.path.dirname(folder) not in folders)

    def _places(self, path: str) -> list[str]:
        return [os.path.join(self.tree, path), *self.sources(path)]

    def _exists(self, path: str) -> bool:
        return path in self._ways or any(map(os.path.lexists, self._places(path)))

    def _children(self, folder: str) -> set[str]:
        listed = {os.path.join(folder, name) for place in self._places(folder) for name in names_in(place)}
        return listed | self._ways.get(folder, set())

    @cached_property
    def _ways(self) -> dict[str, set[str]]:
        """For each folder that leads to data, what it holds on the way there."""
        ways: dict[str, set[str]] = {}
        for step in (step for path in (*self.shared, *self.own) if path for step in lineage(path)):
            ways.setdefault(os.path.dirname(step), set()).add(step)
        return ways


class Observed(Fields):
    """What a job did with its view. It is kept as `view.json` in the job's folder."""

    isolation: str = ""
    at: float = 0
    # From the start of the command to its end, without what it took to set the view up and take it down.
    seconds: float | None = None
    # What its plan left out.
    outputs: list[str] = []
    closed: list[str] = []
    # The outermost paths that it made, replaced or deleted, one of each series.
    wrote: list[str] = []
    # Each file that was there at the start and that it replaced or deleted.
    altered: list[str] = []
    # Earlier outputs that it started without.
    without: list[str] = []
    # The folders that this left empty.
    emptied: list[str] = []
    # Earlier copies of what it turned out to write, which it could see.
    found: list[str] = []
    # The files that it read, and the folders of data that it could. None where the host cannot tell.
    read: list[str] | None = None
    # Some of the files outside the project that Python read, with their times.
    read_outside: dict[str, int] = {}
    # For each piece of data: a digest of its files' sizes and times, its newest file, and where it is from.
    pins: dict[str, list[str]] = {}
    # Pieces of data that changed while it ran.
    changed: list[str] = []
    # A path outside the project that it could not write, and that a layer would let it write.
    refused: str | None = None
    # Whether its folder was moved while it ran.
    was_moved: bool = False
    # Why its result cannot be trusted.
    problem: str | None = None

    def may_have_read(self, path: str) -> bool:
        if self.read is None or is_external(path):
            return True
        return is_within(path, set(self.read)) or any(each.startswith(f"{path}/") for each in self.read)


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
