"""A view as an overlay on the project's own path, in a mount namespace. The snapshot is in the upper layer."""

import os
from collections.abc import Callable
from contextlib import suppress

from ds_jupyter.workspace.isolation import linux, refusals
from ds_jupyter.workspace.isolation.base import linked
from ds_jupyter.workspace.isolation.layer import Layer, clear_way
from ds_jupyter.workspace.isolation.links import Linker
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.outputs import is_within, lineage
from ds_jupyter.workspace.isolation.outside import Outside
from ds_jupyter.workspace.isolation.plan import Plan, names_in


class Overlay:
    needs_bubblewrap = False
    refusals: tuple[str, ...] = (refusals.READ_ONLY, refusals.NOT_OWN)
    about = "each run has a private layer over the project, at its own path, and over what it writes elsewhere"

    def __init__(self, plan: Plan, absent: set[str]) -> None:
        self._plan, self._absent = plan, absent
        self.root = self.seen_at = plan.project
        targets = linked(plan)
        self._files = [target for target in targets.values() if not os.path.isdir(target)]
        # Folders outside the project that the view links to get a private layer too, and so do the model caches.
        outside = [(target, path) for path, target in targets.items() if os.path.isdir(target)]
        outside += [(root, "") for root in sorted(set(plan.own.values()))]
        self._outside = {target: self._layer(number, prefix) for number, (target, prefix) in enumerate(outside)}
        shared = (plan.sandbox or {}).get("caches", [])
        self.caches = {cache: self._layer(number, "") for number, cache in enumerate(shared, len(outside))}
        self.layers = [Layer(plan.tree), *self._outside.values()]
        self.mounts = [word for place in (plan.project, *self._outside) for word in ("--bind", place, place)]
        self.last_mounts = [word for root in set(plan.own.values()) for word in ("--bind", root, root)]
        self.copied: set[str] = set()
        self._mounted: list[int] = []
        self._rest = Outside(plan, absent)
        self.external = self._rest.aside

    def _layer(self, number: int, prefix: str) -> Layer:
        return Layer(os.path.join(self._plan.stage, "layers", str(number)), prefix)

    def try_out(self) -> None:
        lower = [self._plan.project, *self._outside]
        if beneath := [point for point in linux.mounts() for p in lower if inside(point, p) and point != p]:
            raise OSError(f"{beneath[0]} is a mount of its own, which an overlay would not show")
        _in_a_child(lambda: self._rehearse(lower))

    def _rehearse(self, lower: list[str]) -> None:
        linux.enter_namespace()
        for number, place in enumerate(lower):
            os.makedirs(upper := os.path.join(self._plan.stage, "rehearsal", str(number)))
            linux.make_opaque(upper)
            linux.white_out(os.path.join(upper, "gone"))
            linux.mount_overlay(place, linux.handle(place), *_handles(upper))
            os.mkdir(os.path.join(place, "gone"))
            linux.make_read_only(mount := linux.handle(place))
            linux.unmount(mount)

    def enter(self, argv: list[str], variables: dict[str, str]) -> None:
        plan = self._plan
        self._lay_out()
        linux.enter_namespace()
        exposed = {path: linux.handle(path) for path in plan.exposed if inside(path, plan.project)}
        layers = {plan.project: self.layers[0], **self._outside, **self.caches}
        handles = {place: _handles(layer.folder) for place, layer in layers.items()}
        granted = [path for name in ("writable", "caches") for path in (plan.sandbox or {}).get(name, [])]
        self._rest.enter([*layers, *self._files, *plan.exposed, *granted], variables)
        self.layers += self._rest.layers.values()
        for place in sorted({*layers, *exposed}, key=len):
            if place in exposed:
                linux.bind(exposed[place], place)
                self._mounted.append(linux.handle(place))
            try:
                if place in layers:
                    linux.mount_overlay(place, linux.handle(place), *handles[place])
                    self._mounted.append(linux.handle(place))
            except OSError:
                if place not in self.caches:
                    raise
                del self.caches[place]
        for file in self._files:
            linux.bind(linux.handle(file), file, read_only=True)
            self._mounted.append(linux.handle(file))

    def _lay_out(self) -> None:
        plan, top = self._plan, self.layers[0]
        linker = Linker(plan.tree, self._absent, os.symlink)
        for path, root in plan.own.items():
            linker.link(path, [os.path.join(root, path)], merge=is_within(path, plan.shared))
        behind_links = [layer for layer in self._outside.values() if layer.prefix]
        for layer in behind_links:
            if os.path.isdir(frozen := top.place(layer.prefix)):
                os.renames(frozen, layer.folder)
        os.makedirs(plan.tree, exist_ok=True)
        for path in plan.exposed:
            if inside(path, plan.project):
                os.makedirs(top.place(os.path.relpath(path, plan.project)), exist_ok=True)
        self._mask("", {folder for path in plan.shared for folder in lineage(os.path.dirname(path))})
        for path in {*self._absent, *plan.outputs} - {f for each in plan.inputs for f in lineage(each)}:
            layer = next((each for each in behind_links if path.startswith(f"{each.prefix}/")), top)
            # An output that the user's own run may write meanwhile is covered too, if its folder is there.
            is_open = is_within(path, plan.shared) or os.path.isdir(os.path.dirname(layer.place(path)))
            is_covered = is_within(os.path.dirname(path), self._absent) or is_within(path, set(plan.inputs))
            if is_open and not is_covered and os.path.isdir(os.path.dirname(os.path.join(plan.project, path))):
                linux.white_out(clear_way(layer.folder, os.path.relpath(path, layer.prefix or ".")))

    def _mask(self, folder: str, above_shared: set[str]) -> None:
        """Cover what the user's folder has beyond the snapshot and the data."""
        plan, place = self._plan, os.path.join(self._plan.tree, folder)
        if folder in plan.shared and folder not in self._absent:
            return
        if folder and (folder not in above_shared or folder in self._absent):
            linux.make_opaque(place)
            return
        for name in {*names_in(os.path.join(plan.project, folder)), *names_in(place)}:
            path, inner = os.path.join(folder, name), os.path.join(place, name)
            if path in above_shared and not os.path.lexists(inner) and path not in self._absent:
                os.mkdir(inner)
            if os.path.isdir(inner) and not os.path.islink(inner):
                self._mask(path, above_shared)
            elif path not in plan.shared:
                linux.white_out(inner)

    def confine(self) -> None:
        self._rest.confine()

    def tend(self) -> None:
        self._rest.refresh()

    def leave(self) -> str | None:
        for mount in reversed(self._mounted):
            with suppress(OSError):
                linux.unmount(mount)
            os.close(mount)
        self._rest.leave()
        return None


def _handles(upper: str) -> tuple[int, int]:
    for folder in (upper, work := f"{upper}.work"):
        os.makedirs(folder, exist_ok=True)
    return linux.handle(upper), linux.handle(work)


def _in_a_child(action: Callable[[], None]) -> None:
    """A process cannot leave a user namespace, so what may fail in one is tried in another process first."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        except OSError as error:
            os.write(writing, os.fsencode(error.strerror or str(error)))
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        why = os.fsdecode(pipe.read())
    if os.waitpid(child, 0)[1]:
        raise OSError(why or "the attempt was killed")
