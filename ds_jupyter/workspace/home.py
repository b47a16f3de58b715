"""Which part of the user's home folder a sandboxed job sees: what it needs, and what the user's own material names.

Nothing that the agent wrote, or that came in an export, may open anything.
"""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.core.settings import load_settings
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.folder import JobFolder, read_note
from ds_jupyter.journal.replay_policy import is_foreign
from ds_jupyter.workspace import mentions, sandbox, workspaces
from ds_jupyter.workspace.git import Repository
from ds_jupyter.workspace.isolation.names import Names, inside, inside_any, is_external
from ds_jupyter.workspace.isolation.plan import names_in
from ds_jupyter.workspace.mentions import Mention
from ds_jupyter.workspace.project import Project
from ds_jupyter.workspace.snapshots import Layout, Snapshots
from ds_jupyter.workspace.state import Store

# A file opens the folder that it lies in, unless that is one of these.
_MIXED_FOLDERS = ("Desktop", "Documents", "Downloads")
# These say where a program was started, or where the desktop keeps things.
_NOT_DATA = re.compile(r"PWD|\w*_CWD|XDG_\w*|JUPYTER_SERVER_ROOT")
_NOT_WORD = re.compile(r"\W")
_NAME_END = re.compile(r"(?![\w-]|\.\w)")
# How many names are looked through for links in each folder of data.
_SEARCH_LIMIT = 2000
_MAX_LINKS = 40


def rules(
    store: Store, project: Project, layout: Layout, environment: Environment, needed: Iterable[str]
) -> dict[str, list[str]]:
    """More rules for `bubblewrap.wrap`: the `home` to empty, if any, and the real paths and links to put back."""
    home, settings = os.path.realpath(Path.home()), load_settings()
    chosen = (os.path.realpath(os.path.expanduser(n)) for n in (*settings.sandbox_readable, *settings.sandbox_writable))
    if home in ("/", "/tmp") or not os.path.isdir(home) or inside_any([str(project.root), *chosen])(home):
        return {"home": [], "opened": [], "links": []}
    writable = [store.folder.root, *sandbox.model_caches(environment.variables).values(), *settings.sandbox_writable]
    is_agents = inside_any(os.path.realpath(os.path.expanduser(str(path))) for path in writable)
    root = str(project.root)
    # Opening one of these would open what lies beside the project.
    mixed = {*map(str, project.root.parents), home, *(os.path.join(home, name) for name in _MIXED_FOLDERS)}
    opened, links = set[str](), set[str]()
    for path in needed:
        real, way = _follow(path)
        opened.update([] if inside(home, real) else [real])
        links.update(way)
    for path in {*_linked(root, layout), *_named(store, project, environment, home)}:
        real, way = _follow(path)
        if any(map(is_agents, way)) or real.startswith(f"{home}/.") or inside(root, real) or inside(home, real):
            continue
        folder = os.path.dirname(real)
        opened.add(real if os.path.isdir(real) or folder in mixed else folder)
        links.update(way)
    opened = {path for path in opened if inside(path, home) and os.path.exists(path)}
    is_opened = inside_any(opened)
    return {
        "home": [home],
        "opened": sorted(path for path in opened if not is_opened(os.path.dirname(path))),
        "links": sorted(path for path in links if inside(path, home) and not is_opened(path)),
    }


def _follow(path: str) -> tuple[str, list[str]]:
    """The real path, and the links on the way to it."""
    real, links, pending = "/", list[str](), deque(path.split("/"))
    while pending:
        step = os.path.normpath(os.path.join(real, pending.popleft()))
        if os.path.islink(step) and len(links) < _MAX_LINKS:
            links.append(step)
            target = os.readlink(step)
            pending.extendleft(reversed(target.split("/")))
            real = "/" if os.path.isabs(target) else real
        else:
            real = step
    return real, links


def _linked(root: str, layout: Layout) -> Iterator[str]:
    """The links in the user's own folder, where neither the agent nor an export can put one that leads out."""
    yield from (os.path.join(root, path) for path in layout.tools if os.path.islink(os.path.join(root, path)))
    for path in layout.data:
        with suppress(OSError):
            yield from _links_in(place := os.path.join(root, path), os.stat(place).st_mtime_ns)


@lru_cache(maxsize=1024)
def _links_in(top: str, time: int) -> list[str]:
    found, pending, left = [top] if os.path.islink(top) else [], deque([top]), _SEARCH_LIMIT
    while pending and left:
        with suppress(OSError), os.scandir(pending.popleft()) as entries:
            # One crowded folder must not use the search up.
            for entry in islice(entries, min(left, _SEARCH_LIMIT // 10)):
                left -= 1
                found += [entry.path] if entry.is_symlink() else []
                pending += [entry.path] if entry.is_dir(follow_symlinks=False) and entry.name != ".ds" else []
    return found


def _named(store: Store, project: Project, environment: Environment, home: str) -> Iterator[str]:
    state, is_own = store.state, not is_foreign(store)
    texts = [value for name, value in environment.variables.items() if not _NOT_DATA.fullmatch(name)]
    texts += [*state.users_words.values(), *(_commands(store) if is_own else [])]
    started_in = [str(workspaces.users_folder(store)), str(project.folder)]
    for mention in {mention for text in set(texts) for mention in mentions.in_text(text)}:
        yield from _locate(mention, started_in, home)
    if not is_own:
        return
    # Most mentions are of no path at all, and looking each up would take longer than starting the job.
    above = {
        _first_word(name) for top in project.root.parents if top.is_relative_to(home) for name in names_in(str(top))
    }
    words = {"joined": above, "root": {_first_word(home), _first_word(str(Path.home()))}}
    for folder, mention in _in_project(store):
        if mention.start not in words or _first_word(mention.rest) in words[mention.start]:
            yield from _locate(mention, [str(project.root / folder), *started_in, str(project.root)], home)
    names = Names(str(project.root), home)
    runs = (job for job in state.jobs.values() if job.ended and job.created.trial and job.created.author == "user")
    read = {name for job in runs if not job.created.sandboxed for name in _read_by(store.folder.job(job.id))}
    for name in {*state.users_paths, *read}:
        yield names.path(name) if is_external(name) else str(project.root / name)


def _first_word(path: str) -> str:
    return _NOT_WORD.split(path.lstrip("/"), 1)[0]


def _commands(store: Store) -> list[str]:
    """A run of the user's may have taken its command over from the agent."""
    first = {job.created.command: job.created for job in reversed(store.state.jobs.values())}
    own = (line for line, job in first.items() if job.author == "user" and not job.sandboxed)
    return [*store.state.users_commands, *own]


@lru_cache(maxsize=4096)
def _read_by(job: Path) -> list[str]:
    return list((read_note(JobFolder(job).view) or {}).get("read_outside", ()))


def _in_project(store: Store) -> list[tuple[str, Mention]]:
    """What the user's files name, each with its file's folder, less what the agent has brought into them."""
    state, quest = store.state, store.folder
    agents = {
        each for before, after in state.agents_cells for each in mentions.in_code(after) - mentions.in_code(before)
    }
    for applied in state.applied:
        before, after = (_in_snapshot(quest, id) if id else {} for id in (applied.replaced, applied.written))
        agents.update(each for path, found in after.items() for each in found - before.get(path, set()))
    tip = Snapshots(quest).tip(workspaces.PROJECT_BRANCH)
    files = _in_snapshot(quest, tip.id) if tip else {}
    return list({(os.path.dirname(path), each) for path, found in files.items() for each in found - agents})


@lru_cache(maxsize=64)
def _in_snapshot(quest: QuestFolder, id: str) -> Mapping[str, set[Mention]]:
    repository = Repository(quest, private=True)
    files = {path: blob.id for path, blob in repository.files(id).items() if mentions.is_searched(path)}
    contents = {id: content for id, _, content in repository.read_all(set(files.values()))}
    return {path: mentions.in_file(path, contents[id]) for path, id in files.items()}


def _locate(mention: Mention, folders: Sequence[str], home: str) -> list[str]:
    """The path that is meant, if there is one. A relative one is from the first of the folders where it fits."""
    rest, starts = mention.rest, list(folders)
    if mention.start == "home":
        starts = [home]
    elif mention.start == "root":
        # Any other path could be on a server that is down.
        starts = [form for form in (home, str(Path.home())) if f"/{rest}".startswith(f"{form}/")][:1]
        rest = f"/{rest}".removeprefix("".join(starts))
    elif mention.start == "joined":
        starts += [str(folder) for folder in Path(folders[0]).parents if folder.is_relative_to(home)]
    return list(islice(filter(None, (_existing(start, rest) for start in dict.fromkeys(starts))), 1))


def _existing(folder: str, rest: str) -> str | None:
    """The longest beginning of `rest` that exists. None if that names nothing but folders further up."""
    found = None
    for part in filter(None, rest.split("/")):
        if part in (".", ".."):
            folder = os.path.normpath(os.path.join(folder, part))
            continue
        beginnings = (part[: end.start()] for end in reversed(list(_NAME_END.finditer(part))))
        name = next((each for each in beginnings if each.strip(".") and os.path.lexists(f"{folder}/{each}")), None)
        if name is not None:
            found = folder = os.path.join(folder, name)
        if name != part:
            break
    return found
