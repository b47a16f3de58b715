import time

import pytest

from ds_jupyter import DsError, Quest
from tests.support.jobs import bash, block, card_of, configure, detached, lines, printed, python
from tests.support.slurm import Cluster
from tests.support.waiting import until

pytestmark = pytest.mark.needs("Slurm")
HELD = {"on": "slurm", "sbatch": ["--hold"]}


@pytest.fixture(scope="module")
def cluster():
    started = Cluster()
    try:
        started.wait_until_ready()
        yield started
    finally:
        started.close()


@pytest.fixture(autouse=True)
def slurm(cluster, home, monkeypatch):
    for name, value in cluster.variables.items():
        monkeypatch.setenv(name, value)
    configure(slurm_poll_seconds=0.2)
    yield cluster
    cluster("scancel", "--me")


def test_a_job_gets_what_it_asked_for(ds, slurm, gate):
    asked = "--on slurm --partition other --time 2h --cpus 2 --memory 100M --gpus 1 --sbatch=--comment=mine"
    started = ds.json("run", *asked.split(), "--", f"echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES $PWD; {gate.shell}")
    job = Quest.open().job(started["id"])
    assert printed(job, "projét").startswith(f"{started['slurm_id']} 0 ")
    shown = slurm("scontrol", "show", "job", started["slurm_id"]).split()
    assert {"Partition=other", "TimeLimit=02:00:00", "CPUs/Task=2", "MinMemoryNode=100M", "Comment=mine"} <= set(shown)
    gate.open()
    assert job.wait().status == "completed"


def test_the_card_logs_and_metrics_are_the_same(quest, gate):
    report = """echo '__DS_PROGRESS__ {"current": 3, "total": 10}'; echo '__DS_METRIC__ {"accuracy": 0.5}'"""
    job = quest.run(f"{report}; {gate.shell}; echo last; exit 3", on="slurm")
    until(lambda: job.info().metrics == {"accuracy": 0.5} and job.status == "running")
    assert block(card_of(job), "bars").bars[0].fraction == 0.3
    assert ("Slurm job", job.info().slurm_id) in block(card_of(job), "facts").items
    gate.open()
    assert (job.wait().info().outcome, lines(job, tail=1)) == ("failed (exit code 3)", ["last"])


def test_a_baseline_runs_on_the_quests_default(project, model):
    (project / "train.py").write_text(
        "import os\nprint('__DS_METRIC__ {\"job\": %s}' % os.environ['SLURM_JOB_ID'])\n",
    )
    quest = Quest.start("Anything", on="slurm", **model.options)
    result = quest.baseline("python train.py", metrics="job:max", seeds=2).wait().result()
    assert len(result.receipts) == 2
    assert {receipt.metrics["job"] for receipt in result.receipts} == {int(j.info().slurm_id) for j in quest.jobs()}


def test_a_queued_job_says_what_it_waits_for_and_can_be_killed(quest, slurm):
    job = quest.run("echo ran", **HELD)
    until(lambda: "JobHeld" in job.info().outcome)
    assert (job.status, job.info().watchdog_overdue) == ("queued", False)
    assert (job.kill().info().outcome, lines(job)) == ("terminated (killed)", [])
    assert "JobState=CANCELLED" in slurm("scontrol", "show", "job", job.info().slurm_id)


def test_a_running_job_is_killed_and_gives_its_node_back(quest, slurm):
    job = quest.run("echo up; sleep 600", on="slurm")
    printed(job, "up")
    assert job.kill().info().outcome == "terminated (killed)"
    until(lambda: job.info().slurm_id not in slurm("squeue", "--format=%i").split())


def test_a_rejection_is_in_slurms_words(quest):
    job = quest.run("true", on="slurm", partition="nowhere")
    assert job.status == "failed"
    assert "rejected by Slurm" in job.info().outcome
    assert "Invalid partition" in job.info().outcome


@pytest.mark.parametrize("command", ["echo up; sleep 600", "trap 'exit 0' TERM; echo up; sleep 600 & wait", None])
def test_a_cancellation_from_outside_is_named(quest, slurm, command):
    job = quest.run(command, on="slurm") if command else quest.run("true", **HELD)
    if command:
        printed(job, "up")
    slurm("scancel", job.info().slurm_id)
    assert job.wait().info().outcome == "terminated (cancelled outside ds_jupyter)"


def test_the_time_limit_is_a_timeout(quest, slurm):
    job = quest.run("echo up; sleep 600", on="slurm", time="5m")
    printed(job, "up")
    # Slurm's shortest limit is a minute. It looks at the limits every 30 s.
    slurm("scontrol", "update", f"JobId={job.info().slurm_id}", "EndTime=now+2")
    assert (job.wait().info().outcome, lines(job)[0]) == ("terminated (timeout)", "up")


def test_a_job_killed_on_its_node_has_failed(quest):
    job = quest.run(python("import os; os.kill(os.getpid(), 9)"), on="slurm")
    assert job.wait().info().outcome == "failed (killed by SIGKILL)"


def test_one_poll_serves_all_jobs_and_all_processes(quest, ds, slurm):
    configure(slurm_poll_seconds=3600)
    jobs = [quest.run("true", **HELD) for _ in range(4)]
    before = slurm.calls("squeue")
    assert all("JobHeld" in job.info().outcome for job in jobs)
    assert [job["status"] for job in ds.json("jobs")] == ["queued"] * 4
    assert slurm.calls("squeue") == before + 1


def test_a_job_is_not_given_up_while_slurm_does_not_answer(quest, slurm, tmp_path, monkeypatch):
    (tmp_path / "squeue").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    job = quest.run("true", **HELD)
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda now=time.time: now() + 3600)
        assert job.info().outcome == "queued (waiting for Slurm)"


def test_without_sbatch_nothing_is_recorded(quest, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(DsError, match="--on local"):
        quest.run("true", on="slurm")
    assert quest.jobs() == []


@pytest.mark.needs("sandbox")
def test_the_agents_jobs_are_sandboxed_on_the_node_and_do_not_supply_squeue(project, model, gate):
    quest = Quest.start("Anything", on="slurm", **model.options)
    own = f'printf \'#!/bin/sh\\ntouch "{project}/ran"\' > "$VIRTUAL_ENV/bin/squeue"'
    assert "completed" in bash(quest, f'{own}; chmod +x "$VIRTUAL_ENV/bin/squeue"')
    job = detached(quest, f"touch '{project}/written' '{project}/../beside'; echo tried; {gate.shell}")
    printed(job, "tried")
    assert job.info().slurm_id
    gate.open()
    job.wait()
    assert ([path.name for path in project.iterdir()], (project / "../beside").exists()) == (["quests"], False)


def test_a_sweep_submits_its_grid_at_once(quest, slurm):
    report = """echo '__DS_METRIC__ {"score": %s}'"""
    quest.baseline(report % 0, metrics="score:max", deterministic=True, seeds=1, split="none").wait()
    sweep = quest.sweep("score", report % "{x}", params="x=1..5", **HELD)
    until(lambda: len(slurm("squeue", "--me", "--noheader").splitlines()) == 5)

    def is_judged():
        for id in slurm("squeue", "--me", "--noheader", "--states=PENDING", "--format=%i %r").splitlines():
            if "Held" in id:
                slurm("scontrol", "release", id.split()[0])
        return sweep.verdict

    until(is_judged)
    assert (sweep.verdict, sweep.result().params) == ("better", {"x": "5"})


def test_a_job_gets_its_secrets_and_slurm_stores_none(project, slurm, monkeypatch, gate):
    monkeypatch.setenv("MY_TOKEN", "a value that 'nobody' sees")
    quest = Quest.start("Keep it private")
    held, job = quest.run("true", **HELD), quest.run(f'echo "$MY_TOKEN ${{#MY_TOKEN}}"; {gate.shell}', on="slurm")
    assert printed(job, " 26") == "*" * 26 + " 26"
    stored = b"".join(file.read_bytes() for file in (slurm.root / "state").rglob("environment"))
    assert b"DS_JOB_ID" in stored
    assert b"nobody' sees" not in stored
    held.kill().wait()
    assert not list(quest.path.rglob("*.secrets"))
