"""Writing a task's project, and telling such a project from other folders."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ds_jupyter.errors import DsError
from ds_jupyter.tasks.catalogue import FILE, Task
from ds_jupyter.workspace.isolation.layer import remove
from ds_jupyter.workspace.project import MARK

# What follows it in the project's mark says which task it is.
_LABEL = "task: "


def is_free(folder: Path) -> bool:
    with suppress(OSError):
        return not os.path.lexists(folder) or not os.listdir(folder)
    return False


def task_written_in(folder: Path) -> str | None:
    """The name of the task whose project this is."""
    with suppress(OSError, UnicodeError):
        if (folder / MARK).is_file() and (mark := (folder / MARK).read_text(encoding="utf-8")).startswith(_LABEL):
            return mark.removeprefix(_LABEL).removesuffix("\n")
    return None


def write(task: Task, folder: Path | None) -> Path:
    """Returns the project. One that was written before stays as it is, and the user's own task needs no copy."""
    with written(task, folder) as project:
        return project


@contextmanager
def written(task: Task, folder: Path | None) -> Iterator[Path]:
    """Like `write`, but if the block fails, whatever was written is removed again."""
    folder = (folder or (Path(task.name) if task.is_shipped else task.source)).expanduser().resolve()
    if folder == task.source or task_written_in(folder) == task.name:
        yield folder
        return
    if folder.is_relative_to(task.source) or not is_free(folder):
        raise DsError(f"{folder} is not an empty folder outside the task. Name another with --folder.")
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        _copy(task, folder)
        yield folder
    except BaseException:
        with suppress(OSError):
            for path in folder.iterdir():
                remove(str(path))
            for path in new_folders:
                path.rmdir()
        raise


def _copy(task: Task, folder: Path) -> None:
    left_out = shutil.ignore_patterns(FILE, MARK, "quests", ".git", "__pycache__")
    shutil.copytree(task.source, folder, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    if task.is_shipped:
        from ds_jupyter.tasks.data import GENERATORS

        for name, rows in GENERATORS.get(task.name, dict)().items():
            (folder / name).write_text(rows)
    # The mark makes the folder a project of its own, also inside a repository.
    (folder / MARK).write_text(f"{_LABEL}{task.name}\n", encoding="utf-8")
