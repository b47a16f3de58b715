"""The demo: a quest that a real model drove, played back while its jobs really run again."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from ds_jupyter.agent import founding
from ds_jupyter.agent.backends.recording import load_recording
from ds_jupyter.agent.models import RECORDING_PREFIX
from ds_jupyter.commands.command import Door, Outcome
from ds_jupyter.commands.quests import choose
from ds_jupyter.quest import Quest
from ds_jupyter.store.events import Configured
from ds_jupyter.store.records import ModelChoice
from ds_jupyter.store.store import Store
from ds_jupyter.views import cards, display

NAME = "digits"


def demo(door: Door, arguments: Namespace) -> Outcome:
    quest, _ = door.once(None, lambda: (door.adopt(_begin()), ""))
    outcome = choose(door, quest)
    if not arguments.headless:
        return outcome if door.in_notebook or arguments.json else _open_in_jupyterlab(quest)
    door.show_now(quest)
    info = quest.wait().info()
    return Outcome(info, cards=[quest], failure=None if info.status == "completed" else info.reason)


def _begin() -> Store:
    recording = load_recording(NAME)
    label = (
        f"Replay. The agent's words and code were recorded from {recording.driven_by}. "
        "No model is called now; the jobs really run again."
    )
    created = founding.charter(recording.goal, None, "standard").model_copy(
        update={"replay": label, "seed_salt": recording.seed_salt}
    )
    setup = Configured(mode="autonomous", approve="auto", model=ModelChoice(name=RECORDING_PREFIX + NAME))
    # This interpreter, whatever environment is active: it is the one known to have scikit-learn.
    return founding.found(Path.cwd(), sys.executable, created, setup, None)


def _open_in_jupyterlab(quest: Quest) -> Outcome:
    import nbformat.v4 as notebooks

    card = notebooks.new_output("display_data", display.bundle(cards.build(quest.store, quest.ref)))
    cells = [
        notebooks.new_code_cell(f"%load_ext ds_jupyter\n%ds open {quest.ref.quest}", outputs=[card]),
        notebooks.new_code_cell("%ds results"),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    path = quest.path / "replay" / "demo.ipynb"
    path.write_text(notebooks.writes(notebooks.new_notebook(cells=cells, metadata=kernel)), encoding="utf-8")
    print(f"Replaying quest {quest.id}. Opening it in JupyterLab; `--headless` stays in the terminal.", flush=True)
    root = ["--allow-root"] if os.geteuid() == 0 else []
    os.execv(
        sys.executable, [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={quest.path}", *root, str(path)]
    )
