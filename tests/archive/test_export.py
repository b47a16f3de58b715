import json
import os
import shutil
import sys
import zipfile

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.archive import export, logs
from ds_jupyter.archive.privacy import HOST, USER, Redactor
from tests.archive import study as tasks
from tests.archive.forgery import Forgery

SCORES = ".ds/bash_exec/gain.screen-1.eval/log.txt"


def test_an_export_holds_no_key_path_user_or_host(study):
    forged = Forgery(study.file)
    everything = b"\n".join([*map(str.encode, forged.files), *forged.files.values(), str(forged.manifest).encode()])
    private = [tasks.KEY, tasks.USER, "gpu07", str(study.folder.parents[1]), sys.prefix, "dear diary"]
    assert [text for text in private if text.encode() in everything] == []
    assert forged.files[".ds/bash_exec/job-1/log.txt"].decode().splitlines()[:3] == [HOST, HOST, "~/cache"]
    assert forged.files["memory/ideas/note.md"].decode() == f"{USER} on {HOST}"
    assert zipfile.ZipFile(study.file).namelist()[0] == "manifest.json"


def test_the_exporter_is_told_what_was_withheld(study):
    (page,) = (note for note in study.made.notes if "left out" in note)
    (code,) = (note for note in study.made.notes if "history" in note)
    assert ("artifacts/page.html" in page, "train.py" in code) == (True, True)


def test_the_file_and_its_import_verify_and_say_what_could_not_be_checked(study, replay, ds):
    assert study.quest.store.state.trials["gain"].judgement.held_out
    checked = ds.json("verify", study.file)
    assert (checked["ok"], checked["findings"]) == (True, [])
    said = " ".join(checked["unchecked"])
    assert all(words in said for words in ("journal", "cut or redacted", "left out", "redacted copies", "answers.csv"))
    assert replay.verify() == []


def test_a_long_log_is_cut_around_its_metric(study):
    original, kept = (study.quest.path / SCORES).read_bytes(), Forgery(study.file).files[SCORES]
    assert len(original) > 2 * logs.LIMIT > len(kept)
    (line,) = (line for line in original.splitlines() if b"__DS_METRIC__" in line)
    assert line in kept
    assert {line for line in kept.splitlines() if b"left out" not in line} <= {b"", *original.splitlines()}


@pytest.mark.parametrize("log", [SCORES, SCORES.replace("-1", "-2")], ids=["cut", "whole"])
def test_a_number_changed_in_a_log_is_found_although_the_hashes_were_mended(study, tmp_path, log):
    forged = Forgery(study.file)
    forged.replace(log, b'"accuracy": 0.', b'"accuracy": 1.')
    (finding,) = export.check(forged.save(tmp_path / "forged.dsquest")).findings
    assert finding.startswith("gain.screen-")


def test_a_number_changed_in_a_rechained_journal_or_in_a_report_is_found(study, tmp_path):
    forged = Forgery(study.file)
    forged.edit_journal("run.recorded", lambda line: line["data"]["receipt"]["metrics"].update(accuracy=0.1))
    findings = export.check(forged.save(tmp_path / "forged.dsquest")).findings
    assert "baseline-v1.screen-1: its recorded metrics are not those in its output." in findings

    forged = Forgery(study.file)
    forged.replace("experiments/main/gain/RESULT.json", b'"difference": 0.', b'"difference": 1.')
    assert "RESULT.json does not match" in export.check(forged.save(tmp_path / "forged.dsquest")).findings[0]


def test_a_change_to_the_import_is_found(replay):
    log = replay.path / SCORES
    log.write_bytes(log.read_bytes().replace(b"example 1 ", b"example 2 "))
    assert f"{SCORES} is missing or not as it was exported." in replay.verify()


def test_exporting_does_not_launder_a_log_that_was_changed_before(study, project):
    shutil.copytree(study.quest.path, project / "copy", symlinks=True)
    log = project / "copy" / SCORES
    log.write_bytes(log.read_bytes().replace(b"example 1 ", b"example 2 "))
    made = Quest.open("copy").export("copy.dsquest")
    assert made.findings == ["gain.screen-1: evaluator/log.txt changed or went missing after the run."]


def test_protected_data_outside_the_project_keeps_its_hash_but_not_its_home(project, tmp_path, monkeypatch):
    (home := tmp_path / "someone").mkdir()
    monkeypatch.setenv("HOME", str(home))
    (home / "test.csv").write_text("1")
    quest = Quest.scratch()
    line = """echo '__DS_METRIC__ {"m": 1}'"""
    quest.baseline(line, metrics="m:max", deterministic=True, protect=["~/test.csv"]).wait()
    assert quest.export("a.dsquest").ok
    assert not any(b"someone" in content for content in Forgery("a.dsquest").files.values())
    (digest,) = quest.store.state.contract.protected.values()
    assert Quest.replay("a.dsquest", at="end").store.state.contract.protected == {"~/test.csv": digest}


def test_a_running_quest_is_exported_as_it_stands_and_no_other_file_is_overwritten(quest, gate, ds, project):
    quest.run(gate.shell)
    (project / "train.py").write_text("mine")
    assert "is not an export" in ds("export", "train.py", check=False).stderr
    assert "unfinished: job-1" in ds("export", ".").stdout
    assert sorted(os.listdir(project)) == ["quests", "scratch.dsquest", "train.py"]
    replay = Quest.replay("scratch.dsquest", at="end")
    assert list(replay.store.state.active_jobs) == ["job-1"]
    with pytest.raises(DsError, match="is a replay"):
        replay.export("again.dsquest")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the square root, and max(x)\n", "the square root, and max(x)\n"),
        ("root@vm:~$ whoami\nroot\n", f"{USER}@{HOST}:~$ whoami\n{USER}\n"),
        ("-rw-r--r-- 1 root root  12 a.py", f"-rw-r--r-- 1 {USER}  12 a.py"),
        ("/root/x /rooted /a/root /home/bob/y", "~/x /rooted /a/root ~/y"),
        (json.dumps("a\n/data/é/b\nAlice"), json.dumps(f"a\n./b\n{USER}")),
        ("malice \x1b[32malice", f"malice \x1b[32m{USER}"),
        (f"task-{'a' * 40} sk-ant-{'a' * 40} https://u:pw@h/", f"task-{'a' * 40} [secret] https://[secret]@h/"),
    ],
)
def test_names_are_replaced_where_they_are_names(text, expected):
    names = dict.fromkeys(["root", "max", "alice"], USER) | {"vm": HOST}
    assert Redactor({}, {"/root": "~", "/data/é": "."}, names).redact_text(text) == expected
