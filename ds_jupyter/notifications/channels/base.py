"""What a two-way chat provides, and the records that it exchanges with the shared code."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from ds_jupyter.notifications.outbox import MessageId, Notification, Offset, Thread
from ds_jupyter.notifications.registry import Connector

# Links give a forum's General topic this id, but Telegram's Bot API leaves it out, and refuses it.
GENERAL = 1
# The service's clock and this machine's may differ by this much.
CLOCK_SLACK = 60


@dataclass(frozen=True)
class Inbound:
    """A message, or the press of a button, from anyone. The listener decides whether it is heard."""

    id: MessageId
    chat: int | str
    sender: int | str | None
    at: float
    # Empty for a picture, a file or a voice message.
    text: str = ""
    # The data of the button that was pressed.
    pressed: str | None = None
    # The message that it replies to, or whose button it is.
    quoted_id: MessageId | None = None
    quoted_text: str = ""
    # What the service wants back with each reply to it.
    thread: str = ""
    # The chat's public @name, in lower case.
    alias: str | None = None
    topic: int | None = None
    # Such as that someone has joined. It gets no answer, but shows a chat's id to whoever sets a bot up.
    is_aside: bool = False

    @property
    def key(self) -> str:
        """The same each time that the service delivers it."""
        return f"{self.chat}:{self.id}"

    def is_in_chat(self, target: str) -> bool:
        chat = target.partition(":")[0]
        return chat == str(self.chat) or chat.lower() == self.alias

    def target_among(self, targets: list[str]) -> str | None:
        """Return the listed target that covers the message: its own topic, or else its whole chat."""
        topics = {target.partition(":")[2]: target for target in targets if self.is_in_chat(target)}
        return topics.get(str(self.topic or GENERAL)) or topics.get("")


@dataclass(frozen=True)
class Update:
    """Where to go on from, once the message, if there is one, has been handled."""

    offset: Offset
    message: Inbound | None = None
    # From a service that keeps messages only within a session: when it was last heard from, and whether one begins.
    connected_at: float = 0
    is_new_session: bool = False


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    is_image: bool


@dataclass(frozen=True)
class Window:
    """For how long after a user's message, and how often, a bot may reply to it."""

    seconds: float
    replies: int

    def left(self, thread: Thread | None, now: float) -> int:
        return max(self.replies - thread.replies, 0) if thread and now - thread.at < self.seconds else 0


class Channel(Protocol):
    """`receive` and `send` raise DeliveryError, whose text holds no token. The last two methods are optional."""

    connector: Connector
    window: Window | None = None

    def __init__(self, connector: Connector) -> None:
        self.connector = connector

    def receive(self, offset: Offset) -> Generator[Update, None, None]:
        """Yield what came after the offset. Yield or return within a minute, so that the listener can stop."""

    def send(self, notification: Notification, thread: Thread | None, upload: Upload | None) -> MessageId | None:
        """Send the upload, or else the text, and return the id by which a later quote names it.

        `thread` is the user's latest message, or None if the window for replies to it has closed.
        """

    def acknowledge(self, press: Inbound, text: str) -> None:
        """Show what came of pressing a button."""
        return

    def delete(self, message: Inbound) -> bool:
        """Remove a user's message from the chat, and return whether it is gone."""
        return False
