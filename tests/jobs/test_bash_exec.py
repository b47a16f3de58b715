import pytest

from ds_jupyter import DsError
from ds_jupyter.agent.tools import shell
from tests.support.jobs import bash, configure, detached, printed
from tests.support.waiting import until


def test_await_gives_the_output_without_codes_or_old_redraws(quest):
    head, *output = bash(quest, r"printf '\033[31mred\033[0m\n10%%\r50%%\r100%%\n'").splitlines()
    assert head.startswith("job-1: completed")
    assert output == ["red", "100%"]
    assert bash(quest, "true").endswith("(no output)")


def test_await_is_bounded_and_can_be_taken_up_again(quest, gate, monkeypatch):
    with monkeypatch.context() as impatient:
        impatient.setattr(shell, "AWAIT_SECONDS", 0.05)
        assert "goes on in the background" in bash(quest, f"{gate.shell}; echo done")
    gate.open()
    assert bash(quest, id="job-1").endswith("\ndone")


def test_detach_list_history_and_kill(quest):
    assert bash(quest, mode="list") == "No jobs."
    bash(quest, "true")
    comment = {"stage": "s", "goal": "g", "action": "a", "expected_signal": "loss falls", "next_check": "n"}
    job = detached(quest, """echo '__DS_PROGRESS__ {"current": 1, "total": 4}'; sleep 600""", comment=comment)
    until(lambda: job.progress and job.status == "running")
    assert job.info().comment.model_dump() == comment

    [listed] = bash(quest, mode="list").splitlines()
    for part in ("job-2: running", '"percent":25', "silent_seconds=", "progress_age_seconds=", "signal_age_seconds="):
        assert part in listed
    assert "watchdog_overdue=False" in listed and "loss falls" in listed
    assert [line[:5] for line in bash(quest, mode="history").splitlines()] == ["job-1", "job-2"]
    assert "terminated (killed by the agent)" in bash(quest, mode="kill", id=job.id)


def test_kill_need_not_wait_and_force_skips_the_grace(quest):
    configure(kill_grace_seconds=600)
    job = detached(quest, "trap '' TERM; echo up; sleep 600")
    printed(job, "up")
    assert "terminating" in bash(quest, mode="kill", id=job.id, wait=False)
    assert "terminated" in bash(quest, mode="kill", id=job.id, force=True)


def test_a_timeout(quest):
    assert "terminated (timeout)" in bash(quest, "sleep 600", timeout_seconds=0.1)


def test_a_command_that_is_running_is_not_started_again(quest):
    detached(quest, "sleep 600")
    assert "already running as job-1" in bash(quest, "sleep 600", "detach")
    assert len(quest.jobs()) == 1


def test_the_agent_may_not_kill_the_users_job(quest):
    job = quest.run("sleep 600")
    with pytest.raises(DsError, match="the user's"):
        bash(quest, mode="kill", id=job.id)
    assert job.status == "running"


def test_read(quest):
    job = quest.run("seq -f 'Line %g' 300").wait()

    def read(**arguments):
        return bash(quest, mode="read", id=job.id, **arguments).splitlines()[1:]

    assert read(tail=2) == ["[lines 299 to 300, of 300]", "299: Line 299", "300: Line 300"]
    assert read(tail=2, order="desc")[1:] == ["300: Line 300", "299: Line 299"]
    assert read(tail=2, after_seq=10)[1:] == ["11: Line 11", "12: Line 12"]
    assert read(tail=2, grep="LINE 7")[1:] == ["78: Line 78", "79: Line 79"]
    assert read(tail=2, grep="line 7", after_seq=6)[1:] == ["7: Line 7", "70: Line 70"]
    assert read(grep="absent") == ["[no lines that contain 'absent'; the log has 300]"]
    assert read(after_seq=300) == ["[no lines; the log has 300]"]


def test_read_is_bounded_and_says_where_it_stopped(quest):
    job = quest.run("seq 500000").wait()
    _, note, *shown = bash(quest, mode="read", id=job.id, after_seq=0, tail=10**9).splitlines()
    assert note == f"[lines 1 to {len(shown)}, of 500,000]" and len(shown) < 2000
    assert bash(quest, mode="read", id=job.id, grep="0", tail=10**9).endswith("\n500000: 500000")


def test_grep_finds_what_is_shown_in_any_alphabet(quest):
    job = quest.run(r"printf 'ÉCHEC \033[1mtotal\033[0m\nother\n'").wait()
    assert bash(quest, mode="read", id=job.id, grep="échec total").endswith("\n1: ÉCHEC total")


def test_a_long_output_is_an_excerpt_that_says_so(quest):
    _, note, *shown = bash(quest, "seq 50000").splitlines()
    assert "excerpt" in note and "50,000 lines" in note
    assert shown[-1] == "50000" and len(shown) <= 60
    assert len(quest.job("job-1").logs()) == 50_000


@pytest.mark.parametrize("noise", [0, 500])
def test_a_traceback_reaches_the_model_even_under_shutdown_noise(quest, noise):
    reply = bash(quest, f"""seq 5000; python -c '{{}}["lr"]'; seq {noise}; exit 1""")
    assert "failed (exit code 1)" in reply
    assert "Traceback (most recent call last)" in reply and "KeyError: 'lr'" in reply


def test_superseded_markers_do_not_crowd_out_the_output(quest):
    reply = bash(quest, """echo result; seq -f '__DS_PROGRESS__ {"current": %g}' 200""")
    assert reply.splitlines()[1:] == ["result", '__DS_PROGRESS__ {"current": 200}']


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"mode": "detach"}, "needs `command`"),
        ({"mode": "read"}, "needs `id`"),
        ({"mode": "kill", "id": "job-9"}, "job-9"),
        ({"mode": "read", "id": "../x"}, "no job"),
        ({"command": "true", "workspace": "nowhere"}, "nowhere"),
    ],
)
def test_a_wrong_call_says_what_to_correct(quest, arguments, said):
    with pytest.raises(DsError, match=said):
        quest.tool("bash_exec", arguments)
