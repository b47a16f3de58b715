from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ds_jupyter import Quest


@pytest.mark.timeout(600)
def test_the_demo_notebook_runs_finds_its_win_and_starts_the_replay(project):
    notebook = nbformat.read(Path(__file__).parents[2] / "notebooks/demo.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": project}}).execute()

    scratch = Quest.open("scratch")
    assert (scratch.job("job-1").status, scratch.result("wider").verdict) == ("completed", "better")
    assert Quest.open("demo").stop().info().replay.startswith("Replay.")
