"""The quest's git repository.

Every call names the git directory and ignores the user's configuration, so nothing in a workspace (a `.git`
file, a hook, an attribute naming a filter) is ever run, and the user's own repository is never touched.
"""

import io
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.store.files import locked, write_whole
from ds_jupyter.store.folder import QuestFolder

_OPTIONS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "gc.auto=0")
_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"} | {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "ds_jupyter"), ("EMAIL", "ds_jupyter@localhost"))
}


@dataclass(frozen=True)
class Blob:
    id: str
    executable: bool


class Repository:
    def __init__(self, quest: QuestFolder) -> None:
        self._quest = quest
        # Outranks every .gitattributes, so that files go in and come out byte for byte.
        attributes = quest.git / "info" / "attributes"
        if not attributes.exists():
            with locked(quest.lock("git")):
                self._git("init", "--quiet", "--template=", "--initial-branch=main", tree=quest.root)
                self._run(["config", "--unset", "core.worktree"])
                write_whole(quest.git / "info" / "exclude", "/.ds/\n__pycache__/\n")
                write_whole(attributes, "* -text -filter -ident -working-tree-encoding !diff !merge\n")

    def commit(self, root: Path, files: Sequence[str], branch: str, parents: Sequence[str], message: str) -> str:
        """Record `files` on a branch. If they are just as in the only parent, that is the commit."""
        with self._index() as index:
            listing = b"".join(os.fsencode(file) + b"\0" for file in files)
            self._git("update-index", "--add", "--remove", "-z", "--stdin", tree=root, index=index, feed=listing)
            tree = self._text("write-tree", index=index)
        if len(parents) == 1 and self.tree_of(parents[0]) == tree:
            commit = parents[0]
        else:
            lineage = [word for parent in parents for word in ("-p", parent)]
            commit = self._git("commit-tree", tree, *lineage, feed=message.encode(errors="replace")).decode().strip()
        self.name(branch, commit)
        return commit

    def name(self, branch: str, commit: str) -> None:
        with locked(self._quest.lock("git")):
            # Only a git that was killed can have left this, since the quest's own lock is held.
            (self._quest.git / "refs" / "heads" / f"{branch}.lock").unlink(missing_ok=True)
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
        return bool(paths and self._text("rev-list", "--all", "-1", "--", *paths))

    def files(self, commit: str | None) -> dict[str, Blob]:
        rows = self._git("ls-tree", "-r", "-z", "--end-of-options", commit).split(b"\0")[:-1] if commit else []
        cells = ((row.split(b"\t", 1)[1], row.split(None, 3)) for row in rows)
        return {os.fsdecode(path): Blob(id.decode(), mode == b"100755") for path, (mode, _, id, _) in cells}

    def read(self, blob: Blob) -> bytes:
        return self._git("cat-file", "blob", blob.id)

    def diff(self, base: str | None, commit: str, context: int = 3) -> str:
        base = base or self._git("mktree", feed=b"").decode().strip()
        options = ("--no-ext-diff", "--no-textconv", "--no-color", f"--unified={context}", "--end-of-options")
        return self._git("diff-tree", "-p", *options, base, commit).decode(errors="replace")

    def merge(self, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
        """Both sets of changes, or None if they collide."""
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for path, content in zip(paths, (ours, base, theirs), strict=True):
                path.write_bytes(content)
            done = self._run(["merge-file", "--stdout", "--quiet", *map(str, paths)])
        return None if done.returncode else done.stdout

    def check_out(self, commit: str, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with self._index() as index:
            self._git("read-tree", "--reset", "-u", "--end-of-options", commit, tree=folder, index=index)

    def add_worktree(self, folder: Path, branch: str, commit: str) -> None:
        admin = self._quest.git / "worktrees" / folder.name
        for leftover in (folder, admin):
            shutil.rmtree(leftover, ignore_errors=True)
        with locked(self._quest.lock("git")):
            self._git("worktree", "add", "--quiet", "-B", branch, str(folder), commit)
        # Relative, so that it still works when the quest has been moved.
        write_whole(folder / ".git", f"gitdir: {os.path.relpath(admin, folder)}\n")

    def align_worktree(self, folder: Path, commit: str) -> None:
        """Have `git status` in the worktree agree with a commit made from its files."""
        self._git("read-tree", commit, index=self._quest.git / "worktrees" / folder.name / "index")

    def fetch(self, other: QuestFolder, commit: str, branch: str) -> None:
        pack = Repository(other)._git("pack-objects", "--revs", "--stdout", "--quiet", feed=f"{commit}\n".encode())
        self._git("unpack-objects", "-q", feed=pack)
        self.name(branch, commit)

    def branches(self) -> dict[str, str]:
        rows = self._text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
        return dict(row.split() for row in rows)

    def objects(self, commits: Iterable[str]) -> Iterator[tuple[str, str, bytes]]:
        """The id, type and content of everything that these commits lead to."""
        wanted = "".join(f"{commit}\n" for commit in commits).encode()
        ids = self._git("rev-list", "--objects", "--no-object-names", "--stdin", feed=wanted).splitlines(keepends=True)
        for start in range(0, len(ids), 256):
            batch = io.BytesIO(self._git("cat-file", "--batch", feed=b"".join(ids[start : start + 256])))
            while header := batch.readline().decode():
                id, kind, size = header.split()
                yield id, kind, batch.read(int(size) + 1)[:-1]

    @contextmanager
    def _index(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "index")

    def _optional(self, *argv: str) -> str | None:
        done = self._run(argv)
        return None if done.returncode else done.stdout.decode().strip()

    def _text(self, *argv: str, index: Path | None = None) -> str:
        return self._git(*argv, index=index).decode().strip()

    def _git(self, *argv: str, tree: Path | None = None, index: Path | None = None, feed: bytes = b"") -> bytes:
        done = self._run(argv, tree, index, feed)
        if done.returncode:
            raise DsError(f"git {argv[0]} failed in {self._quest.git}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _run(
        self, argv: Sequence[str], tree: Path | None = None, index: Path | None = None, feed: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        if not shutil.which("git"):
            raise DsError("git is not installed, and a quest needs it to keep the history of its code. Install git.")
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _VARIABLES
        if index:
            variables["GIT_INDEX_FILE"] = str(index)
        line = ["git", f"--git-dir={self._quest.git}", *(word for option in _OPTIONS for word in ("-c", option))]
        line += [f"--work-tree={tree}"] if tree else []
        return subprocess.run(
            [*line, *argv], input=feed, capture_output=True, env=variables, cwd=tree or self._quest.root
        )
