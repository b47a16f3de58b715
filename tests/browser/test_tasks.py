import os

import pytest
from playwright.sync_api import expect

from ds_jupyter import Quest
from tests.experiments import tasks
from tests.support.lab import button
from tests.support.model import call, does

pytestmark = [pytest.mark.needs("browser"), pytest.mark.timeout(600)]
OWN = "goal: Raise the <b>score</b>\nbaseline: {command: python train.py %s, metrics: [score:max], seeds: 2}"
SOLVE = [does(call("wait")), *[does(call("complete_quest", summary="Seen.", because="target_met"))] * 2]


def test_one_click_goes_from_a_task_to_its_quest(lab, project, model):
    lab.create("pass")
    lab.command("ds-jupyter:show-sidebar")
    side = lab.sidebar
    bikes, mine = (side.node.get_by_role("region", name=f"Task {name}") for name in ("bikes", "mine"))
    expect(bikes).to_contain_text("Writes its project to /bikes")
    button(bikes, "Start").click()
    expect(bikes.get_by_role("alert")).to_contain_text("needs a model")
    assert not (project / "bikes").exists()
    bikes.get_by_label("Provider").select_option("server")
    bikes.get_by_label("Base URL").fill(model.url)
    bikes.get_by_label("Model", exact=True).fill("scripted")
    button(bikes, "Save").click()
    expect(bikes.get_by_role("alert")).to_have_count(0)

    tasks.write(project, {"bikes/mine.txt": "Mine", "mine/train.py": tasks.SCORE, "mine/task.yaml": OWN % 0})
    lab.command("ds-jupyter:new-quest")
    side.tab("A task")
    expect(bikes).to_contain_text("Writes its project to /bikes-2")
    model.script(*SOLVE)
    button(bikes, "Start").dblclick()
    expect(side.status).to_have_text("completed")
    side.tab("Results")
    expect(side.node.locator(".ds-Results")).to_contain_text("baseline")
    assert [status["path"] for status in Quest.statuses()] == [str(project / "bikes-2/quests/bikes")]
    assert os.listdir(project / "bikes") == ["mine.txt"]
    side.press("All quests")
    expect(side.node.locator(".ds-Group")).to_have_text(["/bikes-2"])
    expect(bikes).to_have_count(0)

    lab.command("ds-jupyter:start-task")
    expect(button(bikes, "Start again")).to_be_visible()
    expect(mine).to_contain_text("Raise the <b>score</b>")
    expect(mine.locator("pre")).to_have_text("python train.py 0")

    def change_the_task(route):
        if route.request.method == "POST":
            (project / "mine/task.yaml").write_text(OWN % 0.1)
        route.continue_()

    lab.page.route("**/api/ds/tasks*", change_the_task)
    button(mine, "Start").click()
    expect(mine.get_by_role("alert")).to_contain_text("has changed")
    expect(mine.locator("pre")).to_have_text("python train.py 0.1")
    model.script(*SOLVE)
    button(mine, "Start").click()
    expect(side.node.get_by_role("heading", name="mine")).to_be_visible()
    expect(side.status).to_have_text("completed")

    lab.command("ds-jupyter:start-task")
    button(bikes, "Show its quest").click()
    expect(side.node.get_by_role("log")).to_contain_text("Seen.")
