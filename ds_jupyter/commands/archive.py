"""Commands for exporting a quest, replaying it, and running its runs again."""

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from ds_jupyter.archive import controls, importing, rerun
from ds_jupyter.archive.comparison import compare
from ds_jupyter.commands.command import Command, CommandResult, FrontEnd, Option, given
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.handles import Shown
from ds_jupyter.journal import index
from ds_jupyter.quest import Quest
from ds_jupyter.views import units
from ds_jupyter.views.finishing import EXPORT_WARNING
from ds_jupyter.views.text import printable

SPEED = Option("--speed", "How fast to play; 1 is normal", "X", controls.speed_of)
CUES = (
    Option("--at", "Where to go: start, end, seconds, or a share such as 50%", "WHERE"),
    SPEED,
    Option("--step", "Pause this many messages or results further on; below 0, back", "N", int),
    Option("--pause", "Do not play"),
)


def export(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    made = quest.export(arguments.path, driven_by=arguments.driven_by or "")
    head = f"Exported {quest.id} to {made.path} ({made.size / 1000:,.0f} kB). Anyone can play it with `ds replay`."
    failure = "The export was written, but does not verify." if made.findings else None
    return CommandResult(made, "\n".join([head, EXPORT_WARNING, *made.notes, *made.findings]), failure=failure)


def _open_replay(front_end: FrontEnd, arguments: Namespace) -> Path:
    """The default quest, or if the user's own work has taken its place, the replay that was last played."""
    current = front_end.quest(arguments)
    if arguments.quest or current.store.playback:
        return current.path
    played = [folder for folder in map(QuestFolder, index.local(Path.cwd())) if folder.playhead.exists()]
    return max(played, key=lambda folder: folder.playhead.stat().st_mtime).root if played else current.path


def replay(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    if arguments.yes and not arguments.rerun:
        raise DsError("--yes agrees to a rerun, so it goes with --rerun.")
    quest = front_end.adopt(importing.find(arguments.path or _open_replay(front_end, arguments), Path.cwd()))
    front_end.current = quest.path
    # A rerun leaves the playhead alone, since another cell may be playing the same recording.
    if (cues := given(arguments, CUES)) or not arguments.rerun:
        controls.play(quest.store, **cues)
    if arguments.rerun:
        return reproduced(
            front_end, start_rerun(front_end, arguments, quest, agreed=arguments.yes), wait=arguments.wait
        )
    if arguments.wait or not (front_end.in_notebook or arguments.json):
        if quest.store.moment.playing:
            front_end.show_now(quest)
        quest.wait()
    return CommandResult(quest.info(), cards=[quest])


def start_rerun(front_end: FrontEnd, arguments: Namespace, quest: Quest, *, agreed: bool) -> Quest:
    plan = rerun.plan(quest.store)

    def start() -> tuple[Quest, str]:
        # A recording that ships is this package's own code. It runs on what the package has, and on its data.
        if importing.is_shipped(plan.replay):
            from ds_jupyter.tasks.data import GENERATORS

            return Quest(rerun.start(plan, Path.cwd(), data=GENERATORS.get(plan.state.title, dict)())), ""
        _ask(front_end, plan, agreed)
        return Quest(rerun.start(plan, Path.cwd(), front_end.python)), ""

    # A launch is keyed by its arguments, and another file under the same name is another launch.
    arguments.recording = plan.replay.source
    return front_end.once(None, start)[0]


def _ask(front_end: FrontEnd, plan: rerun.Plan, agreed: bool) -> None:
    commands = (f"  # {', '.join(uses)}\n  {command}" for command, uses in plan.commands.items())
    network = " and use the network" if load_settings().sandbox_network else ""
    bounds = (
        f"There is NO SANDBOX ({plan.no_sandbox}): the code can read and change all that you can."
        if plan.no_sandbox
        else f"They run in the sandbox, where they can read most of your files{network}, and change none of them."
    )
    lines = [
        f"The rerun executes the recording's code: {plan.runs} runs, which took {units.duration(plan.seconds)} in all.",
        *commands,
        f"{bounds} They are given none of your secrets.",
        f"To read the code first: git -C {shlex.quote(os.path.relpath(plan.source.root))} log --patch --branches",
    ]
    print(printable("\n".join(lines)), file=sys.stdout if front_end.in_notebook else sys.stderr, flush=True)
    if not agreed and not front_end.agrees("Run them?"):
        raise DsError("Nothing was run, since you did not agree. To agree without being asked, add --yes.")


def reproduced(front_end: FrontEnd, quest: Quest, *, wait: bool) -> CommandResult:
    card = Shown(quest.store, "results")
    if wait or not front_end.in_notebook:
        front_end.show_now(card)
        rerun.wait(quest.store)
    found = compare(quest.store)
    differing = [trial.id for trial in found.trials if trial.outcome == "differs"]
    failure = f"The verdict is not as recorded for: {', '.join(differing)}." if differing and found.finished else None
    return CommandResult(found, cards=[card], failure=failure)


COMMANDS = (
    Command(
        "export",
        "Write the quest to one file that anyone can replay",
        export,
        [
            Option("PATH", "The file, such as study.dsquest, or a folder for it", required=True),
            Option("--driven-by", "A note on who or what drove the quest, shown in its replay's label", "TEXT"),
        ],
    ),
    Command(
        "replay",
        "Play an export, or run its runs again",
        replay,
        [
            Option("PATH", "An export, or a recording that ships, such as bikes; default: the open replay"),
            *CUES,
            Option("--rerun", "Run the recorded runs again, and show recorded beside reproduced"),
            Option("--yes", "Agree to the rerun without being asked"),
            Option("--wait", "Return only when the replay or the rerun has ended, as a terminal does anyway"),
        ],
        starts=True,
    ),
)
