"""Looks after unfinished quests: restarts their workers, and takes up mail from outside programs."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ds_jupyter.agent import mailbox
from ds_jupyter.agent.continuation import needs_worker
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core.files import fingerprint
from ds_jupyter.core.folder import ConnectorFolder, QuestFolder
from ds_jupyter.errors import DsError
from ds_jupyter.jobs import lifecycle
from ds_jupyter.journal import index, moves
from ds_jupyter.journal.replay_policy import skipped_in_replay
from ds_jupyter.runtime.wake import wake, wake_notifier
from ds_jupyter.server.row_cache import RowCache
from ds_jupyter.server.ticker import Ticker

TICK, INDEX_SECONDS = 0.5, 2
_log = logging.getLogger(__name__)


class Reviver(Ticker):
    def __init__(self, settings: dict[str, Any], rows: RowCache | None = None) -> None:
        super().__init__()
        self._settings, self._rows = settings, rows
        self._known: list[Path] = []
        self._listed_at = 0.0
        self._lost: list[index.Listing] = []
        self._busy: dict[Path, Store] = {}
        # A quest at rest is not kept open. It costs two `stat` calls a tick until one of its files changes.
        self._resting: dict[Path, object] = {}

    def tick(self) -> float:
        if time.monotonic() - self._listed_at > INDEX_SECONDS:
            self._follow_moves()
            # Only the user's own index: a quest folder that was merely copied here starts nothing.
            self._known, self._listed_at = ([Path(listing.path) for listing in index.listings()], time.monotonic())
            # A notifier that was killed may have left letters, or a chat that it was listening to.
            if not ConnectorFolder().rest.exists():
                wake_notifier()
        for root in self._known:
            folder = QuestFolder(root)
            marks = None
            try:
                marks = fingerprint(folder.journal), fingerprint(folder.mailbox)
                if self._resting.get(root) == marks or self._tend(root):
                    continue
            except (DsError, OSError) as error:
                if self._resting.get(root, ()) != marks:
                    _log.warning("Quest %s is left alone until its files change: %s", root, error)
            store, self._resting[root] = self._busy.pop(root, None), marks
            # While it is open, so that the first page need not open it again.
            with suppress(DsError, OSError):
                if store and self._rows and not self._rows.current(root):
                    self._rows.read(store)
        return TICK

    def _follow_moves(self) -> None:
        """Each quest is looked for once, when it goes missing."""
        before, self._lost = self._lost, index.lost()
        moves.follow([listing for listing in self._lost if listing not in before], self._settings["ds_root"])

    def _tend(self, root: Path) -> bool:
        store = self._busy[root] = self._busy.get(root) or Store(root)
        busy = bool(_revive(store))
        if busy:
            # Idle cullers read every setting with this suffix, and would take a silent job for idleness.
            self._settings["ds_jupyter_last_activity"] = datetime.now(UTC)
        return busy


@skipped_in_replay
def _revive(store: Store) -> bool:
    """Bring the quest up to date, and return whether it has work."""
    lifecycle.settle(store)
    mailbox.sync_if_stale(store)
    wake(store)
    return bool(store.state.work) or needs_worker(store.state, store.clock())
