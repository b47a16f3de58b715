"""The tasks that the sidebar offers in a folder, each with the place where its quest would work."""

from contextlib import suppress
from pathlib import Path

from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.journal import index
from ds_jupyter.tasks import catalogue, starting, writing
from ds_jupyter.tasks.catalogue import Task
from ds_jupyter.views import places
from ds_jupyter.views.protocol import TaskList, TaskOffer
from ds_jupyter.views.text import printable

MAX_OWN_TASKS = 20


def in_folder(root: Path, name: str) -> TaskList:
    """`name` is a contents path. The user's own tasks, in that folder and its subfolders, come first."""
    folder, here = places.real_path(root, name), Path(name.strip("/"))
    if not folder.is_dir():
        raise NotFound(f"There is no folder /{here}. Go to another in the file browser.")
    own, problem = [], ""
    try:
        own = [_own(folder, here)] if (folder / catalogue.FILE).is_file() else []
    except DsError as error:
        problem = str(error)
    for inner in catalogue.folders_in(folder)[:MAX_OWN_TASKS]:
        # Other tools have files of this name too.
        with suppress(DsError, OSError):
            own.append(_own(inner.resolve(), here / inner.name))
    # From within one task's project, the next is written beside it.
    around = next((p for p in (here, *here.parents) if p.parts and writing.task_written_in(root / p)), None)
    parent = around.parent if around else here
    return TaskList(tasks=[*own, *(_shipped(task, root, parent) for task in catalogue.shipped())], problem=problem)


def _own(folder: Path, shown: Path) -> TaskOffer:
    return _offer(catalogue.read(folder), shown, [folder])


def _shipped(task: Task, root: Path, parent: Path) -> TaskOffer:
    """Always in a new folder, so that what runs is what ships, and a second quest starts from where the first did."""
    folder = (root / parent).resolve()
    name = index.unused(task.name, lambda name: not writing.is_free(folder / name))
    earlier = [path for path in folder.glob(f"{task.name}*") if writing.task_written_in(path) == task.name]
    return _offer(task, parent / name, earlier)


def _offer(task: Task, project: Path, earlier: list[Path]) -> TaskOffer:
    latest = starting.latest_quest(task, earlier)
    return TaskOffer(
        name=task.name,
        goal=printable(task.goal),
        reference=printable(task.reference),
        own=not task.is_shipped,
        commands=[printable(line) for line in task.commands],
        digest=task.digest,
        folder="/".join(project.parts),
        quest=latest.state.uid if latest else None,
    )
