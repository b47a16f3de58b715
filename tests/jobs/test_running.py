"""Plain jobs from start to end, and the inputs that break similar tools."""

import os
import subprocess
import sys

import pytest

from ds_jupyter import DsError, Quest
from tests.support.jobs import bash, card_of, configure, folder_of, lines, printed, python
from tests.support.waiting import until


def test_a_job_from_the_command_line(ds, project):
    job = ds.json("run", "--wait", "--", 'pwd; echo two >&2; echo kept > "$DS_OUTPUT/result"; exit 3')
    assert (job["status"], job["exit_code"], job["signal"]) == ("failed", 3, None)
    assert ds.json("logs", job["id"]) == [{"seq": 1, "line": str(project)}, {"seq": 2, "line": "two"}]
    assert ds("logs", job["id"], "--after-seq", 1, "--limit", 5).stdout == "two\n"
    assert "failed (exit code 3)" in ds("jobs").stdout
    assert (Quest.open().job(job["id"]).output / "result").read_text() == "kept\n"


def test_several_words_are_an_argument_list(quest):
    assert lines(quest.run(["printf", "%s\n", "a b", "$HOME", "*"]).wait()) == ["a b", "$HOME", "*"]


def test_a_cells_body_is_a_job_that_imports_from_the_notebooks_folder(quest, project):
    (project / "mine.py").write_text("ANSWER = 42")
    assert lines(quest.run("python", script="import mine\nprint(mine.ANSWER)").wait()) == ["42"]


@pytest.mark.parametrize("command", ["", "  ", "echo \0", "x" * 200_000], ids=["empty", "blank", "NUL", "huge"])
def test_a_command_that_cannot_run_is_refused(quest, command):
    with pytest.raises(DsError, match="command"):
        quest.run(command)
    assert quest.jobs() == []


@pytest.mark.parametrize(
    ("words", "said"),
    [("job job-9", "job-9"), ("run", "after `--`"), ("run --cpus 2 -- true", "--on slurm")],
)
def test_a_mistake_is_one_line(quest, ds, words, said):
    done = ds(*words.split(), check=False)
    assert done.returncode and said in done.stderr and "Traceback" not in done.stderr


def test_a_missing_command_fails_and_says_so(quest):
    job = quest.run(["no-such-program", "--help"]).wait()
    assert (job.status, job.exit_code) == ("failed", 127)
    assert "not found" in lines(job)[0]


def test_a_script_that_reads_stdin_gets_its_end(quest):
    job = quest.run(python("input('Go on? ')")).wait()
    assert (job.status, lines(job)[-1]) == ("failed", "EOFError: EOF when reading a line")


def test_binary_output_is_kept_whole_and_shown_safely(quest, ds):
    job = quest.run(python("import sys; sys.stdout.buffer.write(bytes(range(256)) * 600)")).wait()
    assert folder_of(job).log.read_bytes() == bytes(range(256)) * 600
    assert len(ds.json("logs", job.id)) == 601
    for text in (bash(quest, id=job.id), bash(quest, mode="read", id=job.id), "".join(lines(job))):
        assert not set(text) & {"\0", "\x1b", "\r", "\x07"}
    assert card_of(job).model_dump_json()


def test_a_line_of_100_mb(quest):
    job = quest.run(python("print('first'); print('a' + 'x' * 100_000_000 + 'z'); print('last')")).wait()
    first, long, last = lines(job)
    assert (first, long[0], long[-1], last) == ("first", "a", "z", "last")
    assert "bytes left out" in long and len(long) < 70_000
    assert folder_of(job).log.stat().st_size == 100_000_014
    assert len(bash(quest, id=job.id)) < 10_000 and len(card_of(job).model_dump_json()) < 10_000
    folder_of(job).log.unlink()


def test_an_unfinished_line_shows_but_is_held_back_from_a_follower(quest, gate):
    job = quest.run(f"printf 'one\\ntw'; {gate.shell}; printf o")
    printed(job, "tw")
    assert lines(job, after_seq=0) == ["one"]
    gate.open()
    assert job.wait().logs(after_seq=1) == [{"seq": 2, "line": "two"}]


def test_a_job_that_opens_its_own_output_again_loses_no_line(quest):
    job = quest.run("echo one; echo two > /dev/stderr; echo three | tee /dev/stdout; echo four")
    assert lines(job.wait()) == ["one", "two", "three", "three", "four"]


def test_a_log_that_is_emptied_from_outside_says_so(quest, gate):
    job = quest.run(f"seq 100000; {gate.shell}; echo late")
    printed(job, "100000")
    folder_of(job).log.write_bytes(b"")
    gate.open()
    assert "late" in lines(job.wait())
    assert "emptied this log" in " ".join(lines(job))


def test_an_unmodified_script_prints_at_once(quest):
    job = quest.run(python("import time; print('hello'); time.sleep(600)"))
    assert (printed(job, "hello"), job.status) == ("hello", "running")


def test_two_nested_bars_written_a_few_bytes_at_a_time(quest):
    job = quest.run(
        python("""
        import io, os, time
        from tqdm import tqdm
        drawn = io.StringIO()
        options = dict(file=drawn, mininterval=0, ascii=False)
        for epoch in tqdm(range(4), desc="époque", **options):
            for step in tqdm(range(10), desc="batch", leave=False, **options):
                if (epoch, step) == (2, 5):
                    data = drawn.getvalue().encode()
                    for at in range(0, len(data), 7):
                        os.write(2, data[at : at + 7])
                        time.sleep(0.001)
                    time.sleep(600)
        """)
    )

    def bars():
        found = [(bar.desc, bar.current, bar.total) for bar in job.info().bars]
        assert len(found) <= 2
        return found

    until(lambda: bars() == [("époque", 2, 4), ("batch", 5, 10)])


@pytest.mark.parametrize(
    "loop",
    [
        """for i in range(200_000): print('__DS_PROGRESS__ {"current": %d, "total": 200000}' % (i + 1))""",
        "import ds_jupyter\nfor i in ds_jupyter.progress(range(200_000)): pass",
    ],
    ids=["markers", "progress"],
)
def test_after_a_flood_of_updates_the_last_value_is_exact(quest, loop):
    job = quest.run(python(loop))
    until(lambda: job.info().ended)
    assert (job.progress.current, job.progress.percent) == (200_000, 100)


def test_a_malformed_marker_is_a_log_line(quest):
    job = quest.run("""echo '__DS_PROGRESS__ {"current": '""").wait()
    assert (job.progress, lines(job)[0].strip()) == (None, '__DS_PROGRESS__ {"current":')


def test_a_wait_that_times_out_leaves_the_job_running(quest):
    job = quest.run("sleep 600")
    with pytest.raises(TimeoutError, match="goes on"):
        job.wait(0.01)
    assert job.status == "running"


def test_runaway_output_is_stopped_at_the_limit(quest):
    configure(log_limit_mb=1)
    job = quest.run(python("while True: print('x' * 50)")).wait()
    assert (job.status, job.info().stop_reason) == ("terminated", "log_limit")
    assert "log_limit_mb" in job.info().outcome


@pytest.mark.needs("namespaces")
def test_a_full_disk_is_named_and_the_quest_opens_whole_afterwards(ds, project):
    script = """
    mount -t tmpfs -o size=1m small "$PWD" && cd "$PWD" || exit
    "$0" run -- sleep 600 > /dev/null
    "$0" run --wait -- 'cat /dev/zero > filling'
    "$0" run -- echo refused
    "$0" kill job-1
    rm filling
    "$0" run --wait -- echo room again
    "$0" jobs && "$0" verify
    """
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, ds.program]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stderr.startswith("error: The disk is full") and done.stderr.count("\n") == 1, done.stderr
    listed = done.stdout[done.stdout.rindex("job-1") :]
    for outcome in ("terminated (killed)", "failed (the disk is full, exit code 1)", "completed"):
        assert outcome in listed


@pytest.fixture
def other_python(tmp_path):
    """An environment without ds_jupyter, with a module that only it has."""
    root = tmp_path / "kernel env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root], check=True)
    (next(root.glob("lib/*/site-packages")) / "only_here.py").write_text("print('the kernel')")
    return root / "bin" / "python"


def test_python_is_the_kernels_and_not_the_launchers(project, other_python):
    Quest.scratch(python=str(other_python))
    assert "the kernel" in bash(Quest.open(), "python -m only_here")
    assert lines(Quest.scratch(python=str(other_python)).run("python -m only_here").wait()) == ["the kernel"]


def test_python_is_found_where_it_is_only_called_python3(project, other_python):
    other_python.with_name("python3").unlink()
    renamed = other_python.rename(other_python.with_name("python3"))
    assert lines(Quest.scratch(python=str(renamed)).run("python -m only_here").wait()) == ["the kernel"]


def test_the_command_line_uses_the_activated_environment(ds, other_python):
    variables = os.environ | {"VIRTUAL_ENV": str(other_python.parent.parent)}
    assert "the kernel" in ds("run", "--wait", "--", "python -m only_here", env=variables).stdout
