"""A connector's pending notifications and its position in each journal.

Both are in one file, so that an event becomes a notification exactly once, even across a crash.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel, Field

from ds_jupyter.core.documents import Document, read_document
from ds_jupyter.core.files import write_whole
from ds_jupyter.core.folder import ConnectorFolder
from ds_jupyter.notifications import registry
from ds_jupyter.notifications.registry import Connector
from ds_jupyter.notifications.wording import Language

MAX_PENDING, MAX_SENT, MAX_HEARD, KEEP_SECONDS = 500, 500, 500, 7 * 86400
# The limit of a Telegram group, WeCom and DingTalk. The last locks a bot out for ten minutes if it is passed.
MAX_PER_MINUTE = 20
Kind = Literal[
    "milestone", "question", "choice", "failure", "result", "answer", "test", "retraction", "figure", "report"
]
MessageId = int | str
# A place in the stream of a bot's messages. Only its channel knows what it means.
Offset = int | str | None
_log = logging.getLogger(__name__)


class Origin(BaseModel):
    """The quest, message and question that a notification is about. A reply goes there."""

    uid: str
    message: str | None = None
    question: str | None = None
    credential: bool = False


class Notification(BaseModel):
    """One outgoing message. If it is too long for the service, `text` is cut and `tail` is kept."""

    id: str = Field(default_factory=lambda: os.urandom(8).hex())
    at: float = Field(default_factory=time.time)
    kind: Kind
    text: str = ""
    tail: str = ""
    buttons: list[tuple[str, str]] = Field(default=[], description="Each a label and what it sends back")
    about: Origin | None = None
    target: str = ""
    topic: int | None = Field(default=None, description="Of the Telegram message that this answers")
    message_id: MessageId | None = Field(default=None, description="Of the message whose buttons are to be removed")
    trial: str | None = Field(default=None, description="What a figure shows")
    number: int = Field(default=0, description="Its place among all that this outbox has held")
    was_tried: bool = False
    not_before: float = 0
    refusals: int = 0

    @property
    def is_attachment(self) -> bool:
        return self.kind in ("figure", "report")

    def __str__(self) -> str:
        return f"{self.kind} {self.id.rstrip('/')}"


class SentMessage(BaseModel):
    target: str
    message_id: MessageId | None
    about: Origin
    has_buttons: bool = False
    at: float = 0


class Thread(BaseModel):
    """The latest message from a chat, which replies name by its token."""

    token: str = Field(repr=False)
    at: float
    replies: int = 0


class Pairing(BaseModel):
    """The code that makes whoever sends it the connector's one chat."""

    code: str
    until: float

    def accepts(self, text: str, now: float) -> bool:
        return now < self.until and text.strip() == self.code


class Cursor(BaseModel):
    seq: int
    # What this chat is still owed after it wrote: the agent's next words, or only its closing answer.
    owed: Literal["words", "answer"] | None = None
    outage_told_at: float = 0


class Backoff(BaseModel):
    error: str
    failures: int
    retry_at: float
    is_limit: bool = Field(default=False, description="Whether the service itself named the time")
    is_closed: bool = Field(default=False, description="Whether a message from the user ends it")


class Outbox(Document, serialize_by_alias=True):
    since: float = Field(default_factory=time.time, description="Nothing older is sent or obeyed")
    cursors: dict[str, Cursor] = {}
    pending: list[Notification] = Field(default=[], alias="letters")
    backoffs: dict[str, Backoff] = Field(default={}, alias="troubles")
    last_error: str | None = None
    delivered: int = 0
    delivered_at: float | None = None
    given_up: int = 0
    posted: int = 0
    recent: dict[str, list[float]] = Field(default={}, description="Times of the last deliveries to limited targets")

    # The rest is for a two-way chat, and holds for this bot only.
    bot: str | None = None
    offset: Offset = None
    sent: list[SentMessage] = []
    heard: list[str] = Field(default=[], description="The last messages that were handled, which may come again")
    threads: dict[str, Thread] = {}
    answering: dict[str, Origin] = Field(default={}, description="The decision that the last bare number was for")
    pairing: Pairing | None = None
    language: Language | None = Field(default=None, description="Of what the user last wrote")
    chosen: dict[str, str] = Field(default={}, description="The quest that each chat has picked with /use")
    heard_at: float = 0
    connected_at: float = Field(default=0, description="The last sign of a service that keeps no messages for a bot")
    listen_error: str | None = None
    stranger: int | str | None = Field(default=None, description="The last unlisted chat or topic that wrote")

    def post(self, notification: Notification, targets: list[str]) -> None:
        for target in targets:
            self.posted += 1
            own = {"target": target, "id": f"{notification.id}/{target}", "number": self.posted}
            self.pending.append(notification.model_copy(update=own))
        while len(self.pending) > MAX_PENDING:
            self.pending.remove(min(self.pending, key=lambda each: each.kind in ("question", "choice", "result")))
            self.given_up += 1

    def find_sent(self, message_id: MessageId | None, is_target: Callable[[str], bool]) -> SentMessage | None:
        known = (each for each in self.sent if message_id is not None and each.message_id == message_id)
        return next((each for each in known if is_target(each.target)), None)

    def open_thread(self, target: str, thread: Thread) -> None:
        """Reply to this message from now on, and send what waited for one."""
        if target not in self.threads or self.threads[target].at <= thread.at:
            self.threads[target] = thread
        if target in self.backoffs and self.backoffs[target].is_closed:
            del self.backoffs[target]

    def discard(self, id: str) -> None:
        self.pending = [notification for notification in self.pending if notification.id != id]

    def due(self, now: float) -> Notification | None:
        waiting = {target for target, backoff in self.backoffs.items() if backoff.retry_at > now}
        waiting |= {
            each for each, times in self.recent.items() if len(times) >= MAX_PER_MINUTE and 0 <= now - times[0] <= 61
        }
        return next((each for each in self.pending if each.target not in waiting and each.not_before <= now), None)


def read(name: str) -> Outbox:
    try:
        return read_document(ConnectorFolder().outbox(name), Outbox)
    except FileNotFoundError:
        return Outbox()


@contextmanager
def edit(name: str, *, saving: Connector | None = None) -> Iterator[Outbox]:
    """Lock, yield and save the outbox. Raise NotFound if the connector has been removed.

    `saving` is stored under the same lock, so that no sender judges waiting messages by chats they have yet to follow.
    """
    with registry.lock():
        if saving:
            registry.put(saving)
        connector, path = registry.find(name), ConnectorFolder().outbox(name)
        box = read(name)
        before, given_up = box.model_dump_json() if path.exists() else None, box.given_up
        if box.bot != connector.bot:
            box.bot, box.offset, box.pairing, box.connected_at = connector.bot, None, None, 0
            box.sent, box.heard, box.threads, box.answering = [], [], {}, {}
        yield box
        if (after := box.model_dump_json()) != before:
            write_whole(path, after + "\n", mode=0o600, durable=True)
        if box.given_up > given_up:
            _log.warning("%s: gave up %d that were too old or too many.", name, box.given_up - given_up)
