"""Keeping a job's results in its folder when the quest or the project is moved under it.

The supervisor imports this module, so it keeps to the standard library. It works from inside the job's folder.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from ds_jupyter.jobs.folder import JobFolder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Moves:
    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._links: dict[Path, Path] = {}
        self._settle()

    def _settle(self) -> None:
        self._start = self._followed = Path.cwd()
        self._above = {place: _identity(place) for place in reversed(self._start.parents)}

    def catch_up(self, spec: "dict[str, Any]") -> "dict[str, Any]":
        """For a job that was moved while it was queued: its spec and variables with the new paths."""
        if (here := Path.cwd()) == self._start:
            return spec
        now = {_identity(place): place for place in here.parents}
        moved = ((old, now[known]) for old, known in self._above.items() if now.get(known, old) != old)
        old, new = map(str, next(moved, (self._start, here)))
        self._settle()
        os.environ.update({name: _replaced(value, old, new) for name, value in os.environ.items()})
        changed: dict[str, Any] = json.loads(_replaced(json.dumps(spec), json.dumps(old)[1:-1], json.dumps(new)[1:-1]))
        return changed

    def forward(self) -> None:
        """A running job cannot be told, so links lead from its $DS_OUTPUT to the new place until it ends."""
        with suppress(OSError):
            if (here := Path.cwd()) == self._followed:
                return
            self._unlink()
            self._followed, output = here, self._folder.output
            # With a spec, the old place holds a copy of the quest.
            if not (self._start / self._folder.spec).exists():
                self._start.mkdir(parents=True, exist_ok=True)
                self._link(self._start / output, here / output)

    def _link(self, old: Path, new: Path) -> None:
        try:
            old.symlink_to(new)
            self._links[old] = new
        except FileExistsError:
            # The job was quicker, and has made its folder anew.
            for inner in new.iterdir() if new.is_dir() and old.is_dir() else ():
                self._link(old / inner.name, inner)

    def _unlink(self) -> None:
        while self._links:
            link, target = self._links.popitem()
            if link.is_symlink() and link.readlink() == target:
                link.unlink()

    def finish(self) -> None:
        with suppress(OSError):
            self._unlink()
            if (self._start / self._folder.spec).exists():
                return
            if (old := self._start / self._folder.output).is_dir():
                _merge(old, self._folder.output)
            for place in (self._start, *self._start.parents):
                if place.exists():
                    if _identity(place) == self._above.get(place):
                        break
                    place.rmdir()


def _merge(source: Path, target: Path) -> None:
    for path in list(source.iterdir()):
        place = target / path.name
        if path.is_dir() and place.is_dir() and not path.is_symlink() and not place.is_symlink():
            _merge(path, place)
            continue
        # The job may have meant to add to it.
        if os.path.lexists(place):
            place.rename(f"{place}.before-move")
        path.rename(place)
    source.rmdir()


def _identity(place: Path) -> tuple[int, int]:
    found = place.stat()
    return found.st_dev, found.st_ino


def _replaced(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w./-]){re.escape(old)}(?=[/:\"']|$)", lambda _: new, text)
