import json
import os
from concurrent.futures import ThreadPoolExecutor

from ds_jupyter import Quest
from ds_jupyter.agent import models
from ds_jupyter.core.files import is_locked
from ds_jupyter.journal.events import Resumed
from ds_jupyter.runtime.wake import NEXT, WORKER
from tests.experiments import tasks
from tests.support.model import call, does
from tests.support.server import Server
from tests.support.waiting import until

ROUTE = "api/ds/tasks"
DONE = [does(call("complete_quest", summary="Seen.", because="target_met"))] * 2


def offers(server, folder=""):
    return {offer["name"]: offer for offer in server.get(f"{ROUTE}?folder={folder}")["tasks"]}


def refusal(server, offer):
    status, answer = server.request("POST", ROUTE, offer)
    assert status in (400, 404)
    return answer["message"]


def test_a_task_is_written_once_and_never_over_anything(server, project, model):
    offer = offers(server)["tutoring"]
    assert "needs a model" in refusal(server, offer)
    assert os.listdir(project) == []

    models.set_up("scripted", model.url, None, None)
    tasks.write(project, {"tutoring/mine.txt": "Mine"})
    assert "has been taken" in refusal(server, offer)
    assert "outside the server's root" in refusal(server, offer | {"folder": "../elsewhere"})
    assert os.listdir(project / "tutoring") == ["mine.txt"]

    model.script(*DONE)
    offer = offers(server)["tutoring"]
    with ThreadPoolExecutor() as pool:
        [uid] = set(pool.map(lambda _: server.post(ROUTE, **offer)["snapshot"]["uid"], range(3)))
    assert [status["path"] for status in Quest.statuses()] == [str(project / "tutoring-2/quests/tutoring")]
    for folder in ("", "tutoring-2", "tutoring-2/quests"):
        again = offers(server, folder)["tutoring"]
        assert (again["folder"], again["quest"]) == ("tutoring-3", uid)
    Quest.open(uid).stop()


def test_a_task_of_the_users_runs_only_as_it_was_shown(server, project, model):
    models.set_up("scripted", model.url, None, None)
    text = "goal: Go\nbaseline: {command: python train.py 0, metrics: [score:max], check: 'true', seeds: %d}"
    files = {"mine/train.py": tasks.SCORE, "mine/task.yaml": text % 0, "other/task.yaml": "run: another tool"}
    tasks.write(project, files)
    assert "is not a task" in server.get(f"{ROUTE}?folder=other")["problem"]
    offer, *others = offers(server).values()
    assert (offer["folder"], offer["commands"]) == ("mine", ["python train.py 0", "true"])
    assert not any(other["own"] for other in others)

    assert "number of seeds" in refusal(server, offer)
    (project / "mine/task.yaml").write_text(text % 2)
    assert "has changed" in refusal(server, offer)
    assert Quest.statuses() == []

    model.script(does(call("wait")), *DONE)
    offer = offers(server, "mine")["mine"]
    [uid] = {server.post(ROUTE, **offer)["snapshot"]["uid"] for _ in range(2)}
    assert Quest.open(uid).wait().store.state.baseline.measured
    model.script(does(call("wait")), *DONE)
    second = server.post(ROUTE, **offers(server)["mine"])["snapshot"]["uid"]
    assert offers(server)["mine"]["quest"] == second != uid
    Quest.open(second).stop()


def test_a_new_server_lists_and_revives_the_quest_of_a_task(project, tmp_path, model):
    model.script(does(call("wait")), *DONE)
    quest = Quest.task("tutoring", **model.options)
    store = quest.stop().store
    until(lambda: not is_locked(store.folder.lock(WORKER)) and not is_locked(store.folder.lock(NEXT)))
    model.script(*DONE)
    # Straight into the journal, which wakes no worker.
    store.append(Resumed(source="test"))
    with Server(project, tmp_path) as server:
        until(lambda: store.state.halt == "completed")
        socket = server.socket()
        socket.send(json.dumps({"type": "follow", "ref": {"kind": "list"}}))
        assert [(row["title"], row["project"]) for row in json.loads(socket.recv())["quests"]] == [("tutoring",) * 2]
