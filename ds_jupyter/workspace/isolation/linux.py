"""The system calls for namespaces, mounts and Landlock, which the standard library lacks."""

import ctypes
import os
import re
import stat
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

from ds_jupyter.workspace.isolation.names import inside

_libc = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _SLAVE, _DETACH = 1, 32, 4096, 16384, 1 << 19, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_OPEN_TREE, _MOVE_MOUNT, _CONFIGURE, _PICK, _SET_ATTRIBUTES = 428, 429, 431, 433, 442
_HERE, _BY_HANDLE, _WHOLE_TREE, _CLONE, _FROM_HANDLE, _RECONFIGURE = -100, 0x1000, 0x8000, 1, 4, 7
_WRITE_FILE, _READ_FILE, _CHANGE_FOLDER, _REFER, _TRUNCATE = 1 << 1, 1 << 2, 0x1FF0, 1 << 13, 1 << 14


def call(name: str, *arguments: object, about: str = "") -> int:
    if sys.platform != "linux":
        raise OSError(f"{name} needs Linux")
    result: int = getattr(_libc, name)(*(os.fsencode(a) if isinstance(a, str) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}", about or None)
    return result


def enter_namespace() -> None:
    """From here on this process and its children have mounts of their own. They keep their user id."""
    user, group = os.geteuid(), os.getegid()
    try:
        call("unshare", _NEW_MOUNTS)
    except PermissionError:
        call("unshare", _NEW_USER | _NEW_MOUNTS)
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    call("mount", None, "/", None, ctypes.c_ulong(_RECURSIVE | _SLAVE), None)


def leave_shared_mounts() -> None:
    """Within `enter_namespace`: what this process mounts from now on, its parent does not see."""
    call("unshare", _NEW_MOUNTS)


def mounts() -> dict[str, str]:
    """The kind of file system at each mount point."""
    with open("/proc/self/mountinfo", "rb") as file:
        found = [(line.split()[4], line.partition(b" - ")[2].split()[0]) for line in file]
    return {
        os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), place)): kind.decode()
        for place, kind in found
    }


def sockets() -> set[str]:
    """The files at which a program is bound now."""
    with suppress(OSError), open("/proc/net/unix", "rb") as file:
        paths = {os.fsdecode(line.rstrip(b"\n").split(maxsplit=7)[-1]) for line in file}
        return {os.path.realpath(path) for path in paths if path.startswith("/")}
    return set()


def handle(path: str) -> int:
    """Names a folder also once a mount has covered it, and whatever characters its path has."""
    return os.open(path, os.O_PATH | os.O_CLOEXEC)


def mount_overlay(place: str, lower: int, upper: int, work: int) -> None:
    layers = (f"{name}dir=/proc/self/fd/{fd}" for name, fd in (("lower", lower), ("upper", upper), ("work", work)))
    # Without `volatile`, unmounting waits until all that anyone has written to that disk is flushed.
    call("mount", "overlay", place, "overlay", ctypes.c_ulong(0), ",".join([*layers, "userxattr", "volatile"]))


def make_opaque(folder: str) -> None:
    os.setxattr(folder, "user.overlay.opaque", b"y")


def white_out(place: str) -> None:
    if not os.path.lexists(place):
        os.mknod(place, stat.S_IFCHR, 0)


def forget_names(mount: int) -> None:
    """Configuring a file system anew, with no change, drops the names that it has looked up and is not using."""
    context = call("syscall", _PICK, _HERE, f"/proc/self/fd/{mount}", 1)
    try:
        call("syscall", _CONFIGURE, context, _RECONFIGURE, None, None, 0)
    finally:
        os.close(context)


def clone_mount(path: str) -> int:
    """What is seen at this path now, with the mounts under it, for `attach`."""
    return call("syscall", _OPEN_TREE, _HERE, path, _CLONE | _WHOLE_TREE | os.O_CLOEXEC, about=path)


def attach(mount: int, place: str) -> None:
    call("syscall", _MOVE_MOUNT, mount, "", _HERE, place, _FROM_HANDLE, about=place)


def make_read_only(mount: int) -> None:
    """With all the mounts under it."""
    change = struct.pack("=4Q", _READ_ONLY, 0, 0, 0)
    call("syscall", _SET_ATTRIBUTES, mount, "", _BY_HANDLE | _WHOLE_TREE, change, ctypes.c_size_t(len(change)))


def bind(source: int, place: str, *, read_only: bool = False) -> None:
    call("mount", f"/proc/self/fd/{source}", place, None, ctypes.c_ulong(_BIND | _RECURSIVE), None, about=place)
    if read_only:
        # In a user namespace, a remount must keep the flags that the mount came with.
        found = os.statvfs(place).f_flag
        kept = found & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        call("mount", None, place, None, ctypes.c_ulong(_REMOUNT | _BIND | _READ_ONLY | kept), None, about=place)


def unmount(mount: int) -> None:
    call("umount2", f"/proc/self/fd/{mount}", _DETACH)


def landlock_version() -> int:
    """0 where there is no Landlock."""
    with suppress(OSError):
        return call("syscall", _CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    return 0


def landlock(guarded: Iterable[str], readable: Iterable[str], writable: Iterable[str], open: Iterable[str]) -> None:
    """For good, let this process neither read nor change files in the guarded folders, but for those named.

    Elsewhere it reads everything, and changes only the open folders.
    """
    version = landlock_version()
    file_rights = _READ_FILE | _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    rights = file_rights | _CHANGE_FOLDER | (_REFER if version >= 2 else 0)
    rules = call("syscall", _CREATE_RULESET, struct.pack("=Q", rights), ctypes.c_size_t(8), 0)
    # Landlock only grants, so everything around the guarded folders is granted piece by piece.
    closed = set(guarded)
    grants = [(path, rights) for path in (*(each for top in open for each in _around(closed, top)), *writable)]
    grants += [(path, _READ_FILE) for path in (*_around(closed, "/"), *readable)]
    for path, wanted in grants:
        with suppress(OSError):
            place = handle(path)
            try:
                granted = wanted if os.path.isdir(path) else wanted & file_rights
                call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", granted, place), 0)
            finally:
                os.close(place)
    call("prctl", _NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _around(guarded: set[str], folder: str) -> list[str]:
    """All that is in `folder`, less the guarded paths and the folders on the way to them."""
    if any(inside(folder, path) for path in guarded):
        return []
    names = {os.path.relpath(path, folder).partition("/")[0] for path in guarded if inside(path, folder)}
    if not names:
        return [folder]
    try:
        with os.scandir(folder) as entries:
            around = [entry.path for entry in entries if entry.name not in names and not entry.is_symlink()]
    except OSError:
        around = []
    on_the_way = {os.path.join(folder, name) for name in names}
    return [*around, *(path for inner in on_the_way for path in _around(guarded, inner))]
