import pytest

from ds_jupyter import DsError, Quest
from tests.support.jobs import bash, configure, first_process, kill_supervisor, lines, printed

SHOW = "echo gpus=$CUDA_VISIBLE_DEVICES"


def test_jobs_take_their_turn_in_order_across_quests(quest, project, gate, tmp_path):
    configure(max_jobs=1)
    first = quest.run(gate.shell)
    quests = [quest, Quest.scratch(tmp_path)]
    waiting = [quests[number % 2].run(f"echo {number} >> order") for number in range(5)]
    assert {job.info().outcome for job in waiting} == {"queued (waiting for a free slot)"}
    assert waiting.pop(2).kill().status == "terminated"
    gate.open()
    assert {job.wait().status for job in [first, *waiting]} == {"completed"}
    assert (project / "order").read_text().split() == ["0", "1", "3", "4"]


def test_a_slot_is_free_again_however_its_holder_dies(quest):
    configure(max_jobs=1)
    first, second = quest.run("exec sleep 600"), quest.run("true")
    process = first_process(first)
    kill_supervisor(first)
    process.kill()
    assert second.wait().status == "completed"


def test_a_quick_look_by_the_agent_does_not_queue(quest):
    configure(max_jobs=1)
    quest.run("sleep 600")
    assert bash(quest, "echo seen").endswith("\nseen")


def test_gpus_are_handed_out_once_each_and_in_order(quest):
    configure(gpus="4,5,6")
    two = quest.run(f"{SHOW}; sleep 600", gpus=2)
    three, one = quest.run(SHOW, gpus=3), quest.run(SHOW, gpus=1)
    assert (printed(two, "gpus"), two.info().gpus) == ("gpus=4,5", "4,5")
    assert three.info().outcome == one.info().outcome == "queued (waiting for a GPU)"
    assert quest.run("true").wait().status == "completed"
    two.kill()
    assert (lines(three.wait()), lines(one.wait())) == (["gpus=4,5,6"], ["gpus=4"])


@pytest.fixture
def three_gpus(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nprintf '0, 9000\\n1, 3\\n2, 500\\n'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")


def test_the_least_used_devices_come_first(quest, three_gpus):
    jobs = [quest.run(f"{SHOW} $CUDA_DEVICE_ORDER; sleep 600", gpus=1) for _ in range(2)]
    assert [printed(job, "gpus") for job in jobs] == ["gpus=1 PCI_BUS_ID", "gpus=2 PCI_BUS_ID"]


def test_only_the_devices_that_the_user_was_given_are_used(quest, three_gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert lines(quest.run(SHOW, gpus=1).wait()) == ["gpus=0"]


def test_more_gpus_than_there_are_is_refused(quest, three_gpus):
    with pytest.raises(DsError, match=r"4 GPU.*3 can be seen"):
        quest.run("true", gpus=4)
    assert quest.jobs() == []


def test_many_jobs_at_once_each_end_rightly_with_a_whole_log(quest, gate):
    configure(max_jobs=20)
    jobs = [quest.run(f"{gate.shell}; seq {1000 + number}; exit {number % 3}") for number in range(20)]
    assert {job.status for job in jobs} == {"running"}
    gate.open()
    assert [(job.wait().exit_code, len(job.logs())) for job in jobs] == [(n % 3, 1000 + n) for n in range(20)]
