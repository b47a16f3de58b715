"""An open quest: reading its current state, and appending events."""

import hashlib
import math
import os
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ds_jupyter.core import secrets
from ds_jupyter.core.files import locked, write_whole
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.errors import Damaged, DsError, NotFound
from ds_jupyter.journal.events import Event
from ds_jupyter.journal.file import START, Journal, Position
from ds_jupyter.journal.lease import Lease
from ds_jupyter.journal.playback import Moment, Playback
from ds_jupyter.journal.state import State

Clock = Callable[[], float]
SNAPSHOT_EVERY, MAX_BOOKMARKS = 500, 32
# The topmost feature's state, which extends all the others. Importing it also registers every event.
_WHOLE_STATE = "ds_jupyter.agent.state.reducer", "QuestState"
S = TypeVar("S", bound=State, covariant=True)


def new_state() -> Any:
    return getattr(import_module(_WHOLE_STATE[0]), _WHOLE_STATE[1])()


@cache
def _snapshot_version() -> str:
    """A snapshot is only a cache, and is not used once the code of any feature's state has changed."""
    package = Path(__file__).parents[1]
    names = ("state.py", "state/*.py", "events.py", "records.py")
    sources = (file for name in names for folder in ("*", "*/*") for file in package.glob(f"{folder}/{name}"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()[:16]


def _snapshot_class() -> Any:
    return Snapshot.__class_getitem__(type(new_state()))


class Snapshot(BaseModel, Generic[S]):
    model_config = ConfigDict(defer_build=True)

    version: str
    position: Position
    state: S


class StoreOf(Generic[S]):
    """Any number of processes may open one quest. Within a process, each thread opens its own.

    The state is always whole. `S` is how much of it the caller's feature knows of.
    A replay has a `playback`. Its state, its journal and its clock stand at the playhead, unless it is opened `whole`.
    """

    def __init__(self, root: Path, clock: Clock = time.time, *, use_snapshot: bool = True, whole: bool = False) -> None:
        self.folder = QuestFolder(root)
        self.clock = clock
        self.journal = Journal(self.folder.journal)
        if not self.folder.journal.is_file():
            raise NotFound(f"There is no quest at {root}. `ds list` shows the quests that exist.")
        self._depth = 0
        self._lease = Lease(self.folder.lock("journal"))
        self.playback = Playback(self.folder, clock) if self.folder.replay.exists() else None
        self._moment = self.playback.now() if self.playback and not whole else None
        if self._moment:
            self.clock = lambda: self.moment.at
            # States on the way, so that scrubbing back need not begin at the start. They never leave this process.
            self._bookmarks = {0: pickle.dumps((new_state(), START))}
        self._state: S
        self._state, self._position = self._from_snapshot() if use_snapshot and not whole else (new_state(), START)
        self._snapshot_seq = self._position.seq if use_snapshot and not whole else math.inf
        self._catch_up()
        if not self.playback and self._size() > self._position.offset:
            # Another process is in the middle of a line, or died there; the lock tells which.
            with suppress(OSError), self.edit():
                pass

    @property
    def state(self) -> S:
        """The state as of now."""
        if not self._depth:
            self._catch_up()
        return self._state

    @property
    def moment(self) -> Moment:
        """Where a replay stands now."""
        if not self._depth:
            self._catch_up()
        assert self._moment is not None
        return self._moment

    @contextmanager
    def still(self) -> Iterator[S]:
        """Keep a replay at one moment, so that all that is read inside agrees. A live quest only moves forward."""
        state, frozen = self.state, self.playback is not None
        self._depth += frozen
        try:
            yield state
        finally:
            self._depth -= frozen

    def require_live(self) -> None:
        if self.playback:
            raise DsError(
                f"{self.playback.replay.id} is a replay, so nothing can be sent to it, run in it or changed. "
                "`ds replay` controls it, `ds replay --rerun` runs its runs again, and `ds start` begins your own."
            )

    @contextmanager
    def edit(self) -> Iterator[S]:
        """Hold the quest still, so that what is checked inside still holds when it is appended."""
        self.require_live()
        if self._depth:
            yield self._state
            return
        with locked(self.folder.lock("journal")), self._lease:
            # NFS caches a file's size, and asks the server again only when the file is opened.
            with suppress(FileNotFoundError):
                self.journal.path.open("rb").close()
            self._catch_up()
            if self._size() > self._position.offset:
                self._lease.renew()
                self.journal.mend(self._position)
                self._catch_up()
            self._depth = 1
            try:
                yield self._state
            finally:
                self._depth = 0

    def append(self, *events: Event) -> S:
        """The state takes the events first, since one that it cannot take would keep the quest from opening."""
        with self.edit() as state:
            self._lease.renew()
            try:
                self._position = self.journal.append(
                    events, self._position, self.clock(), secrets.masker(), state.apply
                )
            except BaseException:
                self._restore()
                raise
            self._save_snapshot()
        return self._state

    def _restore(self) -> None:
        """Bring the state back to what is stored. In place, because callers inside `edit` hold it."""
        stored, self._position = self._from_snapshot()
        vars(self._state).update(vars(stored))
        with suppress(OSError, NotFound):
            self._catch_up()

    def _size(self) -> int:
        try:
            return os.stat(self.journal.path).st_size
        except FileNotFoundError:
            raise NotFound(f"The quest at {self.folder.root} was moved or deleted. Open it again.") from None

    def _catch_up(self) -> None:
        size = self._size()
        if self.playback and self._moment:
            self._follow(self.playback, size)
        else:
            self._read_on(size)

    def _follow(self, playback: Playback, size: int) -> None:
        self._moment = playback.now()
        seq = self._moment.seq
        nearest = max(mark for mark in self._bookmarks if mark <= seq)
        if not nearest <= self._position.seq <= seq:
            self._state, self._position = pickle.loads(self._bookmarks[nearest])
        spacing = max(SNAPSHOT_EVERY, len(playback.replay.times) // MAX_BOOKMARKS)
        while self._position.seq < seq:
            self.journal.last = last = min(seq, (self._position.seq // spacing + 1) * spacing)
            self._read_on(size)
            if self._position.seq < last:
                raise Damaged(f"The journal {self.journal.path} was cut short. Delete this replay and import it again.")
            if last % spacing == 0:
                self._bookmarks[last] = pickle.dumps((self._state, self._position))
        self.journal.last = seq
        self._state.id, self._state.uid, self._state.replay = (
            playback.replay.id,
            playback.replay.uid,
            playback.replay.label,
        )

    def _read_on(self, size: int) -> None:
        if size < self._position.offset:
            raise Damaged(f"The journal {self.journal.path} was cut short. Restore it from a backup.")
        if size == self._position.offset:
            return
        for entry, position in self.journal.read(self._position):
            self._state.apply(entry)
            self._position = position
        self._save_snapshot()

    def _save_snapshot(self) -> None:
        if self._position.seq - self._snapshot_seq >= SNAPSHOT_EVERY:
            self._snapshot_seq = self._position.seq
            snapshot = _snapshot_class()(version=_snapshot_version(), position=self._position, state=self._state)
            with suppress(OSError):
                write_whole(self.folder.snapshot, snapshot.model_dump_json())

    def _from_snapshot(self) -> tuple[S, Position]:
        with suppress(OSError, ValidationError):
            content = self.folder.snapshot.read_bytes()
            snapshot = _snapshot_class().model_validate_json(content)
            if snapshot.version == _snapshot_version() and self.journal.holds(snapshot.position):
                return snapshot.state, snapshot.position
        return new_state(), START


Store = StoreOf[State]
