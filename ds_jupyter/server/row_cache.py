"""The list's rows of quests at rest, kept so that a new page or a new server need not open every quest."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core import marks
from ds_jupyter.core.documents import Document, read_document, write_document
from ds_jupyter.core.files import fingerprint
from ds_jupyter.core.folder import QuestFolder, home
from ds_jupyter.errors import DsError
from ds_jupyter.views import panels
from ds_jupyter.views.protocol import QuestRow

Rows = dict[Path, tuple[str, QuestRow]]
_RELEASE = fingerprint(Path(panels.__file__))


class Saved(Document):
    rows: Rows = {}


class RowCache:
    """Filled by the list and by the reviver, which opens every quest once when the server starts."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._has_changed = False

    def current(self, folder: Path) -> QuestRow | None:
        """None if it is not known, or may be out of date."""
        with self._lock:
            known = self._rows.get(folder)
        return known[1] if known and known[0] == self.stamp(folder, known[1].uid) else None

    def read(self, store: Store) -> QuestRow:
        """Make the quest's row, and keep it unless time alone can change it."""
        folder = store.folder.root
        stamp, row = self.stamp(folder, store.state.uid), panels.row(store, self._root)
        if not is_live(row):
            with self._lock:
                self._has_changed |= self._rows.get(folder) != (stamp, row)
                self._rows[folder] = stamp, row
        return row

    def save(self, folders: Iterable[Path]) -> None:
        """Store the rows of these quests, and forget the others."""
        with self._lock:
            gone = self._rows.keys() - folders
            if not (gone or self._has_changed):
                return
            for folder in gone:
                del self._rows[folder]
            saved, self._has_changed = Saved(rows=self._rows), False
        with suppress(OSError, ValueError):
            write_document(home() / "rows.json", saved, mode=0o600)

    def stamp(self, folder: Path, uid: str) -> str:
        """Changes whenever the row of a quest at rest could."""
        files = QuestFolder(folder).journal, marks.mark_file(uid)
        return repr((*map(fingerprint, files), str(self._root), _RELEASE))

    @cached_property
    def _rows(self) -> Rows:
        with suppress(OSError, DsError):
            return read_document(home() / "rows.json", Saved).rows
        return {}


def is_live(row: QuestRow) -> bool:
    return row.replay or row.status in ("running", "waiting")
