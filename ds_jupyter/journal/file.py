"""The append-only file of events. Callers hold the quest's lock to append or mend; reading needs none."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ds_jupyter.core.files import write_whole
from ds_jupyter.errors import Damaged
from ds_jupyter.journal import chain
from ds_jupyter.journal.chain import BadLine, Entry
from ds_jupyter.journal.events import Event


@dataclass(frozen=True)
class Position:
    """The place just after entry number `seq`."""

    offset: int = 0
    seq: int = 0
    hash: str = chain.GENESIS


START = Position()


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        # In a replay, the last entry that has happened yet. Nothing beyond it is read.
        self.last: int | None = None

    def read(self, after: Position = START) -> Iterator[tuple[Entry, Position]]:
        """Each whole entry, checked against the chain. An unfinished last line is left for later."""
        with self.path.open("rb") as file:
            file.seek(after.offset)
            for raw in file:
                if not raw.endswith(b"\n") or (self.last is not None and after.seq >= self.last):
                    return
                try:
                    entry = self._follow(raw, after)
                except BadLine as error:
                    raise self._damaged(f"line {after.seq + 1}: {error}") from error
                after = Position(after.offset + len(raw), entry.seq, entry.hash)
                yield entry, after

    def entries(self, after_seq: int = 0) -> Iterator[Entry]:
        return (entry for entry, _ in self.read(self.locate(after_seq)) if entry.seq > after_seq)

    def locate(self, seq: int) -> Position:
        """A position at or shortly before the end of entry `seq`, found by bisecting the file."""
        best = START
        with self.path.open("rb") as file:
            high = file.seek(0, os.SEEK_END)
            while seq and high - best.offset > 8192:
                middle = (best.offset + high) // 2
                found = self._position_after(file, middle)
                if found and found.seq <= seq:
                    best = found
                else:
                    high = middle
        return best

    def holds(self, position: Position) -> bool:
        """Whether the entry that ends at this offset is still the same one."""
        with self.path.open("rb") as file:
            file.seek(max(position.offset - 80, 0))
            return position.hash.encode() in file.read(80)

    def append(
        self,
        events: Sequence[Event],
        end: Position,
        at: float,
        clean: Callable[[str], str],
        accept: Callable[[Entry], None],
    ) -> Position:
        """Write the events once `accept` has taken each as a reader will see it, and return the new end."""
        lines = []
        for event in events:
            lines.append(chain.encode(event, end.seq + 1, at, end.hash, clean))
            accept(entry := chain.decode(lines[-1], self.path))
            end = Position(end.offset + len(lines[-1]), entry.seq, entry.hash)
        try:
            with self.path.open("ab") as file:
                file.write(b"".join(lines))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            # Whole lines stay, since a reader may have seen them; the next writer sets the rest aside.
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        return end

    def mend(self, end: Position) -> None:
        """Deal with an unfinished last line, which a writer that died has left."""
        with self.path.open("r+b") as file:
            file.seek(end.offset)
            tail = file.read()
            if not tail:
                return
            with suppress(BadLine):
                self._follow(tail, end)
                file.write(b"\n")
                return
            name = f"{end.seq + 1}-{os.urandom(4).hex()}.jsonl"
            write_whole(self.path.with_name("torn") / name, tail, durable=True)
            file.truncate(end.offset)

    def _follow(self, raw: bytes, after: Position) -> Entry:
        entry = chain.decode(raw, self.path)
        if entry.seq != after.seq + 1 or entry.prev != after.hash:
            raise BadLine("it does not follow the line before, so lines were removed, added or moved")
        return entry

    def _position_after(self, file: BinaryIO, offset: int) -> Position | None:
        file.seek(offset)
        file.readline()
        raw = file.readline()
        if not raw.endswith(b"\n"):
            return None
        try:
            entry = chain.decode(raw, self.path)
        except BadLine as error:
            raise self._damaged(f"byte {file.tell() - len(raw)}: {error}") from error
        return Position(file.tell(), entry.seq, entry.hash)

    def _damaged(self, detail: str) -> Damaged:
        return Damaged(
            f"The journal {self.path} is damaged at {detail}. Nothing was skipped or changed; "
            "restore the file from a backup."
        )
