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
        """A running job cannot be told, so a link leads from its $DS_OUTPUT to the new place until it ends."""
        with suppress(OSError):
            if (here := Path.cwd()) != self._followed:
                self._take_back()
                if here != self._start:
                    self._start.mkdir(parents=True, exist_ok=True)
                    (self._start / self._folder.output).symlink_to(here / self._folder.output)
                self._followed = here

    def finish(self) -> None:
        with suppress(OSError):
            if Path.cwd() != self._start:
                self._take_back()
                for place in (self._start, *self._start.parents):
                    if _identity(place) == self._above.get(place):
                        break
                    place.rmdir()

    def _take_back(self) -> None:
        """Remove the link, or fetch what the job wrote if it has made its old folder anew."""
        old = self._start / self._folder.output
        if old.is_symlink():
            old.unlink()
        # With a spec, the old place holds a copy of the quest.
        elif old.is_dir() and not (self._start / self._folder.spec).exists():
            _merge(old, self._folder.output)


def _merge(source: Path, target: Path) -> None:
    """Files are renamed, so that the job goes on writing those that it has open."""
    for path in source.iterdir():
        place = target / path.name
        if path.is_dir() and place.is_dir() and not path.is_symlink() and not place.is_symlink():
            _merge(path, place)
        else:
            path.replace(place)
    source.rmdir()


def _identity(place: Path) -> tuple[int, int]:
    found = place.stat()
    return found.st_dev, found.st_ino


def _replaced(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w./-]){re.escape(old)}(?=[/:\"']|$)", lambda _: new, text)
