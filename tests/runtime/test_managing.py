import os
import subprocess
import sys
import threading

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.core.folder import home
from ds_jupyter.jobs import processes
from ds_jupyter.jobs.folder import JobFolder, read_note
from ds_jupyter.journal import index, moves
from ds_jupyter.runtime import managing
from tests.support.model import Say
from tests.support.processes import started_here
from tests.support.waiting import until

TRAIN = """\
import json, os, sys
for place in (os.environ["DS_OUTPUT"], "."):
    open(f"{place}/model.bin", "wb").write(bytes(1 << 20))
open(os.environ["DS_OUTPUT"] + "/notes.txt", "w").write("small")
os.symlink(sys.argv[2], os.environ["DS_OUTPUT"] + "/data.bin")
print("__DS_METRIC__", json.dumps({"score": float(sys.argv[1])}))
"""
# File modes do not bind root, unless it gives up these capabilities.
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def running_job(quest, gate):
    """The job, and a test of whether its process is gone."""
    job = quest.run(gate.shell)
    pid = until(lambda: read_note(JobFolder(quest.store.folder.job(job.id)).started))["pid"]
    return job, lambda: processes.look_up(pid) is None


def test_a_quest_is_renamed_and_archived_until_it_has_work(quest, ds, gate):
    assert (quest.id, quest.info().title) == ("scratch", "my projét")
    assert ds.json("rename", "Wide", "nets")["title"] == "Wide nets"
    with pytest.raises(DsError, match="1 to 120"):
        quest.rename(" ")
    quest.archive()
    assert (ds.json("list"), [each["id"] for each in ds.json("list", "--all")]) == ([], ["scratch"])
    quest.run(gate.shell)
    assert not quest.info().archived
    with pytest.raises(DsError, match="still at work"):
        quest.archive()


def test_deleting_needs_consent_ends_the_jobs_and_follows_no_link(quest, project, ds, gate):
    (project / "data").mkdir()
    (project / "data/rows.csv").write_text("1,2")
    (quest.path / "data").symlink_to(project / "data")
    other, (job, is_gone) = Quest.start("Other"), running_job(quest, gate)
    assert "did not agree" in ds("delete", "scratch", check=False, stdin=subprocess.DEVNULL).stderr
    assert job.status == "running"

    assert ds.json("delete", "scratch", "--yes")["path"] == str(quest.path)
    assert (is_gone(), (project / "data/rows.csv").read_text()) == (True, "1,2")
    assert [path for path in quest.path.parent.iterdir() if path.is_dir()] == [other.path]
    assert [path.stem for path in (home() / "index").iterdir()] == [other.ref.quest]


def test_deleting_refuses_a_folder_that_holds_more_and_takes_a_damaged_quest(quest, project):
    inner = Quest.start("Inner", folder=quest.path)
    with pytest.raises(DsError, match="also holds"):
        quest.delete()
    unpacked = inner.path.rename(project / "work")
    with pytest.raises(DsError, match="not in a folder of quests"):
        managing.delete(unpacked)
    quest.store.folder.journal.write_text("nonsense\n")
    managing.delete(quest.path)
    assert (quest.path.exists(), (unpacked / "brief.md").exists()) == (False, True)


@pytest.mark.parametrize("trash", [None, "Trash/files", ".Trash-1000/files"])
def test_a_job_ends_when_its_folder_is_deleted(quest, tmp_path, gate, trash):
    _, is_gone = running_job(quest, gate)
    if trash:
        os.renames(quest.path, tmp_path / trash / "scratch")
    else:
        until(lambda: subprocess.run(["rm", "-rf", quest.path]).returncode == 0)
    until(is_gone)
    assert not quest.path.exists()


def test_a_moved_project_is_found_with_its_running_job_and_a_copy_is_not(quest, project, tmp_path, gate):
    uid, (job, _) = quest.ref.quest, running_job(quest, gate)
    subprocess.run(["cp", "-a", project, tmp_path / "backup"], check=True)
    os.renames(project, moved := tmp_path / "papers/new name")
    moves.follow(index.lost(), tmp_path)
    found = Quest.open(uid, folder=tmp_path)
    assert (found.path, found.job(job.id).status) == (moved / "quests/scratch", "running")
    gate.open()
    assert found.job(job.id).wait().status == "completed"


def test_clean_frees_only_the_losers_large_files_and_verify_passes_also_read_only(quest, project, tmp_path, ds):
    (project / "train.py").write_text(TRAIN)
    (data := tmp_path / "data.bin").write_bytes(bytes(2 << 20))

    def train(score):
        return [sys.executable, "train.py", str(score), str(data)]

    def models():
        return sorted(str(path.relative_to(quest.path / ".ds/bash_exec")) for path in quest.path.rglob("model.bin"))

    quest.baseline(train(0.5), metrics="score:max", deterministic=True, split="none").wait()
    verdicts = [quest.experiment(name, train(score)).wait().verdict for name, score in (("low", 0.1), ("high", 0.9))]
    assert verdicts == ["worse", "better"]
    (mine := quest.store.folder.job("low.screen-1") / "output/mine.bin").write_bytes(bytes(1 << 20))
    quest.wait().report()
    before = models()
    asked = ds.json("clean", stdin=subprocess.DEVNULL)
    assert (asked["freeable"], asked["freed"], models()) == (2 << 20, 0, before)

    assert quest.rename("Tidy").clean() == 2 << 20
    assert set(before) - set(models()) == {"low.screen-1/files/model.bin", "low.screen-1/output/model.bin"}
    assert (mine.exists(), mine.with_name("notes.txt").exists(), data.stat().st_size) == (True, True, 2 << 20)
    assert quest.verify() == []

    subprocess.run(["chmod", "-R", "a-w", quest.wait().path], check=True)
    for words in (["verify"], ["history", "low"]):
        done = subprocess.run([*BOUND_BY_MODES, ds.program, *words], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    subprocess.run(["chmod", "-R", "u+w", quest.path], check=True)
    (quest.store.folder.job("high.screen-1") / "output/model.bin").unlink()
    assert quest.verify() == ["high.screen-1: output/model.bin changed or went missing after the run."]


def test_clean_keeps_a_sweeps_winner_and_the_export_verifies(quest, project, tmp_path):
    (project / "train.py").write_text(TRAIN)
    line = f"{sys.executable} train.py {{score}} nowhere"
    quest.baseline(line.format(score=0.5), metrics="score:max", deterministic=True, split="none").wait()
    quest.sweep("search", line, params={"score": [0.2, 0.8]}).wait()
    before = set(quest.wait().path.rglob("output/model.bin"))
    assert quest.clean() == 2 << 20
    [gone] = before - set(quest.path.rglob("output/model.bin"))
    assert '"score": 0.2' in (gone.parents[1] / "log.txt").read_text()
    assert quest.export(tmp_path / "study.dsquest").findings == quest.verify() == []


def test_a_quest_that_is_deleted_in_the_middle_of_a_model_call_stays_deleted(project, model):
    model.script(Say("Thinking", hold=(never := threading.Event())))
    quest = Quest.start("Think", mode="autonomous", **model.options)
    until(quest.store.folder.draft_reply.exists)
    quest.delete()
    never.set()
    until(lambda: not started_here(home()))
    assert (quest.path.exists(), Quest.statuses()) == (False, [])


def test_an_edited_page_is_kept_beside_the_new_one(quest):
    quest.rename("First").info()
    for name in ("plan.md", "SUMMARY.md", "quest.yaml"):
        (quest.path / name).write_text(f"My notes in {name}")
    quest.rename("Second").info()
    quest.rename("Third").info()
    kept = {path.name.replace(".edited-1", ""): path.read_text() for path in quest.path.glob("*.edited-*")}
    assert kept == {name: f"My notes in {name}" for name in ("plan.md", "SUMMARY.md", "quest.yaml")}
    assert "Third" in (quest.path / "quest.yaml").read_text()
