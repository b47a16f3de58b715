"""How soon the sidebar shows a long list of quests, in a real browser against a real server."""

import json
import time
from contextlib import closing
from statistics import median

from bench import own_project, print_table, row
from bench.browser import PAGE_TOOLS
from ds_jupyter import Quest
from ds_jupyter.journal.events import Posted
from tests.support import parts
from tests.support.lab import Lab, browser_window, running_server
from tests.support.server import Server

QUESTS, FOLDERS, EVENTS, OPENINGS = 200, 10, 100, 5
OPEN_LIST = f"""async () => {{
  await timed(() => jupyterapp.commands.execute('ds-jupyter:new-quest'), () => !document.querySelector('.ds-QuestRow'));
  return timed(
    () => document.querySelector('.ds-Header [aria-label="All quests"]').click(),
    () => document.querySelectorAll('.ds-QuestRow').length == {QUESTS}
  );
}}"""


def listing(server: Server) -> tuple[float, float]:
    """Milliseconds until the first rows, and until all of them."""
    with closing(server.socket()) as socket:
        start = time.perf_counter()
        socket.send(json.dumps({"type": "follow", "ref": {"kind": "list"}}))
        update, first = json.loads(socket.recv()), time.perf_counter()
        assert update["quests"]
        while update["pending"]:
            update = json.loads(socket.recv())
        assert len(update["quests"]) == QUESTS
        return 1000 * (first - start), 1000 * (time.perf_counter() - start)


def opening(lab: Lab) -> list[str]:
    lab.create("pass")
    lab.wait_for_kernel()
    lab.page.evaluate(PAGE_TOOLS)
    times = [lab.page.evaluate(OPEN_LIST) for _ in range(OPENINGS)]
    what = f"Open a list of {QUESTS} quests, slowest of {OPENINGS}"
    return row(what, max(times), "ms", f"median: {median(times):.0f} ms", 1000)


def main() -> None:
    if why := parts.missing("browser"):
        print(f"Left out for want of a browser: {why}")
        return
    with own_project() as project:
        for number in range(QUESTS):
            (folder := project / f"study-{number % FOLDERS}").mkdir(exist_ok=True)
            quest = Quest.start(f"Question {number}", folder=folder)
            quest.store.append(*[Posted(role="agent", kind="progress", text="A step.")] * EVENTS)
        with running_server(project, project.parent) as server:
            first, whole = listing(server)
            rows = [row(f"The first rows of {QUESTS} quests never listed", first, "ms", f"all: {whole:.0f} ms", 1000)]
        with running_server(project, project.parent / "again") as server:
            rows.append(row(f"A new server's first list of {QUESTS} quests", listing(server)[1], "ms", "", 1000))
            with browser_window() as context:
                rows.append(opening(Lab(server, context)))
    print_table(rows)
