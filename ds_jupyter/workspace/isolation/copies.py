"""A private tree's own copies of data: clones where the file system has them, and otherwise up to a budget."""

import ctypes
import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress

from ds_jupyter.workspace.isolation.plan import names_in

# How much each job gets copies of. Where links are guarded, a copy only lets other programs than Python write.
BUDGET, UNGUARDED_BUDGET = 16 << 20, 1 << 30
_MIN_SIZE = 1 << 20
# Making a file takes as long as copying this much.
_FILE_COST = 16 << 10
_CLONE = 0x40049409


class Copier:
    def __init__(self, *, is_guarded: bool) -> None:
        self._is_guarded = is_guarded
        self._room = BUDGET if is_guarded else UNGUARDED_BUDGET

    def copy(self, source: str, place: str, *, may_link: bool) -> bool:
        """False if a link will do. Raises OSError if a link would put the data at risk, and it cannot be copied."""
        if self._is_guarded or may_link or not any(os.access(path, os.W_OK) for path in _under(source)):
            return os.path.isfile(source) and os.path.getsize(source) >= _MIN_SIZE and self._file(source, place)
        if _cloned_by_macos(source, place):
            return True
        for path in _under(source):
            copy = place + path.removeprefix(source)
            if os.path.isdir(path):
                os.mkdir(copy)
            elif not os.path.isfile(path) or not os.access(path, os.R_OK):
                os.symlink(path, copy)
            elif not self._file(path, copy):
                raise OSError(
                    f"this host has no overlay, bubblewrap or Landlock to keep a job from changing {source}, and the "
                    f"data is too large to copy for each job. Make it read-only, as by `chmod -R a-w`. "
                    "Or, if no command writes to it, list it in the `sandbox_writable` setting"
                )
        return True

    def _file(self, source: str, place: str) -> bool:
        if not os.access(source, os.R_OK):
            return False
        if not (_cloned_by_macos(source, place) or _cloned_by_linux(source, place)):
            if (cost := max(os.path.getsize(source), _FILE_COST)) > self._room:
                return False
            self._room -= cost
            shutil.copyfile(source, place)
        shutil.copystat(source, place)
        return True


def _under(top: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The path and all that lies in it, through links, with each folder before what it holds."""
    if not os.path.isdir(top):
        yield top
    elif (real := os.path.realpath(top)) not in above:
        yield top
        for name in names_in(top):
            yield from _under(os.path.join(top, name), above | {real})


def _cloned_by_linux(source: str, place: str) -> bool:
    with suppress(OSError), open(source, "rb") as original, open(place, "wb") as copy:
        fcntl.ioctl(copy, _CLONE, original.fileno())
        return True
    with suppress(FileNotFoundError):
        os.unlink(place)
    return False


def _cloned_by_macos(source: str, place: str) -> bool:
    """APFS clones a whole folder in one call."""
    clone = getattr(ctypes.CDLL(None), "clonefile", None) if sys.platform == "darwin" else None
    return clone is not None and clone(os.fsencode(source), os.fsencode(place), 0) == 0
