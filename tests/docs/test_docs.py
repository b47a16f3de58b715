import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import ds_jupyter
from ds_jupyter.agent.tools import table as tool_table
from ds_jupyter.commands import line, table
from ds_jupyter.core.settings import setting_names
from tests.compatibility.programs import RELEASED
from tests.support import notebooks
from tests.support.kernel import Kernel, jupyter_environment
from tests.support.model import call, does
from tests.support.server import Server
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_RELEASED = [*PAGES, *RELEASED.glob("*.md")]


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
    assert reference["PAGE"].read_text() == reference["page"](), "run scripts/write_reference.py"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page.name
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []


def versions_of(name, language):
    """A page's programs today, and in the last release too if they differ."""
    (current,) = ROOT.glob(f"docs/**/{name}")
    pages = {"released": RELEASED / name, "current": current}
    found = {tuple(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())): id for id, page in pages.items()}
    return [pytest.param(programs, id=id) for programs, id in found.items()]


def everywhere(pattern, pages=PAGES):
    return sorted({found for page in pages for found in re.findall(pattern, page.read_text(), re.M)})


@pytest.mark.parametrize("typed", everywhere(r"^%ds (.*)", WITH_RELEASED))
def test_magics_in_the_docs_parse(typed):
    name, rest = table.split_name(typed, "help")
    command = table.find(name)
    variables = dict.fromkeys(re.findall(r"\{(\w+)", typed), 1)
    assert table.parse(command, *line.split(command, rest, variables))


@pytest.mark.parametrize("typed", everywhere(r"^jupyter ds (.*)", WITH_RELEASED))
def test_shell_lines_in_the_docs_parse(typed):
    name, *words = shlex.split(typed, comments=True)
    split = words.index("--") if "--" in words else len(words)
    assert table.parse(table.find(name), words[:split], words[split + 1 :])


def test_what_the_prose_names_exists():
    for name, rest in everywhere(r"`(?:%?%|jupyter )?ds ([a-z][a-z-]*)([^`]*)`"):
        if name != "help":
            flags = {option.name for option in table.find(name).all_options}
            assert set(re.findall(r"--[a-z][a-z-]*", re.split(' -- |"', rest)[0])) <= flags, name + rest
    assert set(everywhere(r"ds config ([a-z_]+)")) <= set(setting_names())
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(everywhere(r"(?:^|`)make (\w+)(?=`| +#| ARGS|$)")) <= set(targets)
    assert [script for script in everywhere(r"\bscripts/[\w.]+\w") if not (ROOT / script).exists()] == []


@pytest.mark.timeout(600)
@pytest.mark.parametrize("cells", versions_of("getting-started.md", "python"))
def test_getting_started_runs_as_it_is_written(cells, project, tmp_path, model, ds):
    ds("config", "model", "scripted")
    ds("config", "base_url", model.url)
    if cells[0].startswith("%%writefile train.py"):
        path, old, new = "train.py", "int(sys.argv[2])", "int(3)"
        metrics = [{"name": "acc", "direction": "max", "pattern": r"accuracy: (\S+)"}]
        baseline = call("confirm_baseline", command="python train.py $DS_SEED 99", metrics=metrics)
    else:
        path, old, new = "model.ipynb", "neighbours = 99", "neighbours = 3"
        notebooks.write(project / path, *cells)
        metrics = [{"name": "accuracy", "direction": "max"}]
        baseline = call("confirm_baseline", command=path, metrics=metrics, reseed=True)
    idea = call("submit_idea", name="near", hypothesis="Far points mislead.", success_criterion="More accurate.")
    edit = call("edit_file", path=path, old=old, new=new)

    def step(request):
        state = ds_jupyter.Quest.open().store.state
        if state.active_trials:
            return does(call("wait"))
        ended = [call("complete_quest", summary="Near wins.", because="target_met")]
        return does(
            *ended if state.ideas else [idea, edit, call("record_main_experiment")] if state.trials else [baseline]
        )

    model.script(*[step] * 12)
    with Kernel(project, jupyter_environment(tmp_path)) as kernel:
        for cell in cells:
            kernel.run(cell)
    assert ds_jupyter.Quest.open("scratch").result("fewer-neighbours").verdict == "better"
    assert new in (project / path).read_text()
    assert len(list(project.glob("quests/raise*/reports/report.html"))) == 1


@pytest.mark.parametrize("programs", versions_of("notebooks.md", "python"))
def test_the_python_example_runs(programs, project):
    (example,) = programs
    done = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("programs", versions_of("http.md", "(?:sh|python)"))
def test_the_http_and_mailbox_examples_run(programs, project, tmp_path, model, ds):
    ds("config", "model", "scripted")
    ds("config", "base_url", model.url)
    model.script(*["Noted."] * 4)
    requests, _, mailbox = programs
    with Server(project, tmp_path) as server:
        script = re.sub(r"URL=\S+", f"URL={server.url}", requests)
        variables = server.environment | {"TOKEN": server.token, "no_proxy": "*"}
        subprocess.run(["sh", "-ec", script], env=variables, check=True)
        subprocess.run([sys.executable, "-c", mailbox], check=True)
        until(lambda: model.requests and "Try a smaller learning rate" in model.transcript())
    assert "Measure the baseline first" in model.transcript()


@pytest.mark.parametrize("name", ["Quest", "Job", "Experiment"])
def test_the_documented_api_is_the_real_one(name):
    (row,) = re.findall(rf"^\| `{name}` \|(.*)", (ROOT / "docs/reference/notebooks.md").read_text(), re.M)
    real = {member for member in dir(getattr(ds_jupyter, name)) if member[0] != "_"}
    assert set(re.findall(r"`(\w+)`", row)) | {"widget"} == real | {"id"}


def test_every_tool_is_documented():
    page = (ROOT / "docs/reference/tools.md").read_text()
    assert [name for name in tool_table.TOOLS if f"`{name}`" not in page] == []


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`(\w[\w/]*(?:/|\.py|\.md))`", (ROOT / "docs/architecture.md").read_text())
    assert named
    assert [path for path in named if not (ROOT / "ds_jupyter" / path).exists() and not (ROOT / path).exists()] == []
