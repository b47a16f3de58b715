"""The rows of the sidebar's list. Quests that have to be opened are read a few at a time, the latest first."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.errors import DsError
from ds_jupyter.journal import index
from ds_jupyter.server.row_cache import RowCache, is_live
from ds_jupyter.views import panels
from ds_jupyter.views.protocol import QuestRow

# Cards wait for this long at a time, and for one more quest.
SLICE_SECONDS = 0.15


class QuestList:
    """A quest at rest is not kept open: its row stands until its journal or the user's mark changes."""

    def __init__(self, root: Path, cache: RowCache, open_quest: Callable[[Path], Store]) -> None:
        self._root, self._cache, self._open_quest = root, cache, open_quest
        self._folders: list[Path] = []
        self._rows: dict[Path, QuestRow] = {}
        self._live: dict[Path, Store] = {}
        # The stamps of those that could not be read.
        self._broken: dict[Path, str] = {}

    @property
    def rows(self) -> list[QuestRow]:
        return sorted({row.uid: row for row in self._rows.values()}.values(), key=lambda row: -row.changed_at)

    @property
    def pending(self) -> int:
        """How many quests have no row yet."""
        return len(self._folders) - len(self._rows)

    def refresh(self) -> None:
        self._folders, due = index.known(self._root), []
        for folder in self._folders:
            if folder in self._live:
                self._read(folder)
            elif row := self._cache.current(folder):
                self._rows[folder] = row
            elif not self._is_still_broken(folder):
                due.append(folder)
        until = time.monotonic() + SLICE_SECONDS
        for folder in sorted(due, key=_changed_at, reverse=True):
            self._read(folder)
            if time.monotonic() > until:
                break
        self._rows = {folder: self._rows[folder] for folder in self._folders if folder in self._rows}
        self._live = {folder: store for folder, store in self._live.items() if folder in self._rows}
        if not self.pending:
            self._cache.save(self._folders)

    def _is_still_broken(self, folder: Path) -> bool:
        row = self._rows.get(folder)
        return row is not None and self._broken.get(folder) == self._cache.stamp(folder, row.uid)

    def _read(self, folder: Path) -> None:
        uid = self._rows[folder].uid if folder in self._live else index.uid_at(folder) or folder.name
        stamp = self._cache.stamp(folder, uid)
        try:
            store = self._live.pop(folder, None) or self._open_quest(folder)
            self._rows[folder] = self._cache.read(store)
        except (DsError, OSError) as error:
            self._rows[folder], self._broken[folder] = panels.unreadable_row(folder, uid, str(error)), stamp
            return
        self._broken.pop(folder, None)
        if is_live(self._rows[folder]):
            self._live[folder] = store


def _changed_at(folder: Path) -> float:
    with suppress(OSError):
        return QuestFolder(folder).journal.stat().st_mtime
    return 0
