"""What a measured run writes outside the project is its own, or is refused with the cause."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ds_jupyter import Quest
from tests.experiments import tasks
from tests.support import scores
from tests.support.jobs import configure
from tests.support.scores import baseline, experiment, score
from tests.support.waiting import until

RESUMING = """
import os, sys
path = os.path.expanduser({!a})
SCORE = float(sys.argv[1]) + (float(open(path).read()) if os.path.exists(path) else 0)
os.makedirs(os.path.dirname(path), exist_ok=True)
open(path, "w").write(str(SCORE))
"""
CACHING = """
import os
path = os.path.expanduser({!a})
if not os.path.exists(path):
    open(path, "w").write("{}")
SCORE = float(open(path).read())
"""
REPORT = """echo "__DS_METRIC__ {\\"score\\": $SCORE}\""""


@pytest.fixture(autouse=True)
def users_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(path := tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return path


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.mark.parametrize("is_there", [True, False], ids=["left", "new"])
@pytest.mark.parametrize("where", ["beside", "home", "scratch"])
def test_a_checkpoint_outside_is_never_resumed_or_harmed(project, quest, way, users_home, scratch, where, is_there):
    typed, real, name = {
        "beside": ("../out/model.pt", project.parent / "out/model.pt", "@parent/out/model.pt"),
        "home": ("~/checkpoints/model.pt", users_home / "checkpoints/model.pt", "@home/checkpoints/model.pt"),
        "scratch": (f"{scratch}/model.pt", scratch / "model.pt", f"@root{scratch}/model.pt"),
    }[where]
    tasks.write(real.parent, {real.name: "7"} if is_there else {})
    scores.write(project, train=RESUMING.format(typed))
    first = quest.baseline("python train.py 1", metrics="score:max", seeds=2, split="none").wait().result()
    if way == "overlay" or (way, where) == ("moved", "beside"):
        assert [receipt.metrics["score"] for receipt in first.receipts] == [1, 1], first.reason
        assert first.started_without == ([name] if is_there else [])
        assert (quest.path / first.receipts[0].folder / "files" / name).read_text() == "1.0"
        assert score(experiment(quest, "no-learning", "python train.py 0")) == 0
        assert quest.verify() == []
    else:
        assert not first.metrics and "outside the project" in first.reason
    assert real.read_text() == "7" if is_there else not real.exists()


def test_a_shell_that_ignores_its_errors_gives_no_wrong_score(project, quest, way):
    tasks.write(project.parent, {"out/step": "7", "out/old": "mine"})
    line = f"SCORE=$(($(cat ../out/step || echo 0) + 1)); echo $SCORE > ../out/step; rm -f ../out/old; {REPORT}"
    result = quest.baseline(line, metrics="score:max", seeds=1).wait().result()
    if way == "overlay":
        assert score(result) == 1
    else:
        assert not result.metrics and "out/step, which is outside the project" in result.reason
    assert [(project.parent / "out" / name).read_text() for name in ("step", "old")] == ["7", "mine"]


ORDINARY_NEEDS = """
import contextlib, multiprocessing, os, socket, subprocess, sys, tempfile
from multiprocessing import shared_memory
open(tempfile.mkstemp()[1], "w").write("left behind")
print("temporary", tempfile.gettempdir())
subprocess.run("echo x > $(mktemp); echo x > /dev/null; cat <<END\\nx\\nEND", shell=True, check=True)
shared_memory.SharedMemory(create=True, size=1).unlink()
with multiprocessing.Manager() as manager, multiprocessing.Pool(1) as pool:
    pool.map(abs, manager.list([1]))
os.openpty()
with contextlib.suppress(OSError):
    os.remove(sys.argv[1] + ".lock")
for folder in ("~/.cache/hub", "~/.tool", os.environ["SCIKIT_LEARN_DATA"], os.environ["HF_HOME"]):
    os.makedirs(os.path.expanduser(folder), exist_ok=True)
    open(os.path.expanduser(folder + "/download"), "w").write("weights")
with socket.socket(socket.AF_UNIX) as client:
    client.connect(sys.argv[1])
SCORE = 1
"""


def test_ordinary_things_need_no_setting(project, quest, way, users_home, scratch, monkeypatch):
    (users_home / ".tool").mkdir()
    monkeypatch.setenv("HF_HOME", str(scratch / "hub"))
    scores.write(project, train=ORDINARY_NEEDS)
    with socket.create_server(str(scratch / "socket"), family=socket.AF_UNIX):
        result = baseline(Quest.scratch(), f"python train.py {scratch}/socket")
    assert score(result) == 1 and result.receipts[0].written_paths == []
    assert len([*users_home.rglob("download"), *scratch.rglob("download")]) == 4
    log = next(project.glob(f"quests/**/{result.receipts[0].folder}/log.txt")).read_text()
    assert not os.path.exists(log.split("temporary ")[1].split()[0])


def test_a_listed_folder_is_written_for_real(project, quest, way, scratch):
    configure(sandbox_writable=scratch)
    scores.write(project, train=f"open('{scratch}/log', 'a').write('x'); SCORE = 1")
    assert score(baseline(quest)) == 1 and (scratch / "log").read_text() == "x"


@pytest.mark.parametrize(
    "way", ["moved", pytest.param("overlay", marks=pytest.mark.needs("namespaces"))], indirect=True
)
def test_an_evaluator_scores_what_the_run_wrote_outside_and_nothing_else_of_it(project, quest, way):
    tasks.write(project.parent, {"out/guess": "99", "answers/truth": "1"})
    train = "import os; os.makedirs('../out', exist_ok=True); open('../out/guess', 'w').write('{}')\n"
    tasks.write(project, {"train.py": train.format(1)})
    scores.write(project, score="SCORE = int(open('../out/guess').read()) * int(open('../answers/truth').read())")
    assert score(baseline(quest, evaluator="python score.py")) == 1
    tasks.write(project, {"train.py": train.format(2) + "open('../answers/truth', 'w').write('9')"})
    assert score(experiment(quest)) == 2
    assert (project.parent / "out/guess").read_text() == "99"


@pytest.mark.needs("namespaces")
class TestWithAnOverlay:
    def test_a_file_that_runs_rewrite_can_be_named_as_an_input(self, project, quest):
        tasks.write(project.parent, {"out/model.pt": "7"})
        scores.write(project, train=RESUMING.format("../out/model.pt"))
        assert score(baseline(quest, "python train.py 1", inputs=["../out/model.pt"])) == 8

    def test_a_cache_among_the_shared_ones_can_be_named_as_an_output(self, project, quest, users_home):
        tasks.write(users_home, {".cache/mine/model.pt": "7"})
        scores.write(project, train=RESUMING.format("~/.cache/mine/model.pt"))
        assert score(baseline(quest, "python train.py 1", outputs=["~/.cache/mine"])) == 1
        assert (users_home / ".cache/mine/model.pt").read_text() == "7"

    def test_changing_protected_data_outside_is_noticed(self, project, quest):
        tasks.write(project.parent, {"answers/truth": "1"})
        scores.write(project, train="SCORE = 1")
        baseline(quest, protect=["../answers"])
        scores.write(project, train="open('../answers/truth', 'w').write('2'); SCORE = 2")
        assert experiment(quest).receipts[0].tampered == ["../answers"]

    @pytest.mark.parametrize("where", ["../cache/features", "~/.cache/mine/features"])
    def test_a_stale_cache_that_runs_only_read_is_found_out(self, project, quest, where):
        tasks.write(Path(where).expanduser().parent, {"features": "0.7"})
        scores.write(project, train=CACHING.format(where, 0.7))
        baseline(quest)
        scores.write(project, train=CACHING.format(where, 0.1) + "SCORE += 0.01")
        result = experiment(quest)
        assert (result.verdict, score(result)) == ("worse", 0.11)
        assert Path(where).expanduser().read_text() == "0.7"

    @pytest.mark.parametrize("on_error", ["raise", "pass"])
    def test_a_folder_that_no_layer_was_made_for_is_learnt(self, project, ds, on_error):
        """Under /run stands for any file system that is not looked at unasked, such as a server's."""
        saving = f"try:\n    open('/run/scratch/me/model.pt', 'w')\nexcept OSError:\n    {on_error}\nSCORE = 1"
        scores.write(project, train=saving)
        measure = f"{ds.program} baseline --json --metric score:max --seeds 1 --wait -- python train.py 1"
        line = f"mount -t tmpfs none /run && mkdir -p /run/scratch/me && {measure} && ls /run/scratch/me"
        said = subprocess.run(["unshare", "-rm", "sh", "-c", line], capture_output=True, text=True, check=True).stdout
        assert '"score":1.0' in said and "made again with a private layer" in said and said.rstrip().endswith("}")

    def test_a_run_sees_a_file_that_another_program_makes_meanwhile(self, project, quest, gate):
        trial = quest.baseline(
            f"test -e '{gate.path}'; echo looked; {gate.shell}; SCORE=1; {REPORT}", metrics="score:max", seeds=1
        )
        until(lambda: any("looked" in log.read_text() for log in quest.path.glob(".ds/bash_exec/*/log.txt")))
        gate.open()
        assert score(trial.wait().result()) == 1

    @pytest.mark.needs("sandbox")
    def test_the_agents_idea_starts_without_the_checkpoint_too(self, project, quest, users_home):
        tasks.write(users_home, {"checkpoints/model.pt": "7", ".ssh/id": "private"})
        scores.write(project, train=RESUMING.format("~/checkpoints/model.pt") + "pass\n")
        baseline(quest, "python train.py 1")
        hidden = "SCORE += os.path.exists(os.path.expanduser('~/.ssh/id'))"
        edits = ("train.py", "float(sys.argv[1])", "0"), ("train.py", "pass", hidden)
        assert score(tasks.run_idea(quest, "no-learning", *edits).wait().result()) == 0
        assert (users_home / "checkpoints/model.pt").read_text() == "7"


@pytest.mark.needs("namespaces")
def test_the_same_holds_for_an_ordinary_user(tmp_path):
    line = ["unshare", "--map-user=1000", "--map-group=1000", sys.executable, "-m", "pytest", "-qx", __file__]
    line += [
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path}/t",
        "-k",
        "(left and overlay) or no_setting or meanwhile",
    ]
    done = subprocess.run(line, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
