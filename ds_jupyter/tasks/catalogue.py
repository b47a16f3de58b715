"""Finding a task, among those that ship or in a folder of the user's."""

import hashlib
import os
from pathlib import Path
from typing import Literal

import yaml
from pydantic import ValidationError

from ds_jupyter.core.records import Record
from ds_jupyter.core.text import decode_text
from ds_jupyter.errors import DsError, NotFound, explain_invalid

FILE = "task.yaml"
_SHIPPED = Path(__file__).resolve().parent / "projects"


class Baseline(Record):
    """The keywords of `Quest.baseline`."""

    command: str
    metrics: list[str]
    patterns: list[str] = []
    seeds: int | None = None
    deterministic: bool = False
    reseed: bool = False
    split: Literal["fixed", "seeded", "none"] | None = None
    test_size: int | None = None
    timed: bool = False
    evaluator: str | None = None
    check: str | None = None
    require: list[str] = []
    protect: list[str] = []
    held_out: str | None = None
    held_out_files: list[str] = []


class Task(Record):
    name: str
    source: Path
    goal: str
    # For the user. The agent is not told.
    reference: str = ""
    baseline: Baseline | None = None

    @property
    def is_shipped(self) -> bool:
        return self.source.parent == _SHIPPED

    @property
    def commands(self) -> list[str]:
        """All that starting it runs with the user's rights."""
        if not (baseline := self.baseline):
            return []
        return [line for line in (baseline.command, baseline.evaluator, baseline.check, baseline.held_out) if line]

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.model_dump(exclude={"source"})).encode()).hexdigest()[:32]


def shipped() -> list[Task]:
    return [read(folder) for folder in folders_in(_SHIPPED)]


def folders_in(parent: Path) -> list[Path]:
    """Its subfolders that have a task file, less the hidden ones."""
    with os.scandir(parent) as entries:
        inner = [parent / entry.name for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
    return sorted(folder for folder in inner if os.path.isfile(folder / FILE))


def find(name: str) -> Task:
    """A folder with a task file comes before a task of that name."""
    folder = Path(name).expanduser()
    return read(folder.resolve()) if (folder / FILE).is_file() else named(name)


def named(name: str) -> Task:
    known = {task.name: task for task in shipped()}
    if name not in known:
        raise NotFound(f"{name} is no task, nor a folder with a {FILE}. The tasks are {', '.join(known)}.")
    return known[name]


def read(folder: Path) -> Task:
    if not (folder / FILE).is_file():
        raise NotFound(f"There is no {FILE} in {folder}.")
    try:
        fields = yaml.safe_load(decode_text((folder / FILE).read_bytes()))
        if not isinstance(fields, dict):
            raise DsError(f"{folder / FILE} needs a line `goal: ...`.")
        return Task.model_validate(fields | {"name": folder.name, "source": folder})
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        why = explain_invalid(error) if isinstance(error, ValidationError) else " ".join(str(error).split())
        raise DsError(f"{folder / FILE} is not a task: {why}.") from error
