"""A job's view from start to end: choosing how to isolate it, and collecting what it did."""

import os
import shutil
import time
from contextlib import suppress
from functools import cache

from ds_jupyter.jobs.folder import JobFolder, write_note
from ds_jupyter.workspace.isolation import bubblewrap, closed_home, opened, refusals, temporary, watching
from ds_jupyter.workspace.isolation.base import Isolation
from ds_jupyter.workspace.isolation.layer import Layer, clear_way, is_direct, remove
from ds_jupyter.workspace.isolation.names import inside, is_external
from ds_jupyter.workspace.isolation.outputs import Outputs, distinct, is_within, lineage, series
from ds_jupyter.workspace.isolation.overlay import Overlay
from ds_jupyter.workspace.isolation.plan import Observed, Plan
from ds_jupyter.workspace.isolation.tree import Tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In the order of preference.
ISOLATIONS: dict[str, type[Isolation]] = {"overlay": Overlay, "tree": Tree}


def choose(plan: Plan, absent: set[str]) -> tuple[str, Isolation, str]:
    """The first way that works on this host, and why the one before it does not."""
    why = ""
    for name in ISOLATIONS if plan.isolation == "auto" else [plan.isolation]:
        isolation = ISOLATIONS[name](plan, absent)
        try:
            isolation.try_out()
        except OSError as error:
            why = f"no {name} can be used here ({error})"
        else:
            return name, isolation, why
    raise OSError(f"{why}, and the `isolation` setting allows nothing else")


class View:
    """The supervisor's `Surroundings` for a job that has a plan. It works from inside the job's folder."""

    def __init__(self, folder: JobFolder, plan: "dict[str, Any]") -> None:
        self._folder, self._plan = folder, Plan(**plan)
        self._launched_in = os.getcwd()

    def enter(self, argv: list[str], variables: dict[str, str]) -> tuple[list[str], str]:
        plan = self._plan
        self._observed = Observed(at=time.time(), outputs=plan.outputs, closed=plan.closed)
        self._observed.without = plan.present(Outputs(plan.outputs, plan.inputs))
        self._observed.emptied = plan.emptied(self._observed.without)
        self._absent = {*self._observed.without, *plan.closed}
        for path in self._absent:
            if is_direct(plan.tree, path):
                remove(os.path.join(plan.tree, path))
        given = Layer(plan.given)
        self._handed = set(filter(is_external, handed := given.changes()[0]))
        for path in (path for path in handed if path not in self._handed):
            remove(place := clear_way(plan.tree, path))
            os.rename(given.place(path), place)
        os.makedirs(os.path.join(plan.tree, plan.subfolder), exist_ok=True)
        # The disk's own clock, since that of a file server may not be this host's.
        self._started_at = os.stat(plan.stage).st_ctime_ns
        self._observed.isolation, self._isolation, _ = choose(plan, self._absent)
        isolation = self._isolation
        if plan.open is not None:
            variables["TMPDIR"] = temporary.make(plan, variables.get("TMPDIR"))
            plan.open.append(variables["TMPDIR"])
        isolation.enter(argv, variables)
        # Their folders may be covered by now, but not on the way from the job's own.
        for layer in (*isolation.layers, *isolation.caches.values()):
            layer.folder = os.path.relpath(layer.folder, self._launched_in)
            layer.stamp()
        files = (path for layer in isolation.layers for path in layer.files)
        self._frozen = {path for path in files if not (isolation.copied and is_within(path, isolation.copied))}
        self._reads = watching.Reads(isolation.seen_at, [*plan.data, *plan.own, *sorted(self._frozen, key=len)])
        cwd = os.path.normpath(os.path.join(isolation.root, plan.subfolder))
        variables["PWD"] = cwd
        self._notes = opened.ask(plan, isolation.root, variables) if plan.is_measured and "TMPDIR" in variables else ""
        self._began = time.monotonic()
        wrapped = plan.sandbox is not None or isolation.needs_bubblewrap
        return (bubblewrap.wrap(argv, plan, isolation, cwd), "/") if wrapped else (argv, cwd)

    def confine(self) -> None:
        self._isolation.confine()

    def tend(self) -> None:
        self._isolation.tend()

    def leave(self) -> None:
        plan, observed, isolation = self._plan, self._observed, self._isolation
        observed.seconds = time.monotonic() - self._began
        observed.read = self._reads.finish()
        missing = [p for p in (*plan.data, *plan.own) if not os.path.lexists(os.path.join(isolation.seen_at, p))]
        if (now := os.getcwd()) != self._launched_in:
            observed.was_moved, missing = True, []
            if inside(self._launched_in, plan.project):
                way = self._launched_in.removeprefix(plan.project)
                plan.project = now.removesuffix(way) if now.endswith(way) else plan.project
        plan.stage = os.path.normpath(os.path.join(now, os.path.relpath(plan.stage, self._launched_in)))
        observed.problem = isolation.leave()
        if plan.sandbox and plan.sandbox["home"]:
            closed_home.explain(log := str(self._folder.log), refusals.ends(log), plan, plan.sandbox)
        written: dict[str, Layer] = {}
        deleted = {path for path in missing if self._existed(path)}
        for layer in isolation.layers:
            files, gone = layer.changes()
            written |= {path: layer for path in files if not self._is_planted(layer, path)}
            deleted.update(path for path in gone if self._existed(path) and not os.path.isdir(layer.place(path)))
        deleted -= written.keys()
        observed.altered = sorted(path for path in {*written, *deleted} if self._existed(path))
        observed.read_outside, attempts = opened.collect(self._notes, plan)
        outermost = map(self._outermost_new, [*written, *self._refused(attempts)])
        observed.wrote = distinct(p for p in (*outermost, *deleted) if not is_within(p, set(plan.tools)))
        now_outputs = Outputs(observed.wrote, plan.inputs)
        before = {*(path for layer in isolation.layers for path in layer.before), *plan.present(now_outputs)}
        observed.found = distinct(path for path in before - self._handed if path in now_outputs and self._existed(path))
        self._pin()
        self._keep(written, deleted)
        write_note(self._folder.view, **observed.as_dict())
        for folder, layer in isolation.caches.items():
            _add_to(folder, layer)
        temporary.remove_stage(plan.stage)

    def _outermost_new(self, path: str) -> str:
        return next((top for top in lineage(path) if not self._existed(top)), path)

    def _refused(self, attempts: list[str]) -> list[str]:
        """What an overlay had no layer for. As an output, it gets one in the next run."""
        plan, observed, errors = self._plan, self._observed, self._isolation.refusals
        if plan.open is None or not errors:
            return []
        # A script may have caught the error and said nothing.
        bare = (path for path in attempts if not any(inside(path, place) for place in self._isolation.external))
        unlayered = (path for path in bare if observed.isolation == "overlay" and refusals.was_closed(path, plan))
        if not (path := refusals.in_log(str(self._folder.log), plan, errors) or next(unlayered, None)):
            return []
        observed.problem = observed.problem or refusals.advice(path)
        if observed.isolation != "overlay" or (name := plan.names.of(path)) in Outputs(plan.outputs):
            return []
        observed.refused = name
        return [name]

    def _existed(self, path: str) -> bool:
        """Whether the job found something at this path when it started."""
        if is_within(path, self._absent) and path not in self._frozen:
            return False
        if any(
            path in layer.folders or path in self._frozen or layer.had_link(path) for layer in self._isolation.layers
        ):
            return True
        return any(map(os.path.lexists, self._plan.sources(path)))

    def _is_planted(self, layer: Layer, path: str) -> bool:
        """A link to data, made when a folder of it had to be opened up in a private tree."""
        return os.path.islink(layer.place(path)) and path not in layer.before and self._existed(path)

    def _pin(self) -> None:
        plan, observed = self._plan, self._observed
        if not plan.is_measured:
            return
        outputs = Outputs([*plan.outputs, *observed.wrote], plan.inputs)
        unpinned = Outputs([*outputs.written, *plan.unpinned], plan.inputs)
        folders = {series(os.path.dirname(path)) for path in unpinned.written}
        may_hold_outputs = cache(lambda folder: series(folder) in folders)
        others = {*self._frozen, *self._absent, *plan.tools}

        def skip(path: str) -> bool:
            return (
                path in others
                or (may_hold_outputs(path.rpartition("/")[0]) and path in unpinned)
                or "__pycache__" in path
            )

        for path, root in {**dict.fromkeys(plan.data, plan.project), **plan.own}.items():
            if not is_within(path, self._absent) and path not in outputs and os.path.exists(os.path.join(root, path)):
                digest, newest, at = watching.pin(root, path, skip)
                observed.pins[path] = [digest, newest, "" if root == plan.project else os.path.basename(root)]
                if at > self._started_at:
                    observed.changed.append(path)

    def _keep(self, written: dict[str, Layer], deleted: set[str]) -> None:
        """What the job wrote becomes its files, and for a command in a workspace also the workspace's."""
        plan = self._plan
        workspace = os.path.relpath(plan.workspace, self._launched_in) if plan.workspace else None
        if workspace:
            for path in deleted:
                if is_direct(workspace, path):
                    remove(os.path.join(workspace, path))
            for path in (path for layer in self._isolation.layers for path in layer.new_folders()):
                if not is_within(path, set(plan.tools)):
                    clear_way(workspace, f"{path}/")
        for path, layer in written.items():
            if is_within(path, set(plan.unkept)):
                continue
            kept = clear_way(str(self._folder.files), path)
            os.replace(layer.place(path), kept)
            if workspace and not is_within(path, set(plan.tools)):
                remove(place := clear_way(workspace, path))
                _duplicate(kept, place)


def _duplicate(file: str, place: str) -> None:
    """Nothing changes a workspace's file in place, so a large one can be shared."""
    with suppress(OSError):
        if os.lstat(file).st_size > 1 << 20:
            os.link(file, place, follow_symlinks=False)
            return
    shutil.copy2(file, place, follow_symlinks=False)


def _add_to(cache: str, layer: Layer) -> None:
    """New downloads go to the user's model cache. What was there is neither changed nor deleted."""
    for path in layer.changes()[0]:
        file, place = layer.place(path), os.path.join(cache, path)
        target = os.path.join(os.path.dirname(place), os.readlink(file)) if os.path.islink(file) else place
        if not os.path.lexists(place) and is_direct(cache, path) and inside(os.path.normpath(target), cache):
            with suppress(OSError):
                os.makedirs(os.path.dirname(place), exist_ok=True)
                shutil.move(file, draft := f"{place}.{os.getpid()}.part")
                os.rename(draft, place)
