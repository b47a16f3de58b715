"""Every notebook that ships is executed."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ds_jupyter import Quest

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted([*FOLDER.glob("*.ipynb"), *FOLDER.glob("no_model/*.ipynb")])


def verdicts(quest):
    return {id: record.judgement.verdict for id, record in quest.wait().store.state.trials.items()}


def tour(text):
    scratch = Quest.open("scratch")
    assert verdicts(scratch) == {"baseline-v1": None, "wider": "better"}
    assert (scratch.job("job-1").status, "Replay of a quest" in text) == ("completed", True)


def jobs_and_experiments(text):
    expected = {"smooth": "better", "flat": "worse", "typo": "failed", "campaign-1.no-averaging": "worse"}
    assert verdicts(Quest.replay("curve.dsquest", at="end")) == {"baseline-v1": None, **expected}


def autonomous_bikes(text):
    # The package's test runs this rerun to its end.
    assert "every verdict hold" in text
    assert "Rerun of: " in text
    assert Quest.open("rerun-bikes").stop().store.state.trials


def verified_integrators(text):
    assert "every verdict hold" in text
    assert "Review: accepted" in next(Path().glob("quests/replay-*/reports/replay/report.md")).read_text()
    assert {"VERIFIED", "REFUTED"} <= {claim.tag for claim in Quest.replay("integrators", at="end").claims()}
    assert [result.measured for result in Quest.open("rerun-integrators").store.state.trials.values()] == [True] * 3


def copilot_notebook(text):
    assert "Replay of a quest" in text
    assert any(message.kind == "approval" for message in Quest.replay("notebook", at="end").thread())


@pytest.mark.timeout(600)
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_runs_and_shows_what_it_says(project, monkeypatch, path):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    notebook = nbformat.read(path, as_version=4)
    links = [link for cell in notebook.cells for link in re.findall(r"\]\(([^)]+\.ipynb)\)", cell.source)]
    assert [link for link in links if not (path.parent / link).exists()] == []
    shutil.copy(path, project)
    NotebookClient(notebook, resources={"metadata": {"path": project}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    globals()[path.stem]("\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs))
