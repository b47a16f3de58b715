"""Notebooks that have never heard of us, as baselines and experiments."""

import json

import nbformat
import pytest

from ds_jupyter import DsError
from ds_jupyter.views import cards
from ds_jupyter.views.text import as_text
from tests.experiments import tasks
from tests.support.notebooks import SCORE, cell, sources, write
from tests.support.waiting import until

TERMS = {"metrics": "accuracy:max", "split": "seeded"}


def once(quest, project, *cells, metrics="accuracy:max"):
    write(project / "model.ipynb", *cells)
    return quest.baseline("model.ipynb", metrics=metrics, seeds=1).wait().result()


def test_a_run_has_magics_shell_lines_bars_and_figures_and_keeps_the_executed_notebook(quest, project, gate):
    tasks.write(project, {"study/helper.py": "BASE = 0.25", "study/data.txt": "0.5"})
    code = [
        "%load_ext ds_jupyter\n%matplotlib notebook\nimport helper\nfor _ in [1]:\n    %ds stop",
        "%%time\nlines = !cat data.txt\nimport asyncio",
        cell("raise SystemExit", tags=["skip-execution"]),
        "await asyncio.sleep(0)\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);",
        f"from tqdm.notebook import trange\nfor n in trange(5, mininterval=0):\n    if n == 3:\n        !{gate.shell}",
        "import numpy as np\naccuracy = np.float32(helper.BASE + float(lines[0]))\n!echo left > scratch.txt\n6 * 7",
    ]
    write(notebook := project / "study/my model.ipynb", *code)
    before = notebook.read_bytes()
    trial = quest.baseline("study/my model.ipynb", metrics="accuracy:max", seeds=1)
    job = until(lambda: next(iter(quest.jobs()), None), "the run")
    until(lambda: [bar.current for bar in job.info().bars] == [3, 3], "the cell's bar and its own")
    card = cards.build(quest.store, job.ref)
    assert "cell 4 (from tqdm.notebook import trange)" in as_text(card)
    until(lambda: "cell-3-figure-1.png" in cards.build(quest.store, job.ref).model_dump_json(), "the figure")
    gate.open()

    assert trial.wait().result().metrics == {"accuracy": 0.75}
    assert "read from: the variable accuracy" in as_text(cards.build(quest.store, trial.ref))
    executed = nbformat.read(job.output / "my model.ipynb", 4)
    nbformat.validate(executed)
    assert executed.cells[-1].outputs[-1].data == {"text/plain": "42"}
    assert "image/png" in executed.cells[3].outputs[0].data
    assert (notebook.read_bytes(), (project / "study/scratch.txt").exists(), quest.verify()) == (before, False, [])


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("# Fit\nratio = 1 / 0", "ZeroDivisionError in cell 2 (ratio = 1 / 0): division by zero"),
        ("name = input()", "EOFError in cell 2 (name = input())"),
        ("import os; os._exit(3)", "in cell 2 (import os; os._exit(3))"),
        ("import ds_jupyter\nds_jupyter.Quest.scratch().baseline('model.ipynb', metrics='x:max')", "in cell 2"),
        ("accuracy = [0.5, 0.9]", "the variable accuracy is a list"),
        ("accuracy = float('nan')", "not a finite number"),
        ("print('accuracy:', 0.9)", "variable::accuracy (0.5)"),
    ],
)
def test_a_failure_names_its_cause_and_no_earlier_value_counts(quest, project, source, told):
    result = once(quest, project, "accuracy = 0.5", source)
    assert (result.verdict, result.metrics) == ("failed", {})
    assert told in result.reason


def test_the_variable_outranks_what_was_printed_before_and_a_wrong_name_costs_no_run(quest, project):
    code = ["print('accuracy: 0.1')", "accuracy = 0.912; best_accuracy = 1", "print(f'Accuracy: {accuracy:.0%}')"]
    assert "(it reported Accuracy, accuracy, best_accuracy)" in once(quest, project, *code, metrics="score:max").reason
    assert (once(quest, project, *code).metrics, len(quest.jobs())) == ({"accuracy": 0.912}, 1)


def test_values_and_edits_climb_and_are_applied_among_the_users_cells(quest, project):
    notebook = project / "model.ipynb"
    write(notebook, "depth = 1\nepochs = 50", SCORE, "assert epochs == 2")
    quest.baseline("model.ipynb", set={"epochs": 2}, seeds=2, **TERMS).wait()
    deeper = quest.experiment("deeper", set="depth=3").wait().result()
    assert (deeper.verdict, deeper.params) == ("better", {"depth": "3", "epochs": "2"})
    assert [line for line in quest.diff("deeper").splitlines()[4:] if line[0] in "+-"] == ["-depth = 1", "+depth = 3"]

    mine = [cell(SCORE, printed="kept"), "assert epochs == 2", "%ds apply"]
    write(notebook, cell("# Mine", "markdown"), cell("depth = 1\nepochs = 50", printed="stale"), *mine)
    assert quest.apply() == ["model.ipynb"]
    cells = json.loads(notebook.read_text())["cells"]
    assert sources(notebook) == ["# Mine", "depth = 3\nepochs = 50", SCORE, *mine[1:]]
    assert [(c["id"], len(c["outputs"])) for c in cells[1:3]] == [("c1", 0), ("c2", 1)]

    write(notebook, "depth = 3\nepochs = 50", *mine)
    assert quest.experiment("again").wait().result().same_as == "deeper"
    write(notebook, "depth = 3\nepochs = 7", SCORE, "assert epochs == 7")
    edited = quest.experiment("longer", seeds=1).wait().result()
    assert (edited.parent, edited.command, edited.verdict) == ("deeper", "model.ipynb", "inconclusive")
    assert quest.experiment("short", set="epochs=2", seeds=1).wait().verdict == "failed"

    for values, told in (("width=2", "no cell has a line `width = ...`"), ("depth", "NAME=VALUE")):
        with pytest.raises(DsError, match=told):
            quest.experiment("wrong", set=values)
    for command, told in (("other.ipynb", "no notebook other.ipynb"), ("model.ipynb --depth 2", "only NAME=VALUE")):
        with pytest.raises(DsError, match=told):
            quest.experiment("wrong", command)
    assert quest.verify() == []


def test_a_sweep_sets_variables_and_its_winner_is_an_edit(quest, project):
    write(notebook := project / "model.ipynb", cell("depth = 1", tags=["parameters"]), SCORE)
    quest.baseline("model.ipynb", seeds=2, **TERMS)
    winner = quest.sweep("tuned", params="depth=2,5", seeds=2).wait().result()
    assert (winner.params, round(winner.comparison.difference, 2)) == ({"depth": "5"}, 0.4)
    quest.apply("tuned")
    assert sources(notebook) == ["depth = 5", SCORE]


def test_the_agent_sweeps_a_notebook_with_no_command_and_its_report_may_state_the_settings(quest, project):
    write(project / "model.ipynb", "depth = 1\nrate = 0.125", cell("It got 0.875 once.", "markdown"), SCORE)
    quest.baseline("model.ipynb", seeds=2, **TERMS).wait()
    tasks.submit(quest, "tuned")
    with pytest.raises(DsError, match="path comes first"):
        quest.tool("sweep", {"command": "DEPTH={depth} model.ipynb", "params": ["depth=2,5"], "trials": 2})
    quest.tool("sweep", {"params": ["depth=2,5"], "trials": 2})
    until(lambda: "tuned" in quest.store.state.trials, "the winner")
    assert quest.result("tuned").wait().result().params == {"depth": "5"}
    quest.tool("write_file", {"path": "REPORT.md", "workspace": "main", "content": "# A\n\nRate 0.125 gave 0.875."})
    found = quest.tool("preview_report")
    assert "number 0.875 has no source" in found and "number 0.125" not in found


def test_the_agent_reads_and_edits_a_notebook_by_cell(quest, project):
    picture = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 5_000_000}}
    write(notebook := project / "model.ipynb", "depth = 1", cell(SCORE) | {"outputs": [picture]}, "%ds start")
    assert quest.tool("read_file", {"path": "model.ipynb"}) == f"# %% [code]\ndepth = 1\n# %% [code]\n{SCORE}"
    terms = {"command": "model.ipynb", "metrics": [{"name": "accuracy", "direction": "max"}], "seeds": 2}
    quest.tool("confirm_baseline", terms)
    quest.result("baseline").wait()
    edit = ("model.ipynb", "depth = 1", "depth = 2\n# %% [markdown]\nTwice\n# %% [code]\ndepth *= 2")
    assert round(tasks.run_idea(quest, "deeper", edit).wait().comparison.difference, 2) == 0.3
    quest.apply("deeper")
    assert sources(notebook) == ["depth = 2", "Twice", "depth *= 2", SCORE, "%ds start"]
    saved = nbformat.read(notebook, 4)
    nbformat.validate(saved)
    assert saved.cells[3].outputs == [picture]


def test_a_measurement_of_a_notebook_has_its_numbers_and_figures(quest, project):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);"
    write(project / "fit.ipynb", "slope = 0.25; name = 'a'; values = [1]", "print('p value: 0.03')", plot)
    result = quest.measure("trend", "fit.ipynb slope=0.5").wait().result()
    assert sorted(result.metrics.values()) == [0.03, 0.5]
    assert (result.receipts[0].figures, quest.verify()) == (["figures/cell-3-figure-1.png"], [])
