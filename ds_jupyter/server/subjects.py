"""The cards and panels that a browser can subscribe to, and how each detects a change."""

import time
from pathlib import Path
from typing import Protocol

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.errors import NotFound
from ds_jupyter.journal import index
from ds_jupyter.server.quest_list import QuestList
from ds_jupyter.server.row_cache import RowCache
from ds_jupyter.views import cards, panels, places
from ds_jupyter.views.html import as_html
from ds_jupyter.views.protocol import (
    CardMissing,
    CardUpdate,
    ListUpdate,
    MailboxUpdate,
    PanelMissing,
    PanelRef,
    TreeUpdate,
)
from ds_jupyter.views.text import as_text
from ds_jupyter.views.wire import Card, CardRef

LIST_SECONDS = 0.4


class Quests:
    """The quests that are being watched, each opened once."""

    def __init__(self, root: Path) -> None:
        self.root, self.rows = root, RowCache(root)
        self._stores: dict[str, Store] = {}

    def store(self, uid: str) -> Store:
        if uid not in self._stores:
            try:
                self._stores[uid] = Store(index.find(uid, self.root))
            except NotFound:
                raise NotFound("Its quest is not known on this server. If it has moved, `%ds open` it.") from None
        return self._stores[uid]

    def store_at(self, folder: Path) -> Store:
        """The store that is being watched there, or a new one that is not kept."""
        watched = self._stores.get(index.uid_at(folder) or "")
        return watched if watched and watched.folder.root == folder else Store(folder)

    def forget(self, uid: str) -> None:
        self._stores.pop(uid, None)

    def keep_only(self, uids: set[str]) -> None:
        self._stores = {uid: store for uid, store in self._stores.items() if uid in uids}


class Subject(Protocol):
    @property
    def ref(self) -> CardRef | PanelRef: ...

    def refresh(self) -> bool:
        """Whether it has changed."""

    def message(self, *, first: bool) -> str: ...

    def missing(self, reason: str) -> str: ...


def subject_for(ref: CardRef | PanelRef, quests: Quests) -> Subject:
    if isinstance(ref, CardRef):
        return CardSubject(ref, quests)
    return ListSubject(ref, quests) if ref.kind == "list" else PanelSubject(ref, quests)


def card_update(store: Store, card: Card, root: Path, *, static: bool) -> CardUpdate:
    return CardUpdate(
        card=card,
        html=as_html(card) if static else None,
        text=as_text(card) if static else None,
        folder=places.contents_path(root, store.folder.root),
    )


class CardSubject:
    def __init__(self, ref: CardRef, quests: Quests) -> None:
        self.ref, self._quests = ref, quests
        self._stamp: object = None
        self._card: Card | None = None
        self._is_milestone = False

    def refresh(self) -> bool:
        store = self._quests.store(self.ref.quest)
        stamp, before = cards.stamp(store, self.ref), self._card
        if stamp is not None and stamp == self._stamp:
            return False
        self._card, self._stamp = cards.build(store, self.ref), stamp
        self._is_milestone = before is None or before.milestone != self._card.milestone
        return self._card != before

    def message(self, *, first: bool) -> str:
        assert self._card is not None
        store, static = self._quests.store(self.ref.quest), first or self._is_milestone
        return card_update(store, self._card, self._quests.root, static=static).model_dump_json()

    def missing(self, reason: str) -> str:
        return CardMissing(ref=self.ref, reason=reason).model_dump_json()


class PanelSubject:
    def __init__(self, ref: PanelRef, quests: Quests) -> None:
        self.ref, self._quests = ref, quests
        self._seq: int | None = None
        self._update: MailboxUpdate | TreeUpdate | ListUpdate | None = None

    def refresh(self) -> bool:
        before, self._update = self._update, self._build()
        return self._update is not before and self._update != before

    def _build(self) -> MailboxUpdate | TreeUpdate | ListUpdate | None:
        store = self._quests.store(self.ref.quest)
        if self.ref.kind == "mailbox":
            return panels.mailbox(store, self.ref, self._quests.root)
        seq, self._seq = self._seq, store.state.seq
        return self._update if seq == self._seq else panels.tree(store, self.ref)

    def message(self, *, first: bool) -> str:
        assert self._update is not None
        return self._update.model_dump_json()

    def missing(self, reason: str) -> str:
        return PanelMissing(ref=self.ref, reason=reason).model_dump_json()


class ListSubject(PanelSubject):
    def __init__(self, ref: PanelRef, quests: Quests) -> None:
        super().__init__(ref, quests)
        self._listed_at = 0.0
        self._list = QuestList(quests.root, quests.rows, quests.store_at)

    def _build(self) -> MailboxUpdate | TreeUpdate | ListUpdate | None:
        if self._update and not self._list.pending and time.monotonic() - self._listed_at < LIST_SECONDS:
            return self._update
        self._listed_at = time.monotonic()
        self._list.refresh()
        return ListUpdate(ref=self.ref, quests=self._list.rows, pending=self._list.pending)
