"""The command that lists tasks, writes one's project, and starts a quest on it."""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ds_jupyter.commands.command import Command, CommandResult, FrontEnd, Option, given
from ds_jupyter.commands.quests import BUDGET, MODEL, choose
from ds_jupyter.errors import DsError
from ds_jupyter.quest import Quest
from ds_jupyter.tasks import catalogue, writing


def task(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    options = given(arguments, [*MODEL, *BUDGET])
    if (options and not arguments.start) or (not arguments.name and (arguments.start or arguments.folder)):
        raise DsError("To start a quest on a task, name it and add --start, as in `ds task circles --start`.")
    if not arguments.name:
        known = catalogue.shipped()
        listed = [each.model_dump(include={"name", "goal", "reference"}) for each in known]
        return CommandResult(listed, "\n\n".join(f"{each.name}: {each.goal}" for each in known))
    chosen = catalogue.find(arguments.name)
    reference = f"For reference: {chosen.reference}" if chosen.reference else ""
    if arguments.start:
        where = {"folder": arguments.folder, "python": front_end.python}
        quest, _ = front_end.once(None, lambda: (Quest.task(arguments.name, **where, **options), ""))
        return replace(choose(front_end, quest), text=reference)
    folder = writing.write(chosen, Path(arguments.folder) if arguments.folder else None)
    line = shlex.join(["ds", "task", arguments.name, "--folder", str(folder), "--start"])
    text = [f"The project is in {folder}.", f"Goal: {chosen.goal}", reference, f"To start a quest on it: {line}"]
    found = chosen.model_dump(include={"name", "goal", "reference"}) | {"folder": str(folder), "start": line}
    return CommandResult(found, "\n".join(filter(None, text)))


COMMANDS = (
    Command(
        "task",
        "List the tasks that ship, or write one's project",
        task,
        [
            Option("NAME", f"A task, or a folder of yours with a {catalogue.FILE}"),
            Option("--folder", "Where to write the project; default: a folder of the task's name", "DIR"),
            Option("--start", "Also measure its baseline, and start an Autonomous quest"),
            *(*MODEL, *BUDGET),
        ],
        starts=True,
        on_quest=False,
    ),
)
