"""`apply` makes the change that `diff` shows, and no other."""

import json
import subprocess
import sys

import pytest

from ds_jupyter import DsError
from tests.experiments import tasks
from tests.support import scores
from tests.support.scores import LARGE, baseline, experiment

SPACED = "SCORE = {}" + "\n" * 6 + "NOTE = {}"


def git(*words):
    who = ("-c", "user.name=a", "-c", "user.email=a@localhost")
    return subprocess.run(["git", *who, *words], capture_output=True, text=True, check=True).stdout


def write(quest, path, content):
    quest.tool("write_file", {"path": path, "content": content})


def test_going_back_to_an_idea_keeps_later_work(project, quest):
    tasks.write(project, {"paper.tex": "To do", "notes.md": "One"})
    scores.write(project, train=SPACED.format(1, 1))
    baseline(quest)
    tasks.write(project, {"notes.md": "Two"})
    scores.write(project, train=SPACED.format(2, 1))
    experiment(quest, "good")
    tasks.write(project, {"paper.tex": "An afternoon", "notes.md": "Three", "new.py": ""})
    scores.write(project, train=SPACED.format(0, 5))
    experiment(quest, "bad")
    assert quest.apply("good") == ["train.py"]
    assert (project / "train.py").read_text().startswith(SPACED.format(2, 5))
    assert [(project / name).read_text() for name in ("paper.tex", "notes.md", "new.py")] == [
        "An afternoon",
        "Three",
        "",
    ]


def test_only_what_the_idea_deleted_is_deleted_and_its_outputs_stay_out(project, quest, users_files):
    tasks.write(project, {"old.py": "", "grows.txt": "mine", "model.pkl": "mine", "conf/a.txt": "", ".env": "A=1"})
    scores.write(project, train="open('model.pkl', 'w'); SCORE = 1")
    baseline(quest)
    tasks.submit(quest, "tidy", ("train.py", "SCORE = 1", "SCORE = 2"))
    tasks.shell(quest, "python train.py; rm old.py; head -c 2000000 /dev/zero > grows.txt; cd conf; touch $(seq 1100)")
    quest.tool("record_main_experiment")
    assert scores.score(quest.result("tidy").wait().result()) == 2
    before = users_files()
    assert quest.apply(dry_run=True) == ["old.py", "train.py"] and users_files() == before
    assert [line[13:].split()[0] for line in quest.diff().splitlines() if line.startswith("diff")] == quest.apply()
    assert {path for path, content in before.items() if users_files().get(path) != content} == {
        str(project / "old.py"),
        str(project / "train.py"),
    }
    assert quest.apply(undo=True) == ["old.py", "train.py"] and users_files() == before
    with pytest.raises(DsError, match="no apply to undo"):
        quest.apply(undo=True)


def test_undo_keeps_later_edits_and_refuses_where_they_collide(project, quest):
    tasks.write(project, {"a.py": SPACED.format(1, 1)})
    write(quest, "a.py", SPACED.format(2, 1))
    quest.apply()
    tasks.write(project, {"a.py": SPACED.format(3, 7)})
    with pytest.raises(DsError, match="Nothing was undone"):
        quest.apply(undo=True)
    tasks.write(project, {"a.py": SPACED.format(2, 7)})
    quest.apply(undo=True)
    assert (project / "a.py").read_text() == SPACED.format(1, 7)


def test_a_small_file_never_replaces_the_users_large_one(project, quest):
    tasks.write(project, {"data.csv": LARGE})
    write(quest, "data.csv", "1")
    with pytest.raises(DsError, match=r"data\.csv"):
        quest.apply()


def test_a_notebook_keeps_its_outputs_and_running_it_is_no_change(project, quest):
    def notebook(first, count):
        output = {"output_type": "stream", "name": "stdout", "text": [str(count)]}
        cell = {"cell_type": "code", "metadata": {}, "execution_count": count, "outputs": [output]}
        cells = [cell | {"id": "a", "source": [first]}, cell | {"id": "b", "source": ["y = 1"]}]
        return json.dumps({"cells": cells, "metadata": {"language_info": {}}, "nbformat": 4, "nbformat_minor": 5})

    tasks.write(project, {"a.ipynb": notebook("x = 1", 1)})
    quest.tool("edit_file", {"path": "a.ipynb", "old": "x = 1", "new": "x = 2"})
    tasks.write(project, {"a.ipynb": notebook("x = 1", 7)})
    assert quest.apply() == ["a.ipynb"]
    first, second = json.loads((project / "a.ipynb").read_text())["cells"]
    assert (first["source"], first["outputs"], second["outputs"][0]["text"]) == (["x = 2"], [], ["7"])


ON_A_SMALL_DISK = """
import os, pathlib
from ds_jupyter import DsError, Quest
for name in "abc":
    pathlib.Path(f"{name}.py").write_text("old")
quest = Quest.scratch()
for name, size in zip("abc", (3, 3, 900_000)):
    quest.tool("write_file", {"path": f"{name}.py", "content": "x" * size})
try:
    quest.apply()
except DsError as error:
    print(error, sorted(os.listdir()), {open(name).read() for name in os.listdir()}, quest.store.state.applied)
"""


@pytest.mark.needs("namespaces")
def test_on_a_full_disk_nothing_is_changed(project, ds, tmp_path):
    ds("config", "quests_dir", tmp_path / "quests")
    script = 'mount -t tmpfs -o size=256k none "$PWD" && cd "$PWD" && exec "$@"'
    line = ["unshare", "-rm", "sh", "-c", script, "sh", sys.executable, "-c", ON_A_SMALL_DISK]
    done = subprocess.run(line, capture_output=True, text=True)
    assert "No space left on device. ['a.py', 'b.py', 'c.py'] {'old'} []" in done.stdout, done.stderr


def test_a_branch_has_a_commit_for_each_step_and_leaves_the_rest_alone(project, quest, ds):
    tasks.write(project, {".gitignore": "local.yaml", "local.yaml": "a: 1", "staged.py": ""})
    scores.write(project, train=SPACED.format(0, 1))
    with pytest.raises(DsError, match="no git repository"):
        write(quest, "a.py", "")
        quest.apply(branch="x")
    git("init", "-q")
    git("add", "train.py", ".gitignore")
    git("commit", "-qm", "Start")
    git("add", "staged.py")
    scores.write(project, train=SPACED.format(1, 1))
    baseline(quest)
    tasks.run_idea(quest, "two", ("train.py", "SCORE = 1", "SCORE = 2")).wait()
    tasks.submit(quest, "three", ("train.py", "SCORE = 2", "SCORE = 3"), parent="two")
    write(quest, "new dir/--x.py", "")
    quest.tool("record_main_experiment")
    quest.result("three").wait()

    before = git("status", "--short"), (project / ".git/index").read_bytes(), git("rev-parse", "HEAD")
    assert ds.json("apply", "three", "--branch", "ds/win")["files"] == ["new dir/--x.py", "train.py"]
    assert git("log", "--format=%s", "ds/win").splitlines() == [
        "three",
        "two",
        "Uncommitted work that the next change builds on",
        "Start",
    ]
    assert git("show", "ds/win:train.py").startswith("SCORE = 3") and "staged" not in git("ls-tree", "ds/win")
    assert (git("status", "--short"), (project / ".git/index").read_bytes(), git("rev-parse", "HEAD")) == before
    for name, why in (("ds/win", "already has"), ("-f", "cannot be"), ("a..b", "cannot be")):
        with pytest.raises(DsError, match=why):
            quest.apply("three", branch=name)


def test_a_branch_leaves_out_what_the_user_built_by_hand(project, quest):
    scores.write(project, train="SCORE = 1")
    git("init", "-q")
    git("add", "train.py")
    git("commit", "-qm", "Start")
    (project / "model.o").write_bytes(b"\0one")
    baseline(quest)
    (project / "model.o").write_bytes(b"\0two")
    scores.write(project, train="SCORE = 2")
    experiment(quest)
    assert quest.apply("idea", branch="won") == ["train.py"]
    assert git("ls-tree", "--name-only", "won") == "train.py\n"


def test_undo_removes_the_folders_that_apply_made_and_no_other(project, quest, users_files):
    (project / "empty").mkdir()
    for path in ("new/deep/a.py", "empty/b.py"):
        write(quest, path, "A = 1")
    before = users_files()
    assert len(quest.apply()) == 2
    quest.apply(undo=True)
    assert users_files() == before


def test_a_program_that_was_built_by_hand_is_no_part_of_a_change(project, quest):
    def build(value):
        tasks.write(project, {"main.c": f"int rate = {value};\n"})
        (project / "main").write_bytes(b"\x7fELF\0%d" % value)

    scores.write(project, train="SCORE = int(open('main', 'rb').read()[5:])")
    build(1)
    baseline(quest)
    build(2)
    experiment(quest)
    build(1)
    report = quest.apply("idea", dry_run=True)
    assert quest.apply("idea") == report == ["main.c"] and "a/main " not in quest.diff("idea")
    assert (project / "main").read_bytes().endswith(b"1")
