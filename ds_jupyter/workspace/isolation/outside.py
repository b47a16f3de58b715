"""Private layers over the folders outside the project, for a measured run whose view is an overlay.

The supervisor mounts each layer aside, and so goes on seeing the real folders. The run's own process puts them in
place, and makes whatever has no layer read-only. In the sandbox bubblewrap does that, and only known outputs get one.
"""

import os
import shutil
import stat
from contextlib import suppress
from itertools import filterfalse

from ds_jupyter.workspace.isolation import closed_home, linux, refusals, temporary
from ds_jupyter.workspace.isolation.layer import ExternalLayer, Layer, clear_way, handed_outside, remove
from ds_jupyter.workspace.isolation.names import inside, inside_any, is_external
from ds_jupyter.workspace.isolation.plan import Plan, names_in

_SYSTEM = ["/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/lost+found", "/nix", "/proc"]
_SYSTEM += ["/run", "/sbin", "/snap", "/sys", "/usr", "/var"]
# A look at any other kind could hang on a server that is down, or set off an automount.
_LOCAL = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"})


class Outside:
    def __init__(self, plan: Plan, absent: set[str]) -> None:
        self._plan = plan
        self._absent = [plan.names.path(name) for name in absent if is_external(name)]
        self._stage = os.path.join(plan.stage, "outside")
        # By the folder that each stands for.
        self.layers: dict[str, Layer] = {}
        self.aside: dict[str, str] = {}
        self._mounts: dict[str, int] = {}
        self._points: dict[str, str] = {}
        self._own: list[str] = []
        self._open: list[str] = []

    def enter(self, own: list[str], variables: dict[str, str]) -> None:
        """`own` are the parts of the view, which stay as they are."""
        plan = self._plan
        self._own = own
        self._open = [path for path in plan.open or () if not any(inside(path, gone) for gone in self._absent)]
        self._points = linux.mounts()
        handed = handed_outside(plan)
        outputs = [plan.names.path(name) for name in plan.outputs if is_external(name)]
        wanted = {nearest_folder(os.path.dirname(path)) for path in (*outputs, *self._absent, *handed)}
        likely = self._likely(variables) if plan.open is not None else set()
        # Bubblewrap must find the mounts by their paths, and the stage is about to be covered.
        aside = temporary.make(plan, None) if wanted and plan.sandbox is not None else None
        for number, place in enumerate(sorted({*wanted, *likely} - {"/"}, key=len)):
            if self._needs_layer(place, is_wanted=place in wanted):
                self._mount(place, str(number), aside, wanted)
        for path in self._absent:
            self._change(path, None)
        for path, file in handed.items():
            self._change(path, file)
        self.refresh()

    def _likely(self, variables: dict[str, str]) -> set[str]:
        """The folders that this user would write to, as far as they can be found without a search."""
        plan = self._plan
        tops = {*(f"/{name}" for name in names_in("/")), *self._points}
        remote = [point for point, kind in self._points.items() if kind not in _LOCAL and point != "/"]
        tops = set(filterfalse(inside_any([*_SYSTEM, *remote]), tops))
        places = {*tops, *(os.path.join(top, variables.get("USER", "")) for top in tops), plan.home, "/var/tmp"}
        places |= {value for name, value in variables.items() if "SCRATCH" in name or name.endswith("TMPDIR")}
        parts = plan.project.split("/")
        places |= {"/".join(parts[:end]) for end in range(2, len(parts))}
        return {
            os.path.realpath(place)
            for place in places
            if os.path.isabs(place) and os.access(place, os.W_OK) and os.path.isdir(place)
        }

    def _needs_layer(self, place: str, *, is_wanted: bool) -> bool:
        if any(inside(place, part) for part in self._own):
            return False
        top = max((each for each in (*self._open, *self.layers) if inside(place, each)), key=len, default=None)
        if top is None or top not in self.layers:
            return top is None or is_wanted
        # A layer shows no other mount, and in a user namespace it cannot copy up a folder of another owner or group.
        while place != top:
            found = os.stat(place)
            if place in self._points or (os.geteuid() and (found.st_uid, found.st_gid) != (os.geteuid(), os.getegid())):
                return True
            place = os.path.dirname(place)
        return False

    def _mount(self, place: str, name: str, aside: str | None, wanted: set[str]) -> None:
        """Where that fails the folder stays read-only."""
        upper = os.path.join(self._stage, name)
        work = f"{upper}.work"
        point = os.path.join(aside, name) if aside else work
        for folder in {upper, work, point}:
            os.makedirs(folder, exist_ok=True)
        for path in closed_home.closed_in(place, self._plan.sandbox, wanted) if self._plan.sandbox else ():
            linux.white_out(clear_way(upper, os.path.relpath(path, place)))
        handles = [linux.handle(folder) for folder in (place, upper, work)]
        try:
            shutil.copymode(place, upper)
            os.chmod(upper, os.stat(upper).st_mode | stat.S_IRWXU)
            linux.mount_overlay(point, *handles)
        except OSError:
            return
        finally:
            for handle in handles:
                os.close(handle)
        self._mounts[place] = linux.handle(point)
        self.aside[place] = point
        self.layers[place] = ExternalLayer(upper, place, self._plan)

    def _change(self, path: str, file: str | None) -> None:
        """Leave a path out of the run's view, or put a file there."""
        top = max((each for each in self.layers if inside(os.path.dirname(path), each)), key=len, default=None)
        if top is None:
            raise OSError(refusals.unhidden(path))
        upper, name = self.layers[top].folder, os.path.relpath(path, top)
        emptied = [gone for gone in self._absent if inside(path, gone) and gone != path]
        for gone in emptied if file else ():
            if not os.path.isdir(folder := os.path.join(upper, os.path.relpath(gone, top))):
                remove(folder)
                os.makedirs(folder)
                linux.make_opaque(folder)
        remove(place := clear_way(upper, name))
        os.rename(file, place) if file else linux.white_out(place)

    def refresh(self) -> None:
        """An overlay remembers that a file was not there, and a run may be waiting for another program to make it."""
        for mount in self._mounts.values():
            with suppress(OSError):
                linux.forget_names(mount)

    def confine(self) -> None:
        if self._plan.open is None:
            return
        layers = {place: linux.clone_mount(f"/proc/self/fd/{mount}") for place, mount in self._mounts.items()}
        linux.leave_shared_mounts()
        # An overlay shows neither the mounts nor the sockets that lie under it.
        closed = _clones(list(filter(inside_any(layers), {*self._points, *linux.sockets()} - layers.keys())))
        kept = _clones([*self._open, *self._own])
        linux.make_read_only(linux.handle("/"))
        for mount in closed.values():
            linux.make_read_only(mount)
        for place, mount in sorted((closed | kept | layers).items(), key=lambda item: len(item[0])):
            with suppress(FileNotFoundError):
                linux.attach(mount, place)

    def leave(self) -> None:
        for mount in self._mounts.values():
            with suppress(OSError):
                linux.unmount(mount)
            os.close(mount)


def _clones(paths: list[str]) -> dict[str, int]:
    found = {}
    for path in paths:
        with suppress(OSError):
            found[path] = linux.clone_mount(path)
    return found


def nearest_folder(path: str) -> str:
    return path if os.path.isdir(path) else nearest_folder(os.path.dirname(path))
