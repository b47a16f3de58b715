"""Keeps the cards and panels that browsers are watching up to date."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.server.subjects import Quests, Subject, subject_for
from ds_jupyter.server.ticker import Ticker
from ds_jupyter.views.protocol import PanelRef
from ds_jupyter.views.wire import CardRef

# What it returns is done once the connection has taken the message.
Send = Callable[[str], Future[None]]
_log = logging.getLogger(__name__)
Ref = CardRef | PanelRef
TICK = 0.06
# Cards with large pictures are sent less often.
BYTES_PER_SECOND = 1_000_000


@dataclass
class Watched:
    subject: Subject
    # Each watcher, and whether it has been sent anything yet.
    watchers: dict[Send, bool] = field(default_factory=dict)
    # The latest message to each watcher.
    sent: dict[Send, Future[None]] = field(default_factory=dict)
    missing: str | None = None
    not_before: float = 0


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Opening a large quest makes so many lasting objects that the collector would walk all of Jupyter's heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Feed(Ticker):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._watched: dict[str, Watched] = {}
        self._quests = Quests(root)
        self.rows = self._quests.rows

    def watch(self, ref: Ref, send: Send) -> None:
        with self._lock:
            self._watched.setdefault(repr(ref), Watched(subject_for(ref, self._quests))).watchers[send] = False
        self.wake()

    def unwatch(self, ref: Ref | None, send: Send) -> None:
        """With no ref, everything that this watcher watches."""
        with self._lock:
            for key in [repr(ref)] if ref else list(self._watched):
                if watched := self._watched.get(key):
                    watched.watchers.pop(send, None)
                    watched.sent.pop(send, None)
                    if not watched.watchers:
                        del self._watched[key]

    def tick(self) -> float | None:
        with self._lock:
            everything = list(self._watched.values())
        began = time.thread_time()
        for watched in everything:
            with self._lock:
                behind = {send for send, message in watched.sent.items() if not message.done()}
                watchers = {send: is_served for send, is_served in watched.watchers.items() if send not in behind}
                due = bool(watchers) and (time.monotonic() >= watched.not_before or not all(watchers.values()))
                # No frames queue up for a slow connection. It gets the latest state, whole, once it has caught up.
                watched.watchers.update(dict.fromkeys(behind, False) if due else {})
                watched.watchers.update(dict.fromkeys(watchers, True) if due else {})
            if due:
                with _collector_paused():
                    self._update(watched, watchers)
        self._quests.keep_only({watched.subject.ref.quest for watched in everything})
        # This thread shares the interpreter with Jupyter's event loop, so it rests for as long as it has worked.
        return max(TICK, time.thread_time() - began) if everything else None

    def _update(self, watched: Watched, watchers: dict[Send, bool]) -> None:
        try:
            changed = watched.subject.refresh() or watched.missing is not None
            for send, is_served in watchers.items():
                if changed or not is_served:
                    message = watched.subject.message(first=not is_served or watched.missing is not None)
                    self._send(watched, send, message)
                    watched.not_before = time.monotonic() + len(message) / BYTES_PER_SECOND
            watched.missing = None
        except Exception as error:  # noqa: BLE001 - one card's trouble must not hold up the others
            self._report(watched, watchers, error)

    def _send(self, watched: Watched, send: Send, message: str) -> None:
        with self._lock:
            if send in watched.watchers:
                watched.sent[send] = send(message)

    def _report(self, watched: Watched, watchers: dict[Send, bool], error: Exception) -> None:
        reason = str(error) if isinstance(error, DsError) else f"The server could not read it: {error}"
        if reason != watched.missing and not isinstance(error, DsError | OSError):
            _log.error("%r failed", watched.subject.ref, exc_info=error)
        for send, is_served in watchers.items():
            if reason != watched.missing or not is_served:
                self._send(watched, send, watched.subject.missing(reason))
        self._quests.forget(watched.subject.ref.quest)
        watched.missing, watched.not_before = reason, time.monotonic() + 2
