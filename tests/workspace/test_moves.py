"""Moving the project while its jobs run or wait."""

import pytest

from ds_jupyter import Quest
from tests.experiments import tasks
from tests.support.jobs import configure, printed
from tests.support.scores import LARGE, score
from tests.support.waiting import until


def move(quest, project):
    new = project.rename(project.with_name("moved"))
    return Quest.open(new / quest.path.relative_to(project))


@pytest.mark.parametrize("before", ['until [ -d "$DS_OUTPUT" ]; do sleep 0.02; done', 'mkdir -p "$DS_OUTPUT"'])
def test_a_running_job_keeps_its_results(project, quest, gate, before):
    job = quest.run(f'echo 1 > "$DS_OUTPUT/a"; echo up; {gate.shell}; {before}; echo 2 > "$DS_OUTPUT/b"')
    printed(job, "up")
    moved = move(quest, project).job(job.id)
    gate.open()
    assert moved.wait().status == "completed"
    assert sorted(path.name for path in moved.output.iterdir()) == ["a", "b"] and not project.exists()


def test_a_queued_job_starts_in_the_new_place(project, quest, gate):
    configure(max_jobs=1)
    printed(quest.run(f"echo up; {gate.shell}"), "up")
    job = quest.run('touch here "$DS_OUTPUT/a"')
    until(lambda: job.info().waiting_for)
    moved = move(quest, project).job(job.id)
    gate.open()
    assert moved.wait().status == "completed" and (moved.output / "a").exists()
    assert (project.with_name("moved") / "here").exists() and not project.exists()


def test_a_measured_run_keeps_its_results(project, quest, gate, way):
    tasks.write(project, {"data.bin": LARGE})
    report = """echo '{"score": 1}' > "$DS_OUTPUT/metrics.json\""""
    line = f'echo up; {gate.shell}; until [ -d "$DS_OUTPUT" ]; do sleep 0.02; done; echo 1 > model.pt; {report}'
    trial = quest.baseline(line, metrics="score:max", seeds=1)
    until(lambda: any("up" in log.read_text() for log in quest.path.glob(".ds/bash_exec/*/log.txt")))
    moved = move(quest, project)
    gate.open()
    result = moved.result(trial.id).wait().result()
    assert (score(result), result.set_aside_because, result.receipts[0].written_paths) == (1, [], ["model.pt"])
    assert moved.verify() == [] and not project.exists()
