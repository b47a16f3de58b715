from ds_jupyter import Quest
from tests.support.notebooks import write

REPEAT = "--again"
TRAIN = """\
import json, os, settings
open("config.yaml").read()
json.dump({"run": os.urandom(8).hex()}, open("results.json", "w"))
"""


def jobs():
    return len(Quest.open().jobs())


def test_a_repeat_shows_the_earlier_outcome_even_a_failure_until_asked_again(kernel):
    first = kernel.run("%ds run --wait -- exit 3", "a")
    assert REPEAT not in first.text
    kernel.restart()
    repeat = kernel.run("# An edit elsewhere in the cell\n%ds run --wait -- exit 3", "a")
    assert (REPEAT in repeat.text, repeat.cards[0]["badge"]["text"], jobs()) == (True, "failed", 1)

    again = kernel.run("%ds run --wait --again -- exit 3", "a")
    assert (REPEAT in again.text, jobs()) == (False, 2)
    assert kernel.run("%ds run --wait -- exit 3", "a").cards[0]["ref"] == again.cards[0]["ref"]
    kernel.run("%ds run --wait -- exit 3", "another cell")
    assert jobs() == 3


def test_a_loop_launches_one_job_for_each_turn(kernel):
    loop = "for lr in rates:\n    %ds run -- echo {lr}"
    for rates, total in [([1, 2, 2], 3), ([1, 2, 2], 3), ([0.5, 1, 2], 4)]:
        kernel.run(f"rates = {rates}")
        kernel.run(loop, "a")
        assert jobs() == total


def test_changed_code_or_configuration_runs_again_and_nothing_else_does(kernel, project):
    files = {"train.py": TRAIN, "settings.py": "", "config.yaml": "lr: 1\n", "plots.py": "", "notes.md": ""}
    for name, text in files.items():
        (project / name).write_text(text)

    def runs(*changed):
        for name in changed:
            (project / name).write_text(files[name] + "# changed\n")
        return REPEAT not in kernel.run("%ds run --wait -- python train.py", "a").text

    assert runs()
    assert (project / "results.json").exists()
    assert not runs()
    assert not runs("plots.py", "notes.md")
    for name in ("train.py", "settings.py", "config.yaml"):
        assert runs(name), name
        assert not runs(), name
    assert [job.status for job in Quest.open().jobs()] == ["completed"] * 4


def test_a_configuration_that_is_edited_while_the_job_runs_is_not_taken_for_its_output(kernel, project, gate):
    (project / "config.yaml").write_text("lr: 1\n")
    (project / "train.sh").write_text(f"cat config.yaml; {gate.shell}")
    kernel.run("%ds run -- sh train.sh", "a")
    (project / "config.yaml").write_text("lr: 2\n")
    assert ("code has changed" in kernel.run("%ds run -- sh train.sh", "a").text, jobs()) == (True, 1)
    Quest.open().jobs()[0].kill()
    Quest.open().jobs()[0].wait()
    kernel.run("%ds run -- sh train.sh", "a")
    assert jobs() == 2


def test_a_whole_notebook_run_again_after_a_restart_adds_nothing_to_the_journal(kernel, project):
    def script(score):
        return f"%%writefile score.sh\necho '__DS_METRIC__ {{\"score\": {score}}}'"

    cells = [
        "%ds run --wait -- echo before there is a quest",
        "%ds start Raise the score",
        "%ds say Mind the budget",
        script(1),
        "%ds baseline --wait --deterministic --metric score:max -- sh score.sh",
        script(2),
        "%ds experiment double --wait",
        script(1),
        "%ds apply double",
    ]

    def run_all():
        return [REPEAT in kernel.run(code, f"cell-{index}").text for index, code in enumerate(cells)]

    assert not any(run_all())
    quest = Quest.open()
    assert (quest.result("double").verdict, "2" in (project / "score.sh").read_text()) == ("better", True)
    before = quest.store.state.seq
    kernel.restart()
    assert run_all() == [code.startswith("%ds") for code in cells]
    assert (len(Quest.statuses()), Quest.open().id, quest.store.state.seq) == (2, quest.id, before)

    said = kernel.run(cells[-1], f"cell-{len(cells) - 1}").text
    assert "Your files lack the change of double now, in score.sh." in said and "Applied" not in said


def test_a_baseline_is_not_measured_again_on_the_code_of_its_experiment(kernel, project):
    cells = ["%ds baseline --wait --deterministic --metric score:max -- sh score.sh", "%ds experiment more --wait"]
    for _ in range(2):
        for index, code in enumerate(cells):
            if index or not (project / "score.sh").exists():
                (project / "score.sh").write_text(f"echo '__DS_METRIC__ {{\"score\": {index}}}'")
            kernel.run(code, f"cell-{index}")
    assert list(Quest.open().results()["id"]) == ["baseline-v1", "more"]


def test_other_code_is_never_measured_under_the_name_of_a_cells_result(kernel, project):
    cells = ["%ds baseline --wait --deterministic --split none --metric accuracy:max", "%ds experiment more --wait"]
    write(project / "other.ipynb", "accuracy = 0")
    write(project / "model.ipynb", "accuracy = 1 / 0", *cells)
    assert "model.ipynb as it was last saved" in kernel.run(cells[0], "a").text
    write(project / "model.ipynb", "accuracy = 1", *cells)
    assert REPEAT not in kernel.run(cells[0], "a").text
    assert "has changed" not in kernel.run(cells[0], "a").text

    write(project / "model.ipynb", "accuracy = 2", *cells)
    assert ["has changed" in kernel.run(code, id).text for code, id in zip(cells, "ab", strict=True)] == [True, False]
    write(project / "model.ipynb", "accuracy = 3", *cells)
    assert "has changed" in kernel.run(cells[1], "b").text
    assert list(Quest.open().results()["value"])[1:] == [1, 2]


def test_a_leftover_cell_ends_no_newer_work_until_asked_again(kernel, gate):
    Quest.start("First", id="study").run(gate.shell)
    cells = ["%ds kill job-1", "%ds pause", "%ds stop", "%ds clean --yes", "%ds archive", "%ds delete study --yes"]

    def run_all():
        return [REPEAT in kernel.run(code, f"cell-{index}").text for index, code in enumerate(cells)]

    assert not any(run_all())
    quest = Quest.start("Second", id="study")
    job = quest.run(gate.shell)
    kernel.restart()
    assert all(run_all())
    assert (job.info().ended, quest.store.state.halt, quest.store.state.archived) == (False, None, False)
    kernel.run("%ds stop --again", "cell-2")
    assert (job.wait().info().ended, quest.store.state.halt) == (True, "stopped")


def test_a_leftover_cell_undoes_no_later_choice_and_sets_up_a_new_quest(kernel):
    quest = Quest.start("First")
    kernel.run("%ds budget --max-cost 50", "a")
    kernel.run("%ds resume", "b")
    quest.set_budget(max_cost=5).stop()
    assert REPEAT in kernel.run("%ds budget --max-cost 50", "a").text
    assert REPEAT in kernel.run("%ds resume", "b").text
    assert (quest.store.state.budget.cost, quest.store.state.halt) == (5, "stopped")
    assert [REPEAT in kernel.run("%ds budget", "c").text for _ in range(2)] == [False, False]

    other = Quest.start("Second")
    kernel.run("%ds budget --max-cost 50", "a")
    assert other.store.state.budget.cost == 50
