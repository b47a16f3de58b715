"""The demo: a recording that ships is played, while its runs really run again."""

import os
import sys
from argparse import Namespace
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ds_jupyter.archive import importing
from ds_jupyter.commands import archive
from ds_jupyter.commands.command import CommandResult, FrontEnd
from ds_jupyter.handles import Shown
from ds_jupyter.quest import Quest
from ds_jupyter.views import cards, display

NAME = "bikes"
# A terminal keeps what scrolls by, so there it can go faster.
HEADLESS_SPEED = 4
_NO_RERUN = "To have the demo also run these experiments again, `pip install scikit-learn`, which they use."


def demo(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    opens_lab = not (arguments.headless or front_end.in_notebook or arguments.json)
    speed = arguments.speed or (HEADLESS_SPEED if arguments.headless else 1)
    quest = Quest.replay(importing.shipped()[NAME], at="start", speed=speed)
    front_end.current = quest.path
    again = archive.start_rerun(front_end, arguments, quest, agreed=True) if find_spec("sklearn") else None
    if opens_lab:
        _open_in_jupyterlab(quest, again)
    front_end.show_now(quest)
    if arguments.headless:
        quest.wait()
    if not again:
        return CommandResult(quest.info(), _NO_RERUN, [quest])
    outcome = archive.reproduced(front_end, again, wait=arguments.headless)
    return replace(outcome, cards=[quest, *outcome.cards])


def _open_in_jupyterlab(quest: Quest, again: Quest | None) -> None:
    import nbformat.v4 as notebooks

    def cell(source: str, shown: Shown) -> object:
        card = notebooks.new_output("display_data", display.bundle(cards.build(shown.store, shown.ref)))
        return notebooks.new_code_cell(source, outputs=[card])

    cells = [
        cell(f"%load_ext ds_jupyter\n%ds replay {quest.ref.quest}", quest),
        cell(f"%ds results -q {again.ref.quest}", Shown(again.store, "results"))
        if again
        else notebooks.new_markdown_cell(_NO_RERUN),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    path = (again or quest).path / "demo.ipynb"
    path.write_text(notebooks.writes(notebooks.new_notebook(cells=cells, metadata=kernel)), encoding="utf-8")
    print(f"Opening {quest.id} in JupyterLab. `--headless` stays in the terminal.", flush=True)
    top = Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent.parent
    options = [f"--ServerApp.root_dir={top}", *(["--allow-root"] if os.geteuid() == 0 else [])]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyterlab", *options, str(path)])
