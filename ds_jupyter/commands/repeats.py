"""Remembering what each cell has started or steered, so that Run All does none of it again."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ds_jupyter.core.documents import Document, read_document, write_document
from ds_jupyter.core.files import locked
from ds_jupyter.core.records import Record
from ds_jupyter.core.text import decode_text
from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.experiments import reach
from ds_jupyter.jobs.notebook_command import NotebookCommand
from ds_jupyter.journal import index
from ds_jupyter.quest import Quest
from ds_jupyter.workspace import hashing
from ds_jupyter.workspace.credentials import read_small
from ds_jupyter.workspace.kinds import NOTEBOOK, PROGRAMS, PROGRAMS_AND_SETTINGS, may_be_settings, suffix
from ds_jupyter.workspace.notebooks.text import readable
from ds_jupyter.workspace.project import Project, is_too_wide
from ds_jupyter.workspace.snapshots import Unsaved
from ds_jupyter.workspace.survey import survey

# These find the code by themselves, so a command that names one may depend on any of it.
_RUNNERS = frozenset({"pytest", "unittest", "tox", "nox", "snakemake", "nextflow", "dvc", "cargo", "cmake"})


@dataclass(frozen=True)
class Cell:
    # JupyterLab and VS Code send an id with each cell; nbclient and terminals do not.
    id: str | None
    source: str


class Launch(Record):
    cell_id: str | None
    source: str
    quest: str
    made: str
    at: float
    code: dict[str, str]

    def is_from(self, cell: Cell) -> bool:
        """Ids from two front ends say nothing about each other, so then the cell's text decides."""
        comparable = self.cell_id and cell.id and (":" in self.cell_id) == (":" in cell.id)
        return self.cell_id == cell.id if comparable else self.source == _digest(cell.source)


class Launches(Document):
    launches: list[Launch] = []


@dataclass(frozen=True)
class Repeat:
    at: float
    has_changed: bool
    launch: str


def once(
    cell: Cell,
    key: str,
    target: Quest | None,
    start: Callable[[], tuple[Quest, str]],
    now: dict[str, str],
    *,
    again: bool,
    pressed: object = None,
) -> tuple[Quest, str, Repeat | None]:
    """The quest, what was made in it, and whether that was earlier. `now` is the `code_state` that it depends on.

    `pressed` names a launch whose button asked for it again. It does so once, since the new launch has another name.
    """
    path = _file_of(key)
    with locked(path.parent / "lock"):
        for launch in [] if again else reversed(_launches(path)):
            with suppress(NotFound):
                if launch.is_from(cell) and (quest := _quest_of(launch, target)):
                    if pressed == (name := _digest(f"{key} {launch.at}")):
                        break
                    is_same = _same_code(launch, now, quest)
                    if is_same or _stands(launch, quest):
                        return quest, launch.made, Repeat(launch.at, has_changed=not is_same, launch=name)
        quest, made = start()
        _record(path, cell, quest=quest.ref.quest, made=made, at=quest.store.clock(), code=now)
    return quest, made, None


def steered(cell: Cell, key: str, pressed: object) -> Repeat | None:
    """When this cell last steered in this way, unless its button asks for that again."""
    # A full disk or a read-only folder must not keep anybody from stopping a quest.
    with suppress(OSError, DsError):
        if last := next((launch for launch in reversed(_launches(_file_of(key))) if launch.is_from(cell)), None):
            name = _digest(f"{key} {last.at}")
            return None if pressed == name else Repeat(last.at, has_changed=False, launch=name)
    return None


def record_steering(cell: Cell, key: str) -> None:
    with suppress(OSError, DsError), locked((path := _file_of(key)).parent / "lock"):
        _record(path, cell, quest="", made="", at=time.time(), code={})


def _file_of(key: str) -> Path:
    folder = Path.cwd()
    parent = index.prepare_quests_dir(folder)
    # Several folders can share one place for quests. The way from there survives a move of both.
    path = parent / ".launches" / f"{_digest(f'{os.path.relpath(folder, parent)} {key}')}.json"
    path.parent.mkdir(exist_ok=True)
    return path


def _launches(path: Path) -> list[Launch]:
    return read_document(path, Launches).launches if path.exists() else []


def _record(path: Path, cell: Cell, *, quest: str, made: str, at: float, code: dict[str, str]) -> None:
    launch = Launch(cell_id=cell.id, source=_digest(cell.source), quest=quest, made=made, at=at, code=code)
    write_document(path, Launches(launches=[*_launches(path), launch]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _quest_of(launch: Launch, target: Quest | None) -> Quest | None:
    """A cell above `%ds start` ran in a scratch quest the first time, and has not changed for that."""
    if target and target.ref.quest == launch.quest:
        return target
    quest = Quest.open(launch.quest)
    return quest if target is None or quest.store.state.scratch else None


def code_state(folder: Path, command: str, unsaved: Unsaved) -> dict[str, str]:
    named = [word for word in re.findall(r"[^\s'\"=;|&<>]+", command) if Path(word).suffix in PROGRAMS]
    files = [word for word in named if os.path.isfile(folder / word)]
    notebooks = {}
    if (notebook := NotebookCommand.of(command.partition("\n")[0])) and (folder / notebook.path).is_file():
        content = unsaved.get((folder / notebook.path).resolve()) or (folder / notebook.path).read_bytes()
        text = decode_text(readable(content))
        notebooks, command = {os.path.normpath(notebook.path): _digest(text)}, f"{command} {text}"
    project = Project.around(folder)
    with suppress(DsError, OSError):
        found = [] if is_too_wide(project.root) else survey(project.root).frozen
        code = [path for path in found if suffix(path) in PROGRAMS_AND_SETTINGS or may_be_settings(path)]
        if _RUNNERS.isdisjoint(reach.words(command)):
            code = reach.reached_among(code, command, lambda path: decode_text(read_small(project.root / path)))
        else:
            code = [path for path in code if suffix(path) in PROGRAMS]
        files += [os.path.relpath(project.root / path, project.folder) for path in code]
    return {os.path.normpath(file): hashing.of_file(folder / file) for file in files} | notebooks


def _stands(launch: Launch, quest: Quest) -> bool:
    """Other code must not be measured under a result's name, nor a job doubled. What has failed is tried again."""
    state = quest.store.state
    if launch.made in state.jobs:
        return not quest.job(launch.made).info().ended
    trial = state.trials.get(launch.made)
    return trial is not None and (trial.active or trial.measured)


def _same_code(launch: Launch, now: dict[str, str], quest: Quest) -> bool:
    state = quest.store.state
    windows = [
        (job.at, job.ended.ended_at if job.ended else float("inf"))
        for job in state.jobs.values()
        if not job.created.trial
    ]

    def is_output(name: str) -> bool:
        """Such as results.json: not written by people, and last written while one of the quest's jobs ran."""
        # People write these, also while a job is running, so the time of a change says nothing.
        if Path(name).suffix in {*PROGRAMS_AND_SETTINGS, NOTEBOOK} or not os.path.exists(name):
            return False
        return any(start - 0.02 <= os.path.getmtime(name) <= end for start, end in windows)

    def digest_of(name: str) -> str:
        return now.get(name) or hashing.of_file(Path(name))

    if any(digest_of(name) != digest and not is_output(name) for name, digest in launch.code.items()):
        return False
    # A file that has appeared since can only matter if its absence made the launch fail.
    trial = state.trials.get(launch.made)
    failed = (
        quest.job(launch.made).status == "failed"
        if launch.made in state.jobs
        else trial and trial.judgement and not trial.measured
    )
    return not failed or all(name in launch.code or is_output(name) for name in now)
