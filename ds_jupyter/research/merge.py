"""Carrying the changes between two commits into a folder that may have changes of its own."""

from dataclasses import dataclass, field
from pathlib import Path

from ds_jupyter.research.git import Blob, Repository
from ds_jupyter.store.files import write_whole


@dataclass(frozen=True)
class Change:
    path: str
    content: bytes | None
    executable: bool = False


@dataclass
class Merge:
    clean: list[Change] = field(default_factory=list)
    conflicts: list[Change] = field(default_factory=list)


def plan(repository: Repository, base: str | None, commit: str, folder: Path) -> Merge:
    before, after = repository.files(base), repository.files(commit)
    merge = Merge()

    def content(blob: Blob | None) -> bytes | None:
        return repository.read(blob) if blob else None

    for path in sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path)):
        old, new, file = content(before.get(path)), content(after.get(path)), folder / path
        executable = path in after and after[path].executable
        if not is_plain_place(file, folder):
            merge.conflicts.append(Change(path, new, executable))
            continue
        current = file.read_bytes() if file.exists() else None
        if current == new:
            continue
        if current == old:
            merge.clean.append(Change(path, new, executable))
        elif current and old and new and (both := repository.merge(current, old, new)) is not None:
            merge.clean += [Change(path, both, executable)] if both != current else []
        else:
            merge.conflicts.append(Change(path, new, executable))
    return merge


def is_plain_place(file: Path, folder: Path) -> bool:
    """Whether writing here changes that file and no other: no link on the way, and nothing in the way."""
    inside = [parent for parent in file.parents if parent.is_relative_to(folder) and parent != folder]
    if any(path.is_symlink() for path in (file, *inside)):
        return False
    return not file.is_dir() and not any(parent.is_file() for parent in inside)


def carry_out(changes: list[Change], folder: Path) -> None:
    for change in changes:
        file = folder / change.path
        if change.content is None:
            file.unlink(missing_ok=True)
        else:
            usual = 0o777 if change.executable else 0o666
            write_whole(file, change.content, mode=file.stat().st_mode & 0o777 if file.exists() else usual)
