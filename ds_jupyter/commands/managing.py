"""Commands that rename, archive, clean and delete quests."""

from argparse import Namespace
from pathlib import Path

from ds_jupyter.commands.command import Command, CommandResult, FrontEnd, Option, Steering
from ds_jupyter.errors import DsError
from ds_jupyter.journal import index
from ds_jupyter.runtime import cleaning, managing
from ds_jupyter.views import units

YES = Option("--yes", "Do it without asking")
_UNASKED = Steering(ends_work=True, applies=lambda arguments: arguments.yes)


def rename(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    info = front_end.quest(arguments).rename(arguments.text).info()
    return CommandResult(info, f"{info.id} is now called “{info.title}”.")


def archive(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    arguments.quest = arguments.id or arguments.quest
    info = front_end.quest(arguments).archive(undo=arguments.undo).info()
    outcome = "is archived. `ds list --all` still shows it" if info.archived else "is back in the list"
    return CommandResult(info, f"{info.id} {outcome}.")


def delete(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    # Not opened, so that a damaged quest can be deleted too.
    root = index.resolve(arguments.id, Path.cwd())
    size = managing.disk_use(root)
    question = f"End its jobs, and delete {root} ({units.size(size)}) with its results and files, for good?"
    if not arguments.yes and not front_end.agrees(question):
        raise DsError(f"{root} was not deleted, since you did not agree. To agree without being asked, add --yes.")
    managing.delete(root)
    if front_end.current == root:
        front_end.current = None
    return CommandResult({"id": root.name, "path": str(root), "freed": size}, f"Deleted {root}.")


def clean(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    plan = cleaning.plan(quest.store)
    size, freeable = managing.disk_use(quest.path), cleaning.size_of(plan)
    use = f"{quest.id} uses {units.size(size)}."
    what = f"{units.size(freeable)} in large files of results that lost: {', '.join(plan)}"
    freed = 0
    if not plan:
        text = f"{use} No result that lost has large files."
    elif arguments.yes or front_end.agrees(f"{use} Delete {what}?"):
        freed, text = quest.clean(list(plan)), f"Deleted {what}."
    else:
        text = f"{use} Nothing was deleted. With --yes, this deletes {what}."
    files = [str(file) for each in plan.values() for file in each]
    return CommandResult({"size": size, "freeable": freeable, "freed": freed, "files": files}, text)


COMMANDS = (
    Command(
        "rename",
        "Change what lists and cards call the quest; its id and folder stay",
        rename,
        text="TITLE",
        steers=Steering(),
    ),
    Command(
        "archive",
        "Put a quest out of the list, and keep its files",
        archive,
        [Option("ID", "Its id or path", completes="quests"), Option("--undo", "Bring it back")],
        steers=Steering(ends_work=True),
    ),
    Command(
        "delete",
        "End a quest's jobs, and delete its folder for good",
        delete,
        [Option("ID", "Its id or path", required=True, completes="quests"), YES],
        steers=_UNASKED,
        on_quest=False,
    ),
    Command(
        "clean",
        "Show the quest's disk use, and delete the large files of results that lost",
        clean,
        [YES],
        steers=_UNASKED,
    ),
)
