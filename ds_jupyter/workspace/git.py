"""The quest's git repositories: the public one with the code, and a private one with whole snapshots.

Every call names the git directory and ignores the user's configuration, so nothing in a workspace (a `.git`
file, a hook, an attribute naming a filter) is ever run, and the user's own repository is never touched.
"""

import hashlib
import io
import os
import shutil
import subprocess
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ds_jupyter.core.files import locked, write_whole
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.errors import DsError

_OPTIONS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "gc.auto=0")
_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
AUTHOR = "ds_jupyter <ds_jupyter@localhost>"
FILE, PROGRAM, LINK = "100644", "100755", "120000"


@dataclass(frozen=True)
class Blob:
    id: str
    mode: str = FILE


def object_id(kind: str, content: bytes) -> str:
    return hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content), usedforsecurity=False).hexdigest()


def _replacements(quest: QuestFolder) -> str:
    """Return the refs by which an import's redacted objects stand in for those that were withheld."""
    packed = quest.git / "packed-refs"
    lines = packed.read_text().splitlines(keepends=True) if packed.exists() else []
    return "".join(line for line in lines if " refs/replace/" in line)


class Repository:
    def __init__(self, quest: QuestFolder, *, private: bool = False) -> None:
        """The private repository also reads the public one's objects."""
        self._quest = quest
        self._folder = quest.vault / "git" if private else quest.git
        # Outranks every .gitattributes, so that files go in and come out byte for byte.
        attributes = self._folder / "info" / "attributes"
        if not attributes.exists():
            with locked(quest.lock("git")):
                if private:
                    quest.vault.mkdir(mode=0o700, exist_ok=True)
                    write_whole(self._folder / "objects/info/alternates", "../../../../.git/objects\n")
                    write_whole(self._folder / "packed-refs", _replacements(quest))
                self._git("init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")
                if not private:
                    self._git("config", "core.bare", "false")
                write_whole(self._folder / "info" / "exclude", "/.ds/\n__pycache__/\n")
                write_whole(attributes, "* -text -filter -ident -working-tree-encoding !diff !merge\n")

    def store(self, kind: str, content: bytes) -> str:
        id = object_id(kind, content)
        if not (place := self._folder / "objects" / id[:2] / id[2:]).exists():
            write_whole(place, zlib.compress(b"%s %d\0%s" % (kind.encode(), len(content), content), 1))
        return id

    def store_tree(self, files: Mapping[str, Blob]) -> str:
        entries = {os.fsencode(path): (blob.mode, blob.id) for path, blob in files.items() if "/" not in path}
        folders: dict[str, dict[str, Blob]] = {}
        for path, blob in files.items():
            folder, slash, rest = path.partition("/")
            if slash and folder not in files:
                folders.setdefault(folder, {})[rest] = blob
        # git sorts a folder as if its name ended in a slash.
        entries |= {os.fsencode(f"{name}/"): ("40000", self.store_tree(inner)) for name, inner in folders.items()}
        rows = ((mode.encode(), name.rstrip(b"/"), bytes.fromhex(id)) for name, (mode, id) in sorted(entries.items()))
        return self.store("tree", b"".join(b"%s %s\0%s" % row for row in rows))

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        who = f"{AUTHOR} {int(time.time())} +0000"
        header = [f"tree {tree}", *(f"parent {parent}" for parent in parents), f"author {who}", f"committer {who}"]
        # An export withholds this with a redacted key, which could otherwise be guessed from the commit's id.
        header.append(f"salt {os.urandom(16).hex()}")
        return self.store("commit", "\n".join([*header, "", message.replace("\0", "")]).encode(errors="replace"))

    def message(self, commit: str) -> bytes | None:
        """None if there is no such commit."""
        done = self._run(["cat-file", "--end-of-options", "commit", commit])
        return None if done.returncode else done.stdout.partition(b"\n\n")[2]

    def name(self, branch: str, commit: str) -> None:
        with locked(self._quest.lock("git")):
            # Only a git that was killed can have left this, since the quest's own lock is held.
            (self._folder / "refs" / "heads" / f"{branch}.lock").unlink(missing_ok=True)
            self._git("update-ref", f"refs/heads/{branch}", commit)

    def tip(self, branch: str) -> str | None:
        return self._optional("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}")

    def has(self, commit: str) -> bool:
        return (
            self._optional("rev-parse", "--quiet", "--verify", "--end-of-options", f"{commit}^{{commit}}") is not None
        )

    def tree_of(self, commit: str) -> str:
        return self._text("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    def fork_point(self, one: str, other: str) -> str | None:
        return self._optional("merge-base", "--end-of-options", one, other)

    def ever_held(self, paths: Sequence[str]) -> bool:
        return bool(paths and self._text("--literal-pathspecs", "rev-list", "--all", "-1", "--", *paths))

    def files(self, commit: str | None) -> dict[str, Blob]:
        rows = self._git("ls-tree", "-r", "-z", "--end-of-options", commit).split(b"\0")[:-1] if commit else []
        cells = ((row.split(b"\t", 1)[1], row.split(None, 3)) for row in rows)
        return {os.fsdecode(path): Blob(id.decode(), mode.decode()) for path, (mode, _, id, _) in cells}

    def read(self, blob: Blob) -> bytes:
        return self._git("cat-file", "blob", blob.id)

    def read_all(self, ids: Iterable[str]) -> Iterator[tuple[str, str, bytes]]:
        """The id, type and content of each object."""
        wanted = list(ids)
        for start in range(0, len(wanted), 512):
            feed = "".join(f"{id}\n" for id in wanted[start : start + 512]).encode()
            batch = io.BytesIO(self._git("cat-file", "--batch", feed=feed))
            while header := batch.readline().decode():
                id, kind, *size = header.split()
                if not size:
                    raise DsError(f"The object {id} is missing from {self._folder}. Restore it from a backup.")
                yield id, kind, batch.read(int(size[0]) + 1)[:-1]

    def diff(self, base: str | None, commit: str, context: int = 3) -> str:
        """Between two commits or trees."""
        options = ("--no-ext-diff", "--no-textconv", "--no-color", f"--unified={context}", "--end-of-options")
        return self._git("diff-tree", "-p", *options, base or self.store_tree({}), commit).decode(errors="replace")

    def merge(self, ours: bytes, base: bytes, theirs: bytes, *, favour_theirs: bool = False) -> bytes | None:
        """Both sets of changes, or None if they collide."""
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for path, content in zip(paths, (ours, base, theirs), strict=True):
                path.write_bytes(content)
            favour = ["--theirs"] if favour_theirs else []
            done = self._run(["merge-file", "--stdout", "--quiet", *favour, *map(str, paths)])
        return None if done.returncode else done.stdout

    def fetch(self, other: "Repository", commit: str, branch: str) -> None:
        pack = other._git("pack-objects", "--revs", "--stdout", "--quiet", feed=f"{commit}\n".encode())
        self._git("unpack-objects", "-q", feed=pack)
        self.name(branch, commit)

    def branches(self) -> dict[str, str]:
        rows = self._text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
        return dict(row.split() for row in rows)

    def objects(self, commits: Iterable[str]) -> Iterator[tuple[str, str, bytes]]:
        """The id, type and content of everything that these commits lead to."""
        wanted = "".join(f"{commit}\n" for commit in commits).encode()
        ids = self._git("rev-list", "--objects", "--no-object-names", "--stdin", feed=wanted)
        return self.read_all(ids.decode().split())

    def history(self, commits: Iterable[str]) -> list[str]:
        return self._git("rev-list", "--stdin", feed="".join(f"{id}\n" for id in commits).encode()).decode().split()

    def _optional(self, *argv: str) -> str | None:
        done = self._run(argv)
        return None if done.returncode else done.stdout.decode().strip()

    def _text(self, *argv: str) -> str:
        return self._git(*argv).decode().strip()

    def _git(self, *argv: str, feed: bytes = b"") -> bytes:
        done = self._run(argv, feed)
        if done.returncode:
            raise DsError(f"git {argv[0]} failed in {self._folder}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _run(self, argv: Sequence[str], feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return run_git([f"--git-dir={self._folder}", *argv], self._quest.root, feed, _VARIABLES)


def run_git(
    argv: Sequence[str], folder: Path, feed: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run git with no hooks, and with none of the GIT_ variables of whoever called us."""
    if not shutil.which("git"):
        raise DsError("git is not installed, and a quest needs it to keep the history of its code. Install git.")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    line = ["git", *(word for option in _OPTIONS for word in ("-c", option)), *argv]
    return subprocess.run(line, input=feed, capture_output=True, env={**inherited, **(variables or {})}, cwd=folder)
