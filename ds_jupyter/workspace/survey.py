"""Sorting a folder into small files, which a snapshot freezes, and data and tools, which runs share."""

import os
from collections import Counter, deque
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.workspace import credentials, kinds
from ds_jupyter.workspace.ignore import IgnoreRules
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.outputs import is_within, lineage

FILE_LIMIT, MAX_FILES = 1 << 20, 50_000
# Small files other than source are shared as a data set once they weigh this much together. A file weighs 1, or 1 for
# each 32 KB, and a file of settings a tenth of that.
MAX_WEIGHT, _BYTES_PER_WEIGHT = 1000, 32 << 10
_LIGHT = (".json", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin", ".md", ".rst", ".tex")
_SOURCE = (*kinds.PROGRAMS, kinds.NOTEBOOK, ".R")
# A folder with more pieces of data than this is shared whole.
MAX_PIECES = 100
# How many names are looked through for source that lies among data.
_SEARCH_LIMIT = 20_000
_TOOLS = frozenset({".git", ".hg", ".svn", "node_modules", "site-packages", ".pixi", ".tox", ".nox"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "condabin"})


@dataclass
class Survey:
    """Paths from the root. Frozen files may lie inside a piece of data, and then take its place."""

    frozen: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    quests: list[str] = field(default_factory=list)
    weight: float = 0
    has_source: bool = False

    def add(self, other: "Survey") -> None:
        for name in ("frozen", "empty_folders", "data", "tools", "quests"):
            getattr(self, name).extend(getattr(other, name))
        self.has_source |= other.has_source

    def share(self, folder: str) -> None:
        self.frozen = [path for path in self.frozen if credentials.has_credential_name(path)]
        self.empty_folders, self.data, self.weight = [], [folder], 0


def survey(
    root: Path,
    *,
    held_out: Collection[str] = (),
    keep: Collection[str] = (),
    is_ignored: Callable[[str], bool] | None = None,
    follow_links: bool = True,
) -> Survey:
    """`held_out` is never frozen. `keep` was frozen before, and stays so when data grows around it.

    With `follow_links`, a link that leaves the folder stands for what it leads to.
    """
    found = _Surveyor(root, set(held_out), is_ignored or IgnoreRules(root), follow_links).scan("")
    data, frozen = set(found.data), set(found.frozen)
    among_data = (path for path in keep if path not in frozen and is_within(os.path.dirname(path), data))
    frozen.update(path for path in among_data if not is_within(path, set(held_out)) and _is_small(root, path))
    found.frozen, found.data = sorted(frozen), sorted(data)
    return found


def _is_small(root: Path, path: str) -> bool:
    is_direct = not any(os.path.islink(root / step) for step in lineage(path))
    return is_direct and os.path.isfile(root / path) and os.path.getsize(root / path) <= FILE_LIMIT


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds. Once files of one kind have made it a data set, further ones of that kind are left out."""
    with os.scandir(folder) as listing:
        first = list(islice(listing, 4 * MAX_WEIGHT))
        if len(first) < 4 * MAX_WEIGHT:
            return first
        counts = Counter(os.path.splitext(each.name)[1] for each in first if not each.is_dir(follow_symlinks=False))
        common = (end for end, count in counts.items() if count > MAX_WEIGHT and end not in (*_SOURCE, *_LIGHT))
        bulk = tuple(end for end in common if not credentials.has_credential_name(f"secrets{end}"))
        return first + [each for each in listing if not each.name.endswith(bulk) or each.is_dir(follow_symlinks=False)]


class _Surveyor:
    def __init__(self, root: Path, held_out: set[str], is_ignored: Callable[[str], bool], follow_links: bool) -> None:
        self._root, self._real = root, os.path.realpath(root)
        self._held_out, self._is_ignored, self._follow_links = held_out, is_ignored, follow_links
        self._seen = self._sources = 0
        self._searches_left = _SEARCH_LIMIT

    def scan(self, folder: str, *, is_linked: bool = False) -> Survey:
        try:
            entries = _entries(self._root / folder)
        except OSError:
            return Survey(tools=[folder])
        names = {entry.name for entry in entries}
        if folder and (".quests" in names or os.path.exists(self._root / folder / ".ds/events.jsonl")):
            return Survey(quests=[folder])
        if folder and not _ENVIRONMENT_MARKS.isdisjoint(names):
            return Survey(tools=[folder])
        found = Survey(empty_folders=[folder] if folder and not entries else [], has_source=not folder)
        files, folders = self._sort(folder, entries, found, is_linked)
        seen_before, self._seen = self._seen, self._seen + len(entries)
        is_whole = self._take_files(folder, files, found)
        loose: list[tuple[str, Survey]] = []
        for path in folders:
            # Many folders with many files are one data set, and the rest of it need not be looked at.
            is_whole |= self._seen - seen_before > 2 * MAX_WEIGHT and (
                len(folders) > (MAX_PIECES if found.has_source else 8) and len(loose) > 1
            )
            if not is_whole or self._holds_more_than_data(path):
                inner = self.scan(path, is_linked=is_linked)
                found.add(inner) if inner.has_source else loose.append((path, inner))
        found.weight += sum(inner.weight for _, inner in loose)
        for path, inner in sorted(loose, key=lambda each: -each[1].weight):
            if is_whole or found.weight > MAX_WEIGHT:
                found.weight -= inner.weight
                inner.share(path)
            found.add(inner)
        if is_whole or sum(os.path.dirname(path) == folder for path in found.data) > MAX_PIECES:
            found.data = [folder, *(path for path in found.data if os.path.islink(self._root / path))]
        return found

    def _sort(
        self, folder: str, entries: list[os.DirEntry[str]], found: Survey, is_linked: bool
    ) -> tuple[list[os.DirEntry[str]], list[str]]:
        """Return the plain files and the folders. All else is put into `found`."""
        files, folders, prefix = [], [], f"{folder}/" if folder else ""
        is_home = not folder and self._real == os.path.realpath(Path.home())
        for entry in entries:
            path = prefix + entry.name
            if entry.name in _TOOLS or (is_home and entry.name.startswith(".")):
                found.tools.append(path)
            elif path in self._held_out:
                found.data.append(path)
            elif entry.name in kinds.CLUTTER:
                continue
            elif entry.is_file(follow_symlinks=False):
                files.append(entry)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(path)
            elif entry.is_symlink() and not is_linked:
                if len(entries) > MAX_WEIGHT or not self._leads_out(entry.path) or os.path.isfile(entry):
                    files.append(entry)
                else:
                    found.add(self._behind_link(path))
        return files, sorted(folders)

    def _leads_out(self, link: str) -> bool:
        target = os.path.realpath(link)
        is_apart = not inside(target, self._real) and not inside(self._real, target)
        return self._follow_links and is_apart and os.path.exists(target) and not target.startswith("/dev/")

    def _behind_link(self, path: str) -> Survey:
        """A folder outside the project is data. Its source is frozen all the same, since ideas may edit that."""
        inner = self.scan(path, is_linked=True) if self._holds_more_than_data(path) else Survey()
        if path in (*inner.tools, *inner.quests):
            return inner
        kept = [each for each in inner.frozen if inner.has_source or credentials.has_credential_name(each)]
        return Survey(frozen=kept, data=[path], tools=inner.tools, quests=inner.quests)

    def _take_files(self, folder: str, files: list[os.DirEntry[str]], found: Survey) -> bool:
        """Returns whether they are so many that the folder must be shared whole."""
        prefix = f"{folder}/" if folder else ""
        is_ignored = bool(folder) and self._is_ignored(prefix)
        source = [] if is_ignored else [entry for entry in files if entry.name.endswith(_SOURCE)]
        light = [entry for entry in files if entry.name.endswith(_LIGHT)]
        is_crowded = len(files) - len(source) - 0.9 * len(light) > MAX_WEIGHT
        found.has_source |= bool(source)
        self._sources += len(source)
        if self._sources > MAX_FILES:
            raise DsError(
                f"{self._root} holds more than {MAX_FILES:,} source files, the most that a quest takes in. "
                "Start in the project's own folder, or list the folders that are not its code in a .dsignore file."
            )
        weights = {} if is_crowded else self._weigh(prefix, files, found)
        weight = sum(weights.get(entry.name, 0) for entry in set(files) - set(source)) if weights else 0
        if is_crowded or weight > MAX_WEIGHT:
            # A numbered name, as in 12.txt or run1.env, is judged by its ending, which is quicker.
            is_key = cache(credentials.has_credential_name)
            keys = [each for each in files if is_key(each.name[-5:] if each.name[-5:-4].isdigit() else each.name)]
            weights = self._weigh(prefix, [*source, *keys, *(light if len(light) <= MAX_PIECES else [])], found)
            is_crowded, weight = True, 0
        found.frozen += [prefix + name for name in weights]
        found.weight += weight
        return is_crowded

    def _weigh(self, prefix: str, files: list[os.DirEntry[str]], found: Survey) -> dict[str, float]:
        """The weight of each small file. The others are data."""
        weights = {}
        for entry in files:
            with suppress(FileNotFoundError):
                is_link = entry.is_symlink() and not self._leads_out(entry.path)
                size = 0 if is_link else entry.stat().st_size
                is_small = size <= FILE_LIMIT or entry.name.endswith(kinds.NOTEBOOK)
                if is_link or (is_small and os.path.isfile(entry) and os.access(entry, os.R_OK)):
                    weights[entry.name] = max(0.1 if entry.name.endswith(_LIGHT) else 1, size / _BYTES_PER_WEIGHT)
                else:
                    found.data.append(prefix + entry.name)
        return weights

    def _holds_more_than_data(self, top: str) -> bool:
        """Whether source, a quest or a credential file is among the first names in a folder."""
        pending, left = deque([top]), MAX_WEIGHT
        while pending and left > 0 and (self._searches_left > 0 or "/" not in top):
            folder = pending.popleft()
            with suppress(OSError), os.scandir(self._root / folder) as entries:
                for entry in entries:
                    left, self._searches_left = left - 1, self._searches_left - 1
                    name = entry.name
                    if name.endswith(_SOURCE) or name == ".quests" or credentials.has_credential_name(name):
                        return True
                    pending += [f"{folder}/{name}"] if entry.is_dir(follow_symlinks=False) else []
                    if left <= 0:
                        break
        return False
