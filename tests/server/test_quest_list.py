import os

from ds_jupyter import Quest
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.server import quest_list
from ds_jupyter.server.quest_list import QuestList
from ds_jupyter.server.reviver import Reviver
from ds_jupyter.server.row_cache import RowCache


def test_quests_never_listed_come_a_few_at_a_time_and_the_latest_first(project, monkeypatch):
    monkeypatch.setattr(quest_list, "SLICE_SECONDS", -1)
    quests = {title: Quest.start(title) for title in "abc"}
    with quests["a"].store.folder.journal.open("a") as file:
        file.write("damage\n")
    for at, title in enumerate("cab"):
        os.utime(quests[title].store.folder.journal, (at, at))
    opened = []
    listing = QuestList(project, RowCache(project), lambda folder: opened.append(folder.name) or Store(folder))
    assert [listing.refresh() or listing.pending for _ in range(4)] == [2, 1, 0, 0]
    assert opened == list("bac")
    assert [(row.title, row.status) for row in listing.rows] == [("c", "idle"), ("b", "idle"), ("a", "unreadable")]


def test_the_list_opens_no_quest_that_the_reviver_has_seen(project):
    Quest.start("Seen")
    Reviver({"ds_root": project}, cache := RowCache(project)).tick()
    listing = QuestList(project, cache, None)
    listing.refresh()
    assert [row.title for row in listing.rows] == ["Seen"]
