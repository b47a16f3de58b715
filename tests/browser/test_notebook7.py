import pytest
from playwright.sync_api import expect

from ds_jupyter import Quest
from tests.support.lab import code_cell, running_lab
from tests.support.model import call, does

pytestmark = [pytest.mark.needs("browser"), pytest.mark.timeout(600)]


def test_the_sidebar_the_copilot_and_the_quest_view_work_in_notebook_7(project, tmp_path, model):
    model.script(does(call("notebook", action="edit", cell="one", source="x = 2")), "It is **two** now.")
    quest = Quest.start("Edit", **model.options)
    with running_lab(project, tmp_path, "notebook") as lab:
        lab.create(code_cell("one", "x = 1"))
        side = lab.show_quest(quest)
        side.press("Attach the active cell")
        side.send("Make it two")
        side.press("Allow once")
        expect(side.message("now.").locator("strong")).to_have_text("two")
        assert lab.sources() == ["x = 2"]

        side.press("Open the quest view")
        expect(lab.page.locator(".ds-QuestView [data-kind=digest]")).to_be_visible()
        expect(lab.editor(0)).to_be_visible()
