"""Snapshots of a project: all its small files, and a list of the data and tools that runs share.

Each is a commit of the private repository, whose message is its `Layout`. Its code, less what is ignored or secret,
is also a commit of the quest's own repository. Only that one is ever exported.
"""

import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.core.settings import load_settings
from ds_jupyter.core.text import is_text
from ds_jupyter.errors import DsError
from ds_jupyter.workspace import credentials, kinds
from ds_jupyter.workspace.git import FILE, LINK, PROGRAM, Blob, Repository
from ds_jupyter.workspace.ignore import IgnoreRules
from ds_jupyter.workspace.isolation.names import inside
from ds_jupyter.workspace.isolation.outputs import is_within
from ds_jupyter.workspace.notebooks import cells
from ds_jupyter.workspace.survey import Survey, survey

# More JSON or text files than this in one folder are data.
_MAX_JSON_FILES, _MAX_TEXT_FILES = 100, 20
# Notebooks as they are on screen, by their real paths.
Unsaved = Mapping[Path, bytes]


@dataclass(frozen=True)
class Layout:
    """What a snapshot knows beside the content of its files. Paths are from the project's root."""

    commit: str = ""
    data: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    quests: list[str] = field(default_factory=list)
    # Large files that the agent made, each with the workspace that holds it.
    own: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    credentials: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    # Build tools and caches go by these.
    times: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    id: str
    files: dict[str, Blob]
    layout: Layout

    @property
    def commit(self) -> str:
        return self.layout.commit

    @property
    def is_code_only(self) -> bool:
        """Whether it has no private part, like one that came in an export."""
        return self.id == self.commit

    @cached_property
    def shared(self) -> set[str]:
        return {*self.layout.data, *self.layout.tools, *self.layout.own}


@dataclass(frozen=True)
class Content:
    data: bytes
    mode: str = FILE


def read_entry(root: Path, path: str, *, follow_links: bool) -> Content | None:
    """A file as a snapshot holds it, or None if there is none."""
    place = root / path
    if place.is_symlink():
        target, real_root = os.readlink(place), os.path.realpath(root)
        is_apart = not inside(real := os.path.realpath(place), real_root)
        if not (follow_links and is_apart and os.path.isfile(real)):
            is_absolute = os.path.isabs(target) and not is_apart
            return Content(os.fsencode(os.path.relpath(real, place.parent.resolve()) if is_absolute else target), LINK)
    try:
        # A running job could have put a link here meanwhile.
        flags = os.O_NONBLOCK | (0 if follow_links else os.O_NOFOLLOW)
        with open(place, "rb", opener=lambda name, given: os.open(name, given | flags)) as file:
            data, mode = file.read(), PROGRAM if os.fstat(file.fileno()).st_mode & 0o100 else FILE
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    return Content(cells.stripped(data) if path.endswith(kinds.NOTEBOOK) else data, mode)


def write_entry(place: Path, content: Content, time: int | None = None, *, is_secret: bool = False) -> None:
    """Create a file or a link where there is nothing yet."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if content.mode == LINK:
        place.symlink_to(os.fsdecode(content.data))
        return
    rights = (0o777 if content.mode == PROGRAM else 0o666) & (0o700 if is_secret else 0o777)
    with open(place, "xb", opener=lambda name, flags: os.open(name, flags, rights)) as file:
        file.write(content.data)
    if time is not None:
        os.utime(place, ns=(time, time))


class Snapshots:
    def __init__(self, quest: QuestFolder) -> None:
        self._quest = quest
        self.public = Repository(quest)
        self.private = Repository(quest, private=True)

    def load(self, id: str | None, commit: str | None = None) -> Snapshot:
        """The whole snapshot if this quest has it, and otherwise the code of `commit` alone."""
        for each in filter(None, (id, commit)):
            try:
                return _load(self._quest, each)
            except KeyError:
                continue
        raise DsError(f"The commit {(commit or id or '')[:12]} is not in the quest's repository.")

    def tip(self, branch: str) -> Snapshot | None:
        id = self.private.tip(branch) or self.public.tip(branch)
        return self.load(id) if id else None

    def name(self, branch: str, snapshot: Snapshot) -> None:
        self.public.name(branch, snapshot.commit)
        self.private.name(branch, snapshot.id)

    def fork_point(self, one: Snapshot, other: Snapshot) -> Snapshot | None:
        id = self.private.fork_point(one.id, other.id) or self.public.fork_point(one.commit, other.commit)
        return self.load(id) if id else None

    def contents(self, files: Mapping[str, Blob]) -> dict[str, Content]:
        data = _blobs(self._quest, frozenset(blob.id for blob in files.values()))
        return {path: Content(data[blob.id], blob.mode) for path, blob in files.items()}

    def check_out(self, snapshot: Snapshot, folder: Path, *, without: Collection[str] = ()) -> None:
        layout, left_out = snapshot.layout, set(without)
        for path in ("", *layout.empty_folders):
            (folder / path).mkdir(parents=True, exist_ok=True)
        wanted = {path: blob for path, blob in snapshot.files.items() if not is_within(path, left_out)}
        # Links last, so that nothing is written through one.
        for path, content in sorted(self.contents(wanted).items(), key=lambda item: item[1].mode == LINK):
            write_entry(folder / path, content, layout.times.get(path), is_secret=path in layout.credentials)

    def of_project(
        self,
        root: Path,
        parent: Snapshot | None,
        message: str,
        held_out: Collection[str],
        unsaved: Unsaved | None = None,
    ) -> Snapshot:
        is_ignored = IgnoreRules(root)
        found = survey(root, held_out=held_out, keep=parent.files if parent else (), is_ignored=is_ignored)
        contents, layout = _read(root, found, is_ignored, follow_links=True, unsaved=unsaved)
        behind_links = {path for path in (*found.data, *contents) if os.path.islink(root / path)}
        behind_links -= {path for path, content in contents.items() if content.mode == LINK}
        targets = (path for path in behind_links if path in contents)
        secret = {path for path in targets if credentials.has_credential_name(os.path.realpath(root / path))}
        hidden = {os.path.relpath(root / Path(name).expanduser(), root) for name in load_settings().sandbox_hidden}
        secret |= {path for path in contents if is_within(path, hidden)}
        layout = replace(layout, credentials=sorted({*layout.credentials, *secret}))
        private = {*layout.ignored, *layout.credentials}
        credentials.learn((path, contents[path].data) for path in private if _may_hold_keys(path, layout))
        credentials.learn((file.name, credentials.read_small(file)) for file in credentials.in_folders(root.parents))
        return self._record(contents, {}, layout, [parent] if parent else [], message, behind_links)

    def of_workspace(
        self, folder: Path, name: str, project: Path, parents: Sequence[Snapshot], latest: Snapshot, message: str
    ) -> Snapshot:
        """The agent's files, with the data and the credentials that the user had in these earlier snapshots."""
        is_ignored = IgnoreRules(folder, project)
        found = survey(folder, keep=parents[0].files, is_ignored=is_ignored, follow_links=False)
        contents, layout = _read(folder, found, is_ignored, follow_links=False)
        earlier = [*parents, latest]
        secret = {path for each in earlier for path in each.layout.credentials}
        # A snapshot of code alone has its credentials among its data.
        carried = {path: each.files[path] for each in earlier for path in each.layout.credentials if path in each.files}
        ignored = {*layout.ignored, *layout.credentials, *(path for each in earlier for path in each.layout.ignored)}
        layout = replace(
            inherit(layout, found, name, earlier),
            credentials=sorted(secret),
            ignored=sorted(ignored & contents.keys()),
        )
        behind_links = {path for path in layout.data if os.path.islink(project / path)}
        return self._record(contents, carried, layout, parents, message, behind_links)

    def edited(self, base: Snapshot, changes: Mapping[str, Content | None], message: str) -> Snapshot:
        contents = {path: each for path, each in (self.contents(base.files) | dict(changes)).items() if each}
        times = {path: time for path, time in base.layout.times.items() if path not in changes}
        private = base.files.keys() - self.load(base.commit).files.keys()
        return self._record(contents, {}, replace(base.layout, times=times), [base], message, private)

    def _record(
        self,
        contents: Mapping[str, Content],
        carried: Mapping[str, Blob],
        layout: Layout,
        parents: Sequence[Snapshot],
        message: str,
        foreign: set[str],
    ) -> Snapshot:
        code = _code_among(contents, {*layout.ignored, *layout.credentials, *foreign})
        files = {
            path: Blob((self.public if path in code else self.private).store("blob", content.data), content.mode)
            for path, content in contents.items()
        } | dict(carried)
        tree = self.public.store_tree({path: files[path] for path in code})
        commits = list(dict.fromkeys(parent.commit for parent in parents))
        is_same = len(commits) == 1 and self.public.tree_of(commits[0]) == tree
        layout = replace(layout, commit=commits[0] if is_same else self.public.commit(tree, commits, message))
        if len(parents) == 1 and (parents[0].files, parents[0].layout) == (files, layout):
            return parents[0]
        # The id goes into the journal, and without the salt a short secret could be guessed from it.
        text = json.dumps({"salt": os.urandom(16).hex(), **asdict(layout)})
        id = self.private.commit(self.private.store_tree(files), [parent.id for parent in parents], text)
        return Snapshot(id, files, layout)


def inherit(layout: Layout, found: Survey, workspace: str, earlier: Sequence[Snapshot]) -> Layout:
    """A workspace's layout: its large files are its own, and the user's are those that earlier snapshots list."""

    def listed(paths: Callable[[Layout], Iterable[str]]) -> list[str]:
        return sorted({path for each in earlier for path in paths(each.layout)})

    large = [*found.data, *(path for path in found.tools if os.path.basename(path) != ".git")]
    own = {path: name for path, name in earlier[0].layout.own.items() if name != workspace}
    own = {path: name for path, name in own.items() if path not in set(found.frozen)} | dict.fromkeys(large, workspace)
    return replace(
        layout,
        own=own,
        data=listed(lambda each: each.data),
        tools=listed(lambda each: each.tools),
        quests=listed(lambda each: each.quests),
    )


def completed(snapshot: Snapshot, root: Path, held_out: Collection[str]) -> Snapshot:
    """A snapshot of code alone, with all else that the user's folder now has as its data."""
    found = survey(root, held_out=held_out)
    rest = [path for path in found.frozen if path not in snapshot.files and not kinds.is_source(path)]
    secret = [path for path in found.frozen if credentials.is_credential_file(root / path, path)]
    credentials.learn((path, credentials.read_small(root / path)) for path in secret)
    layout = replace(
        snapshot.layout,
        data=sorted({*found.data, *rest, *(path for path in secret if path not in snapshot.files)}),
        tools=found.tools,
        quests=found.quests,
        credentials=secret,
        empty_folders=[path for path in found.empty_folders if not is_within(path, set(snapshot.files))],
    )
    return replace(snapshot, layout=layout)


@lru_cache(maxsize=3)
def _blobs(quest: QuestFolder, ids: frozenset[str]) -> dict[str, bytes]:
    """Every seed of a trial checks out the same files."""
    return {id: content for id, _, content in Repository(quest, private=True).read_all(ids)}


@lru_cache(maxsize=32)
def _load(quest: QuestFolder, id: str) -> Snapshot:
    repository = Repository(quest, private=True)
    if (message := repository.message(id)) is None:
        raise KeyError(id)
    if Repository(quest).has(id):
        return Snapshot(id, repository.files(id), Layout(commit=id))
    fields = json.loads(message)
    del fields["salt"]
    return Snapshot(id, repository.files(id), Layout(**fields))


def _read(
    root: Path, found: Survey, is_ignored: Callable[[str], bool], *, follow_links: bool, unsaved: Unsaved | None = None
) -> tuple[dict[str, Content], Layout]:
    contents, times = {}, {}
    for path in found.frozen:
        if content := read_entry(root, path, follow_links=follow_links):
            on_screen = unsaved.get((root / path).resolve()) if unsaved and path.endswith(kinds.NOTEBOOK) else None
            contents[path] = (
                Content(cells.stripped(on_screen), content.mode) if on_screen and content.mode != LINK else content
            )
            if content.mode != LINK and not path.endswith(kinds.NOTEBOOK):
                times[path] = os.stat(root / path).st_mtime_ns
    return contents, Layout(
        data=found.data,
        tools=sorted(found.tools),
        quests=sorted(found.quests),
        ignored=[path for path in contents if is_ignored(path)],
        credentials=[path for path, content in contents.items() if credentials.is_credential(path, content.data)],
        empty_folders=sorted(found.empty_folders),
        times=times,
    )


def _may_hold_keys(path: str, layout: Layout) -> bool:
    return path in layout.credentials or kinds.is_written_by_hand(path) or kinds.may_be_settings(path)


def _code_among(contents: Mapping[str, Content], private: set[str]) -> set[str]:
    files = {path: each.data for path, each in contents.items() if each.mode != LINK and not is_within(path, private)}
    settings = [path for path, data in files.items() if kinds.may_be_settings(path, len(data)) and is_text(data)]
    counts = Counter((os.path.dirname(path), path.endswith(".json")) for path in settings)
    limits = {True: _MAX_JSON_FILES, False: _MAX_TEXT_FILES}
    few = (p for p in settings if counts[os.path.dirname(p), p.endswith(".json")] <= limits[p.endswith(".json")])
    # Hidden folders belong to editors and other tools.
    return {
        path for path in (*filter(kinds.is_written_by_hand, files), *few) if "/." not in f"/{os.path.dirname(path)}"
    }
