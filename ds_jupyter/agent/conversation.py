"""The model's conversation, rebuilt from the journal, and what a backend is asked and answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ds_jupyter.errors import DsError
from ds_jupyter.store.events import Prompted, Replied, ToolReturned
from ds_jupyter.store.records import Reply
from ds_jupyter.store.store import Store

Turn = Prompted | Replied | ToolReturned


class Conversation:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns: list[Turn] = []
        self._position = store.journal.locate(max(store.state.talk.context_seq - 1, 0))

    def turns(self) -> list[Turn]:
        for entry, self._position in self._store.journal.read(self._position):  # noqa: B020
            if isinstance(entry.event, Prompted) and entry.event.fresh:
                self._turns = []
            if isinstance(entry.event, Turn):
                self._turns.append(entry.event)
        return self._turns

    def size(self) -> int:
        return sum(
            len(turn.reply.model_dump_json() if isinstance(turn, Replied) else turn.text) for turn in self.turns()
        )


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    instructions: str
    turns: Sequence[Turn]
    tools: Sequence[ToolSchema]
    show: Callable[[str], None]
    cancelled: Callable[[], bool]


class ContextFull(DsError):
    """The conversation no longer fits the model."""


class Backend(Protocol):
    def reply(self, request: Request) -> Reply | None:
        """None if the request was cancelled. Raises DsError, with the cause, if the user must step in."""
