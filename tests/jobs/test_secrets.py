import re
import zipfile

import pytest

from ds_jupyter import Quest
from ds_jupyter.core import keystore, secrets
from ds_jupyter.jobs.folder import BLOCK
from ds_jupyter.workspace import credentials
from tests.support.jobs import bash, configure, folder_of, kill_supervisor, lines, printed

SECRET = "made-up-0123456789"
STARS = "*" * len(SECRET)


@pytest.fixture(autouse=True)
def secret(home, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", SECRET)


def holders(quest):
    return [path for path in quest.path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_the_users_job_inherits_a_secret_and_nothing_stores_it(quest):
    job = quest.run(f'test "$LAB_TOKEN" = {SECRET} && echo "is $LAB_TOKEN"; env').wait()
    assert lines(job)[0] == f"is {STARS}"
    assert holders(quest) == []


def test_a_secret_split_across_writes_never_shows(quest, gate):
    job = quest.run(f'printf "key %s" "${{LAB_TOKEN:0:9}}"; {gate.shell}; echo "${{LAB_TOKEN:9}} end"')
    assert printed(job, "key").strip() == "key"
    gate.open()
    assert (lines(job.wait()), holders(quest)) == ([f"key {STARS} end"], [])


def test_a_secret_across_the_edge_of_a_block_is_masked(quest):
    job = quest.run(f"printf '%{BLOCK - 5}s%s\\n' '' $LAB_TOKEN").wait()
    assert folder_of(job).log.read_text().strip() == STARS


def test_what_only_began_like_a_secret_shows_in_the_end(quest):
    assert lines(quest.run("printf made-up").wait()) == ["made-up"]


def test_the_log_of_a_lost_job_is_masked_too(quest, gate):
    job = quest.run(f"{gate.shell}; echo $LAB_TOKEN")
    kill_supervisor(job)
    gate.open()
    assert (job.wait().status, holders(quest)) == ("lost", [])


def test_the_agents_job_gets_only_what_was_granted(project, model, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "another-made-up-one")
    keystore.store_key("STORED_TOKEN", "stored-and-made-up")
    quest = Quest.start("Anything", grant=["LAB_TOKEN"], **model.options)
    lengths = "echo ${#LAB_TOKEN} ${#OTHER_API_KEY} ${#STORED_TOKEN} ${#DS_JOB_MASK}"
    assert bash(quest, lengths).endswith("\n18 0 0 0")
    configure(grant="STORED_TOKEN")
    assert bash(quest, lengths).endswith("\n18 0 18 0")
    assert bash(quest, "echo [secret:OTHER_API_KEY]").endswith("\n[secret:OTHER_API_KEY]")


def test_a_short_password_is_masked_in_the_log_the_journal_and_an_export(quest, project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    job = quest.run('test "$DB_PASSWORD" = hunter2 && echo "is $DB_PASSWORD"').wait()
    assert lines(job) == ["is *******"]
    assert not any(b"hunter2" in path.read_bytes() for path in quest.path.rglob("*") if path.is_file())
    (quest.path / "memory").mkdir(exist_ok=True)
    (quest.path / "memory/note.md").write_text("Log in with hunter2. The other has password: s3cret!")
    with zipfile.ZipFile(quest.export("a.dsquest").path) as export:
        assert export.read("memory/note.md") == b"Log in with [secret:DB_PASSWORD]. The other has password: [secret]"


def test_a_password_that_is_a_number_is_masked_only_where_it_is_one(quest, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "1234")
    job = quest.run("echo loss 0.1234 step 1234; env | grep DB_PASSWORD").wait()
    assert lines(job) == ["loss 0.1234 step 1234", "*" * len("DB_PASSWORD=1234")]


@pytest.mark.parametrize(
    ("name", "value", "text", "expected"),
    [
        ("PGPASSWORD", "admin", "admin: {'password': 'admin'}", "admin: {'password': '[secret:PGPASSWORD]'}"),
        ("DB_PASS", "admin", "DB_PASS=admin db://u:admin@h", "DB_PASS=[secret:DB_PASS] db://u:[secret:DB_PASS]@h"),
        ("APP_SECRET", "1e-005", "lr 1e-005", None),
        ("EOS_TOKEN", "<|end|>", "EOS_TOKEN=<|end|>", None),
        ("METRIC_KEY", "top5acc", "top5acc 0.9", None),
        ("MAX_TOKEN", "4096", "MAX_TOKEN=4096", None),
    ],
)
def test_short_values_garble_no_other_text(monkeypatch, name, value, text, expected):
    monkeypatch.setenv(name, value)
    assert secrets.masker()(text) == (expected or text)


def test_a_short_password_of_a_project_is_remembered():
    credentials.learn([(".env", b"DB_PASSWORD=hunter2\nEPOCHS=10\n")])
    assert re.fullmatch(r"10 \[secret:DB_PASSWORD\.\w+\]", secrets.masker()("10 hunter2"))
