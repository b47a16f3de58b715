"""Every route in the table is tried, so that a new one cannot go unguarded."""

import json
import re

import pytest
from tornado.web import RequestHandler
from websocket import WebSocketBadStatusException

from ds_jupyter import Quest
from ds_jupyter.agent import mailbox
from ds_jupyter.runtime.wake import NEXT
from ds_jupyter.server.routes import ROUTES
from ds_jupyter.server.socket import Socket
from ds_jupyter.workspace.notebooks import tabs
from tests.support.server import Server
from tests.support.waiting import until

CONFIGURATION = """\
from jupyter_server.auth import Authorizer

class ByHeader(Authorizer):
    async def is_authorized(self, handler, user, action, resource):
        denied = handler.request.headers.get("X-Deny", "").split()
        return (action if resource == "quests" else resource) not in denied

c.ServerApp.authorizer_class = ByHeader
"""
# A body that every route would accept, so that only a guard can be what refuses it.
BODIES = {"control": {"action": "pause"}, "action": {"action": {"label": "", "verb": "pause"}}}
BODIES |= {"reports": {"status": "ok"}, "credential": {"question": "q", "value": "v"}}
BODIES |= {"disk": {"losers": []}, "delete": {"path": "elsewhere"}}
BODY = {"goal": "x", "text": "x", "seq": 1, "source": "pass", "folder": ""}
FILE_ROUTES = ("/log", "/preview", "/file")


def requests(quest):
    for pattern, handler in ROUTES:
        route = re.sub(r"\(.*?\)", quest.id, pattern).lstrip("/")
        for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"):
            if handler is not Socket and getattr(handler, method.lower()) is not RequestHandler.get:
                yield method, route, None if method == "GET" else BODIES.get(route.split("/")[-1], BODY)


@pytest.fixture
def guarded(project, tmp_path):
    (tmp_path / "guard.py").write_text(CONFIGURATION)
    with Server(project, tmp_path, f"--config={tmp_path / 'guard.py'}") as server:
        yield server


def test_every_route_needs_a_login_an_xsrf_token_and_permission(guarded, quest):
    with guarded.exchange("GET", f"api/status?token={guarded.token}", headers={}) as login:
        cookie = "; ".join(line.split(";")[0] for line in login.headers.get_all("Set-Cookie"))
    xsrf = {"Cookie": "_xsrf=abcd", "X-XSRFToken": "abcd"}
    before, walk = quest.store.state.seq, list(requests(quest))
    assert len(walk) >= 16

    for method, route, body in walk:
        needed = "read" if method == "GET" else "write" if route.endswith("/seen") else "execute"
        refused = [{}, xsrf, xsrf | {"Authorization": "token wrong"}, guarded.credentials | {"X-Deny": needed}]
        reads_files = method == "GET" and route.endswith((*FILE_ROUTES, "/tasks"))
        refused += [guarded.credentials | {"X-Deny": "contents"}] if reads_files else []
        for headers in refused if method == "GET" else [*refused, {"Cookie": cookie}]:
            assert guarded.request(method, route, body, headers)[0] == 403, (method, route, headers)
    assert (len(Quest.statuses()), quest.store.state.seq) == (1, before)

    for method, route, body in walk:
        in_browser = xsrf | {"Cookie": f"{cookie}; _xsrf=abcd"}
        # Only the route itself can know that there is no such question, edit, folder or file.
        passed = {"credential": 404, "undone": 404, "delete": 400, "tasks": 400 if body else 200}.get(
            route.split("/")[-1], 400 if route.endswith(FILE_ROUTES) else 200
        )
        assert guarded.request(method, route, body, in_browser)[0] == passed, (method, route)

    [route] = [pattern.lstrip("/") for pattern, handler in ROUTES if handler is Socket]
    for headers, options in [
        ({}, {}),
        (guarded.credentials | {"X-Deny": "read"}, {}),
        ({}, {"cookie": cookie, "origin": "http://elsewhere.invalid"}),
    ]:
        with pytest.raises(WebSocketBadStatusException, match="403"):
            guarded.socket(route, headers, **options)
    guarded.socket(route, {}, cookie=cookie).close()

    # A tab acts for the agent, so one that may only read is not taken for a tab.
    sockets = {"reader": guarded.socket(route, guarded.credentials | {"X-Deny": "execute"}), "owner": guarded.socket()}
    for name, socket in sockets.items():
        notebooks = [{"path": path, "former": [], "focused_at": 1} for path in ("a.ipynb", "../outside.ipynb")]
        socket.send(json.dumps({"type": "tab", "id": name, "notebooks": notebooks}))
        socket.send(json.dumps({"type": "follow", "ref": {"kind": "list"}}))
        socket.recv()
    assert [(found.tab, found.name) for _, found in until(tabs.open_notebooks)] == [("owner", "a.ipynb")]


def test_one_who_may_only_read_cannot_start_a_quests_worker(guarded, project, model, tmp_path, monkeypatch):
    # Made under another home, as a quest that was copied here is, and with a message that is still to be answered.
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("DS_HOME", str(tmp_path / "another home"))
        quest = Quest.start("Copied here", **model.options)
    mailbox.queue(quest.store, mailbox.Incoming(content="Run something"))
    for method, route, _ in requests(quest):
        if method == "GET":
            status, _ = guarded.request(method, route, None, guarded.credentials | {"X-Deny": "execute"})
            assert status == (400 if route.endswith(FILE_ROUTES) else 200)
    assert not quest.store.folder.lock(NEXT).exists()
