"""A view as a private tree, for hosts that allow no overlay.

Large files are cloned, copied or linked. With bubblewrap the tree is bound on the project's path, and the links lead
to read-only mounts. Without it the tree has a path of its own: the command, its variables and Python's imports are
redirected to it, and Landlock closes the user's files. With neither, no link leads to data that could be written.
"""

import json
import os
import re
from contextlib import suppress
from itertools import islice

from ds_jupyter.workspace import kinds
from ds_jupyter.workspace.isolation import bubblewrap, linux, refusals
from ds_jupyter.workspace.isolation.base import linked
from ds_jupyter.workspace.isolation.copies import Copier
from ds_jupyter.workspace.isolation.layer import ExternalLayer, Layer, clear_way, handed_outside, is_direct, remove
from ds_jupyter.workspace.isolation.links import Linker
from ds_jupyter.workspace.isolation.names import inside, is_external
from ds_jupyter.workspace.isolation.outputs import is_within, overlaps
from ds_jupyter.workspace.isolation.plan import Plan, names_in

MAX_NEIGHBOURS = 1000
# A folder of data with more entries than this is worth keeping as one link.
MAX_LINKS = 1000


class Tree:
    def __init__(self, plan: Plan, absent: set[str]) -> None:
        self._plan, self._absent = plan, absent
        self.layers = [Layer(plan.tree)]
        self.caches: dict[str, Layer] = {}
        self.mounts: list[str] = []
        self.last_mounts: list[str] = []
        self.needs_bubblewrap = plan.sandbox is not None or (plan.may_bind and not bubblewrap.unavailable())
        self.root = plan.project if self.needs_bubblewrap else plan.tree
        self.seen_at = plan.tree
        self._guarded = self.needs_bubblewrap or linux.landlock_version() > 0
        guard = "with your files closed by Landlock" if self._guarded else "with copies of your data"
        where = "bound on the project's path" if self.needs_bubblewrap else f"at another path, {guard}"
        self.about = f"each run has a private copy of the project, {where}"
        self._copier = Copier(is_guarded=self._guarded)
        self.copied: set[str] = set()
        self.external: dict[str, str] = {}
        error = refusals.READ_ONLY if self.needs_bubblewrap else refusals.DENIED
        self.refusals: tuple[str, ...] = (error,) if self._guarded else ()
        # Where the links lead, once the tree is bound on the project.
        self._originals = os.path.join(plan.stage, "originals")
        # Files of the snapshot that the job gets from the user's folder, with the size and time that both have.
        self._borrowed: dict[str, tuple[int, int] | None] = {}

    @property
    def _refused(self) -> str:
        return os.path.join(self._plan.stage, "scratch", "refused")

    def try_out(self) -> None:
        """It works everywhere."""

    def enter(self, argv: list[str], variables: dict[str, str]) -> None:
        plan = self._plan
        for path in plan.data:
            self._borrow(path)
        linker = Linker(plan.tree, {*self._absent, *self._quest_folders()}, self._put)
        for path in sorted({*plan.own, *plan.shared}):
            linker.link(path, plan.sources(path))
        os.makedirs(os.path.dirname(self._refused), exist_ok=True)
        neighbours = {} if self.needs_bubblewrap else self._neighbours()
        self._lay_out_around(neighbours)
        if self.needs_bubblewrap:
            self._bind()
        else:
            argv[:] = map(self._redirect, argv)
            variables.update({name: self._redirect(value) for name, value in variables.items()})
            variables["GIT_CEILING_DIRECTORIES"] = os.path.dirname(plan.tree)
            # Landlock would let no new file into a folder above the project.
            if inside(plan.project, os.path.realpath(variables.get("TMPDIR", "/tmp"))):
                variables["TMPDIR"] = os.path.dirname(self._refused)
        sources = [self._originals, *plan.own.values()] if self.needs_bubblewrap else self._sources()
        rules: dict[str, object] = {
            "tree": self.root,
            "project": plan.project,
            "sources": sources,
            "refusals": self._refused,
        }
        rules |= {"open": [*plan.exposed, plan.stage], "shared": sorted(plan.shared), "absent": sorted(self._absent)}
        rules |= {"around": neighbours if plan.open is not None else {}, "free": plan.open, "home": plan.home}
        rules |= {"advice": refusals.advice("{}")}
        with open(rules_file := os.path.join(plan.stage, "scratch", "rules.json"), "w") as file:
            json.dump(rules, file)
        variables["DS_JOB_TREE"] = rules_file

    def _borrow(self, folder: str) -> None:
        """Drop the snapshot's part of a crowded folder, such as a README, if the user's is the same and is no source.

        The folder can then be one link, where it would otherwise need one for each entry.
        """
        plan = self._plan
        copy, original = os.path.join(plan.tree, folder), os.path.join(plan.project, folder)
        if not folder or not os.path.isdir(copy) or not is_direct(plan.tree, f"{folder}/"):
            return
        if any(overlaps(folder, path) for path in (*self._absent, *plan.own, *plan.outputs, plan.subfolder or "/")):
            return
        (layer := Layer(copy, folder)).stamp()
        stamps = {path: stamp[2:] for path, stamp in layer.before.items()}
        if any(kinds.is_source(path) or self._users_stamp(path) != stamp for path, stamp in stamps.items()):
            return
        with suppress(OSError), os.scandir(original) as entries:
            if next(islice(entries, MAX_LINKS, None), None):
                self._borrowed |= stamps
                remove(copy)

    def _users_stamp(self, path: str) -> tuple[int, int] | None:
        with suppress(OSError):
            found = os.lstat(os.path.join(self._plan.project, path))
            return found.st_size, found.st_mtime_ns
        return None

    def _quest_folders(self) -> list[str]:
        return [os.path.relpath(p, self._plan.project) for p in self._plan.exposed if inside(p, self._plan.project)]

    def _sources(self) -> list[str]:
        return [self._plan.project, *self._plan.own.values(), *linked(self._plan).values()]

    def _put(self, source: str, place: str) -> None:
        plan, path = self._plan, os.path.relpath(place, self._plan.tree)
        is_entrusted = any(inside(os.path.realpath(source), folder) for folder in plan.entrusted)
        if self._copier.copy(source, place, may_link=is_entrusted or is_within(path, set(plan.tools))):
            self.copied.add(path)
            return
        is_users = inside(source, plan.project) and not any(inside(source, root) for root in plan.own.values())
        through_mount = self.needs_bubblewrap and is_users
        os.symlink(self._originals + source.removeprefix(plan.project) if through_mount else source, place)

    def _bind(self) -> None:
        plan = self._plan
        self.mounts += ["--bind", plan.tree, plan.project]
        for path in plan.exposed:
            if inside(path, plan.project):
                os.makedirs(plan.tree + path.removeprefix(plan.project), exist_ok=True)
            self.mounts += ["--bind", path, path]
        for place in (*plan.own.values(), *linked(plan).values()):
            self.mounts += ["--ro-bind", place, place]
        self.last_mounts = ["--tmpfs", plan.stage, "--bind", *[os.path.dirname(self._refused)] * 2]
        for path in sorted(plan.shared):
            self.last_mounts += ["--ro-bind-try", os.path.join(plan.project, path), os.path.join(self._originals, path)]
        for path in plan.closed:
            if plan.sources(path) and os.path.exists(real := os.path.join(plan.project, path)):
                self.last_mounts += bubblewrap.cover(os.path.join(self._originals, path), real)
        for path, real in linked(plan).items() if plan.sandbox else ():
            self.last_mounts += bubblewrap.cover_behind(os.path.join(self._originals, path), real, plan)

    def _neighbours(self) -> dict[str, str]:
        """For paths such as ../data: the folders above the tree, the nearer first, with those that they stand for."""
        real, copy, found = self._plan.project, self._plan.tree, dict[str, str]()
        while len(found) < 2 and real != "/":
            real, copy = os.path.dirname(real), os.path.dirname(copy)
            found[copy] = real
        return found

    def _lay_out_around(self, neighbours: dict[str, str]) -> None:
        plan = self._plan
        absent = {plan.names.path(name) for name in self._absent if is_external(name)}
        handed = handed_outside(plan)
        for copy, real in neighbours.items():
            for path in [path for path in handed if inside(path, real)]:
                os.rename(handed.pop(path), clear_way(copy, os.path.relpath(path, real)))
            here = {path for path in absent if inside(path, real)}
            absent -= here
            linker = Linker(copy, {os.path.relpath(path, real) for path in here}, os.symlink)
            inner = os.path.relpath(plan.project, real).partition("/")[0]
            for name in set(islice(names_in(real), MAX_NEIGHBOURS)) - {inner}:
                linker.link(name, [os.path.join(real, name)])
            if plan.open is not None:
                self.layers.append(ExternalLayer(copy, real, plan, inner))
        if left := sorted({*absent, *handed}):
            raise OSError(refusals.unhidden(left[0]))

    def _redirect(self, text: str) -> str:
        plan = self._plan
        kept = [*self._quest_folders(), *plan.tools, os.path.relpath(plan.stage, plan.project)]
        unless = "|".join(re.escape(f"/{path}") for path in kept)
        return re.sub(rf"(?<![\w./-]){re.escape(plan.project)}(?![\w.-]|{unless})", lambda _: plan.tree, text)

    def confine(self) -> None:
        plan = self._plan
        if self._guarded and not self.needs_bubblewrap:
            same = (os.path.join(plan.project, path) for path in self.layers[0].files if not self._differs(path))
            data = (os.path.join(plan.project, path) for path in plan.shared - self._absent)
            readable = [*same, *data, *plan.own.values(), *plan.exposed]
            linux.landlock(self._sources(), readable, [plan.stage, *plan.writable], plan.open or ["/"])

    def tend(self) -> None:
        """A tree needs no care."""

    def _differs(self, path: str) -> bool:
        """Whether the user's file is no longer the snapshot's."""
        return self._users_stamp(path) != self.layers[0].before[path][2:]

    def leave(self) -> str | None:
        with suppress(FileNotFoundError), open(self._refused, errors="replace") as file:
            return file.readline().strip()
        if edited := next((path for path, stamp in self._borrowed.items() if self._users_stamp(path) != stamp), None):
            return f"{edited} was changed while it ran, and this host cannot keep that from a run. Run it again"
        return None if self._guarded else self._unguarded_escape()

    def _unguarded_escape(self) -> str | None:
        """With nothing to stop it, a program other than Python could have run the user's files, not the snapshot's."""
        plan, files = self._plan, self.layers[0].files
        if not (differing := next(filter(self._differs, (f for f in files if not f.endswith(".ipynb"))), None)):
            return None
        for path in (path for path in files if not path.endswith((".py", ".ipynb", ".md", ".log"))):
            with suppress(OSError), open(os.path.join(plan.tree, path), "rb") as file:
                if os.fsencode(plan.project) in file.read():
                    return (
                        f"{path} names the project by its absolute path, where {differing} is not as in the "
                        "snapshot, and this host cannot redirect that. Use a relative path"
                    )
        return None
