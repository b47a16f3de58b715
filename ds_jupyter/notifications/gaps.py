"""Tell a chat of a span in which its service kept no messages for the bot, so that none is lost unnoticed."""

import time

from ds_jupyter.notifications import outbox
from ds_jupyter.notifications.channels.base import Update
from ds_jupyter.notifications.outbox import Notification
from ds_jupyter.notifications.registry import Connector

# Longer than between two heartbeats, so that a session which is replaced at once makes no news.
GAP_SECONDS = 60
# How often the time of the last heartbeat is stored, for a notifier that is killed.
NOTE_SECONDS = 300


class Gaps:
    def __init__(self, connector: Connector, connected_at: float) -> None:
        self._connector = connector
        self._connected_at = self._stored = connected_at

    def note(self, update: Update, connector: Connector) -> None:
        since, self._connected_at = self._connected_at, update.connected_at or self._connected_at
        self._connector = connector
        if update.is_new_session and since and self._connected_at - since > GAP_SECONDS:
            self._store(lost_since=since)
        elif self._connected_at - self._stored > NOTE_SECONDS:
            self._store()

    def close(self) -> None:
        if self._connected_at != self._stored:
            self._store()

    def _store(self, lost_since: float = 0) -> None:
        connector, self._stored = self._connector, self._connected_at
        with outbox.edit(connector.name) as box:
            if box.bot != connector.bot:
                return
            box.connected_at = self._connected_at
            if lost_since:
                span = (time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(at)) for at in (lost_since, self._stored))
                text = connector.speaking(box.language).say(
                    "The bot could not listen from about {} until {}. "
                    "If you wrote then and got no reply, send it again.",
                    *span,
                )
                box.post(Notification(kind="answer", text=text), connector.targets)
