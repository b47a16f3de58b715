"""The code's history, as git's own objects, one to a file and not packed.

So nothing of a stranger's is handed to git until it has been checked here, and no delta can hide a bomb.

A commit cannot change without breaking the receipts that name it. An object that holds something private is
therefore withheld, and a redacted copy stands in for it, through git's replacement refs. A short key could be
guessed from the id of its file, or of a folder around it. So such a file gets a random id, and the commit itself has a
stand-in, without its salt.
"""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.archive.container import Refused, quoted
from ds_jupyter.archive.privacy import Redactor
from ds_jupyter.core.files import write_whole
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.errors import DsError
from ds_jupyter.journal.manifest import CODE, Manifest
from ds_jupyter.workspace import credentials, workspaces
from ds_jupyter.workspace.git import Repository
from ds_jupyter.workspace.ignore import IgnoreRules
from ds_jupyter.workspace.survey import MAX_FILES

MAX_ENTRIES, CHECKOUT_LIMIT, MAX_DEPTH = 2 * MAX_FILES, 1 << 30, 64
_FOLDER, _WITHHELD = b"40000", b"# This file is withheld from the export.\n"
_ENTRY = re.compile(rb"(\d{5,6}) ([^\0]*)\0(.{20})", re.DOTALL)
_COMMIT = re.compile(rb"tree ([0-9a-f]{40})\n((?:parent [0-9a-f]{40}\n)*)author [^\n]*\ncommitter [^\n]*\n")
_SALT = re.compile(rb"\nsalt [0-9a-f]+(?=\n)")
# Also as macOS and Windows would read it.
_GIT_FOLDER = re.compile(rb"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)


def commits_of(state: State) -> set[str]:
    trials = [record.trial for record in state.trials.values()]
    named = [state.project_commit, *(c.commit for c in state.contracts), *(i.base for i in state.ideas.values())]
    return {commit for commit in (*named, *(t.commit for t in trials), *(t.base for t in trials)) if commit}


@dataclass
class Private:
    ids: set[str] = field(default_factory=set)
    # (name, value)
    keys: list[tuple[str, str]] = field(default_factory=list)


def private_blobs(store: Store) -> Private:
    """The files in the code's history that are credentials or are ignored by now, and the keys in any of its files."""
    found = Private()
    if not (commits := commits_of(store.state)):
        return found
    repository, is_ignored = Repository(store.folder), None
    with suppress(DsError):
        root = workspaces.project(store).root
        is_ignored = IgnoreRules(root)
        credentials.learn_around(root)
    history = repository.history({*commits, *repository.branches().values()})
    versions = {(path, blob.id) for commit in history for path, blob in repository.files(commit).items()}
    contents = {id: content for id, _, content in repository.read_all({id for _, id in versions})}
    for path, id in sorted(versions):
        found.keys += credentials.secrets_in(path, contents[id])
        if credentials.is_credential(path, contents[id]) or (is_ignored and is_ignored(path)):
            found.ids.add(id)
    return found


def pack(
    repository: Repository,
    commits: Iterable[str],
    redactor: Redactor,
    withheld: set[str],
    add: Callable[[str, bytes], None],
) -> tuple[dict[str, str], set[str]]:
    """Returns the stand-ins, and the real ids of the files that have one."""
    stand_ins: dict[str, str] = {}
    # The ids that must not appear, each with the one that takes its place.
    aliases: dict[str, str] = {}
    changed: set[str] = set()
    waiting: dict[str, dict[str, bytes]] = {"tree": {}, "commit": {}}

    def put(id: str | None, kind: str, content: bytes) -> str:
        whole = b"%s %d\0%s" % (kind.encode(), len(content), content)
        add(CODE + (own := _id(whole)), whole)
        if id and id != own:
            stand_ins[id] = own
        return own

    @cache
    def put_tree(id: str) -> str:
        entries = list(_entries(waiting["tree"][id]))
        ids = [put_tree(i.hex()) if mode == _FOLDER else aliases.get(i.hex(), i.hex()) for mode, _, i in entries]
        rows = [
            (mode, redactor.redact(name), bytes.fromhex(i)) for (mode, name, _), i in zip(entries, ids, strict=True)
        ]
        rows.sort(key=lambda row: row[1] + (b"/" if row[0] == _FOLDER else b""))
        is_hidden = ids != [inner.hex() for _, _, inner in entries]
        own = put(None if is_hidden else id, "tree", b"".join(b"%s %s\0%s" % row for row in rows))
        return own if is_hidden else id

    for id, kind, content in repository.objects(commits):
        if kind != "blob":
            waiting[kind][id] = content
            continue
        redacted = _WITHHELD if id in withheld and content else _redacted(content, redactor)
        if redacted != content:
            changed.add(id)
            if redacted == _WITHHELD or b"[secret" in redacted:
                aliases[id] = os.urandom(20).hex()
        put(aliases.get(id, id), kind, redacted)
    for id, content in waiting["commit"].items():
        tree = content.split(None, 2)[1]
        redacted = _redacted(content.replace(tree, put_tree(tree.decode()).encode(), 1), redactor)
        put(id, "commit", content if redacted == content else _SALT.sub(b"", redacted, 1))
    return stand_ins, changed


def _id(whole: bytes) -> str:
    return hashlib.sha1(whole, usedforsecurity=False).hexdigest()


def _redacted(content: bytes, redactor: Redactor) -> bytes:
    redacted = redactor.redact(content)
    return _WITHHELD if b"\0" in content and redactor.finds(redacted) else redacted


def _entries(tree: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    at = 0
    while at < len(tree):
        if not (found := _ENTRY.match(tree, at)):
            raise Refused("a folder in its code is malformed")
        yield found[1], found[2], found[3]
        at = found.end()


class _Objects:
    """Checks that the objects are what their names say, and that each commit is safe to check out."""

    def __init__(self, folder: Path, stand_ins: dict[str, str]) -> None:
        self._folder, self._stand_ins = folder, stand_ins
        self._kinds: dict[str, tuple[bytes, int]] = {}
        self._weights: dict[str, tuple[int, int, int]] = {}

    def take(self, id: str) -> bytes:
        whole = (self._folder / id).read_bytes()
        header = re.match(rb"(blob|tree|commit) (0|[1-9]\d{0,9})\0", whole)
        if not header or int(header[2]) != len(whole) - header.end() or _id(whole) != id:
            raise Refused(f"the object {id[:12]} of its code is not what its name says")
        self._kinds[id] = header[1], int(header[2])
        return whole

    def check(self, commits: Iterable[str]) -> None:
        for id in commits:
            self._find(id, b"commit")
        for id in [id for id, (kind, _) in self._kinds.items() if kind == b"commit"]:
            if not (found := _COMMIT.match(self._content(id))):
                raise Refused(f"the commit {id[:12]} of its code is malformed")
            for parent in found[2].decode().split()[1::2]:
                self._find(parent, b"commit")
            self._weigh(self._find(found[1].decode(), b"tree"), 0)

    def _find(self, id: str, kind: bytes) -> str:
        id = self._stand_ins.get(id, id)
        if id in self._stand_ins or self._kinds.get(id, (None,))[0] != kind:
            raise Refused(f"its code lacks the {kind.decode()} {quoted(id)}")
        return id

    def _content(self, id: str) -> bytes:
        return (self._folder / id).read_bytes().partition(b"\0")[2]

    def _weigh(self, id: str, depth: int) -> tuple[int, int, int]:
        """A tree's entries, bytes and height once checked out. A few small trees can name each other many times."""
        if id not in self._weights and depth <= MAX_DEPTH:
            count = size = height = 0
            seen: set[bytes] = set()
            for mode, name, inner in _entries(self._content(id)):
                _check_entry(mode, name, seen)
                if mode == _FOLDER:
                    more = self._weigh(self._find(inner.hex(), b"tree"), depth + 1)
                else:
                    more = 0, self._kinds[self._find(inner.hex(), b"blob")][1], 0
                count, size, height = count + 1 + more[0], size + more[1], max(height, 1 + more[2])
                if count > MAX_ENTRIES or size > CHECKOUT_LIMIT:
                    raise Refused("its code would check out to more than any quest holds, like an archive bomb")
            self._weights[id] = count, size, height
        if id not in self._weights or depth + self._weights[id][2] > MAX_DEPTH + 1:
            raise Refused("the folders of its code are nested without end, like an archive bomb")
        return self._weights[id]


def _check_entry(mode: bytes, name: bytes, seen: set[bytes]) -> None:
    if mode not in (_FOLDER, b"100644", b"100755"):
        raise Refused(f"{quoted(os.fsdecode(name))} in its code is a link or a submodule")
    visible = name.translate(None, bytes(range(128, 256)))
    if name in (b"", b".", b"..") or b"/" in name or name in seen or _GIT_FOLDER.fullmatch(visible):
        raise Refused(f"the path {quoted(os.fsdecode(name))} in its code leads out of the checkout")
    seen.add(name)


def restore(quest: QuestFolder, manifest: Manifest, commits: Iterable[str]) -> None:
    """Turn the unpacked objects into the quest's repository. It gets objects and refs, and nothing else."""
    folder = quest.root / CODE
    objects = _Objects(folder, manifest.stand_ins)
    for id in (name.removeprefix(CODE) for name in manifest.members if name.startswith(CODE)):
        write_whole(quest.git / "objects" / id[:2] / id[2:], zlib.compress(objects.take(id), 1))
    objects.check([*commits, *manifest.branches.values()])
    refs = {f"refs/heads/{name}": id for name, id in manifest.branches.items()}
    refs |= {f"refs/replace/{withheld}": id for withheld, id in manifest.stand_ins.items()}
    write_whole(quest.git / "packed-refs", "".join(f"{id} {name}\n" for name, id in sorted(refs.items())))
    shutil.rmtree(folder, ignore_errors=True)
    # Playing needs no git. What does need it says so when it is missing.
    if shutil.which("git"):
        Repository(quest)
        Repository(quest, private=True)


def copy(source: QuestFolder, target: QuestFolder) -> None:
    shutil.copytree(source.git / "objects", target.git / "objects", dirs_exist_ok=True)
    shutil.copyfile(source.git / "packed-refs", target.git / "packed-refs")
