"""Write a document's files without losing anybody's edit to them."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from ds_jupyter.core.documents import Document, read_document, write_document
from ds_jupyter.core.files import locked, write_whole
from ds_jupyter.errors import DsError
from ds_jupyter.journal.replay_policy import skipped_in_replay
from ds_jupyter.reports.state import LAYOUT, Rendered, Store
from ds_jupyter.workspace import hashing

_DIGEST = 16


class _Saved(Document):
    """The hashes of what was last written. Unlike the journal, a replay has this too."""

    files: dict[str, str] = {}


class _Pages(Document):
    """The start of each page's hash before and after its last writing, which a crash may have cut short."""

    files: dict[str, list[str]] = {}


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()


def save(
    store: Store,
    of: Literal["report", "outline", "bundle"],
    files: Mapping[str, str | bytes],
    digest: str = "",
    note: str = "",
) -> list[str]:
    """Write the files, and return the names under which edited ones were kept."""
    root, written = store.folder.root, store.folder.private / "written.json"
    hashes, kept = {name: sha256(content) for name, content in files.items()}, []
    with locked(store.folder.lock("documents")):
        ours = read_document(written, _Saved).files if written.exists() else {}
        for name, content in files.items():
            path = root / name
            found = hashing.of_file(path) if path.is_file() else None
            if found not in (None, hashes[name], ours.get(name)):
                kept.append(store.folder.relative(_set_aside(path)))
            if found != hashes[name]:
                write_whole(path, content)
        event = Rendered(of=of, digest=digest, files=hashes, note=note, layout=LAYOUT)
        # A kept copy may still show a figure of the last version.
        if not kept:
            _remove_outdated(store, event, ours)
        write_document(written, _Saved(files=ours | hashes))
        _record(store, event)
    return kept


def save_pages(store: Store, pages: Mapping[str, str]) -> None:
    """Write pages that follow from the journal. The caller holds the quest's lock."""
    root, record = store.folder.root, store.folder.private / "pages.json"
    ours: dict[str, list[str]] = {}
    with suppress(OSError, DsError):
        ours = read_document(record, _Pages).files
    before, due = dict(ours), {}
    for name, text in pages.items():
        found, digest = hashing.of_file(root / name)[:_DIGEST], sha256(text)[:_DIGEST]
        if name in ours and found not in (*ours[name], digest, hashing.MISSING):
            _set_aside(root / name)
            found = hashing.MISSING
        # An unchanged file is left alone, so that an editor that has it open sees no conflict.
        if found != digest:
            due[name] = text
        ours[name] = list(dict.fromkeys([found, digest]))
    if ours != before:
        write_document(record, _Pages(files=ours))
    for name, text in due.items():
        write_whole(root / name, text)


def _set_aside(path: Path) -> Path:
    copies = (path.with_name(f"{path.stem}.edited-{n}{path.suffix}") for n in count(1))
    return path.rename(next(copy for copy in copies if not copy.exists()))


@skipped_in_replay
def _remove_outdated(store: Store, event: Rendered, ours: dict[str, str]) -> None:
    """Remove the unedited files that only the last version had, from the disk and from `ours`."""
    last = store.state.writing.rendered.get(event.of)
    for name in last.files.keys() - event.files.keys() if last else ():
        if name in ours and hashing.of_file(store.folder.root / name) == ours.pop(name):
            (store.folder.root / name).unlink()


@skipped_in_replay
def _record(store: Store, event: Rendered) -> None:
    if event != store.state.writing.rendered.get(event.of):
        store.append(event)
