"""Keeps the cards that browsers are watching up to date."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.server.ticker import Log, Ticker
from ds_jupyter.store import index
from ds_jupyter.store.store import Store
from ds_jupyter.views import cards
from ds_jupyter.views.html import as_html
from ds_jupyter.views.protocol import CardMissing, CardUpdate
from ds_jupyter.views.text import as_text
from ds_jupyter.views.wire import Card, CardRef

Send = Callable[[str], None]
Key = tuple[str, str, str]
TICK = 0.06
# Cards with large pictures are sent less often.
BYTES_PER_SECOND = 1_000_000


@dataclass
class Watched:
    ref: CardRef
    # Each watcher, and whether it has been sent the card yet.
    watchers: dict[Send, bool] = field(default_factory=dict)
    stamp: object = None
    card: Card | None = None
    missing: str | None = None
    not_before: float = 0


class Feed(Ticker):
    def __init__(self, root: Path, log: Log) -> None:
        super().__init__(log)
        self._root = root
        self._lock = threading.Lock()
        self._watched: dict[Key, Watched] = {}
        self._stores: dict[str, Store] = {}

    def watch(self, ref: CardRef, send: Send) -> None:
        with self._lock:
            self._watched.setdefault((ref.quest, ref.kind, ref.id), Watched(ref)).watchers[send] = False
        self.wake()

    def unwatch(self, ref: CardRef | None, send: Send) -> None:
        """With no ref, everything that this watcher watches."""
        with self._lock:
            for key in [(ref.quest, ref.kind, ref.id)] if ref else list(self._watched):
                if watched := self._watched.get(key):
                    watched.watchers.pop(send, None)
                    if not watched.watchers:
                        del self._watched[key]

    def tick(self) -> float | None:
        with self._lock:
            everything = list(self._watched.values())
        began = time.thread_time()
        for watched in everything:
            with self._lock:
                watchers = dict(watched.watchers)
                due = time.monotonic() >= watched.not_before or not all(watchers.values())
                watched.watchers.update(dict.fromkeys(watchers, True) if due else {})
            if due:
                self._update(watched, watchers)
        wanted = {watched.ref.quest for watched in everything}
        self._stores = {uid: store for uid, store in self._stores.items() if uid in wanted}
        # This thread shares the interpreter with Jupyter's event loop, so it rests for as long as it has worked.
        return max(TICK, time.thread_time() - began) if everything else None

    def _update(self, watched: Watched, watchers: dict[Send, bool]) -> None:
        try:
            store = self._store(watched.ref.quest)
            stamp = cards.stamp(store, watched.ref)
            unchanged = stamp is not None and stamp == watched.stamp
            card = watched.card if unchanged and watched.card else cards.build(store, watched.ref)
        except Exception as error:  # noqa: BLE001 - one card's trouble must not hold up the others
            self._report(watched, watchers, error)
            return
        before, watched.card, watched.stamp, watched.missing = watched.card, card, stamp, None
        changed = card is not before and card != before
        for send, has_card in watchers.items():
            if changed or not has_card:
                static = not has_card or before is None or before.milestone != card.milestone
                message = CardUpdate(
                    card=card,
                    html=as_html(card) if static else None,
                    text=as_text(card) if static else None,
                    folder=self._contents_path(store),
                ).model_dump_json()
                send(message)
                watched.not_before = time.monotonic() + len(message) / BYTES_PER_SECOND

    def _report(self, watched: Watched, watchers: dict[Send, bool], error: Exception) -> None:
        reason = str(error) if isinstance(error, DsError) else f"The server could not read it: {error}"
        if reason != watched.missing and not isinstance(error, DsError | OSError):
            self._log.error("Card %s failed", watched.ref, exc_info=error)
        for send, has_card in watchers.items():
            if reason != watched.missing or not has_card:
                send(CardMissing(ref=watched.ref, reason=reason).model_dump_json())
        self._stores.pop(watched.ref.quest, None)
        watched.card, watched.missing, watched.not_before = None, reason, time.monotonic() + 2

    def _store(self, uid: str) -> Store:
        if uid not in self._stores:
            try:
                self._stores[uid] = Store(index.find(uid, self._root))
            except NotFound:
                raise NotFound("Its quest is not known on this server. If it has moved, `%ds open` it.") from None
        return self._stores[uid]

    def _contents_path(self, store: Store) -> str | None:
        root = store.folder.root
        return "/".join(root.relative_to(self._root).parts) if root.is_relative_to(self._root) else None
