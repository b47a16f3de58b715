"""The route that offers tasks to the sidebar, and starts a quest on one."""

import threading
from pathlib import Path

from jupyter_server.auth.decorator import authorized
from pydantic import BaseModel
from tornado import web

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.errors import DsError
from ds_jupyter.runtime.status import report
from ds_jupyter.server.handler import Handler, executes, reads_files
from ds_jupyter.tasks import catalogue, starting, writing
from ds_jupyter.views import places, task_offers
from ds_jupyter.views.protocol import TaskStart

_one_at_a_time = threading.Lock()


class Place(BaseModel):
    folder: str = ""


class Tasks(Handler):
    @web.authenticated
    @authorized
    @reads_files
    async def get(self) -> None:
        def offer() -> object:
            with _one_at_a_time:
                return task_offers.in_folder(self.root, self.query(Place).folder)

        await self.respond(offer)

    @web.authenticated
    @executes
    async def post(self) -> None:
        def start() -> object:
            asked = self.body(TaskStart)
            project, python = places.real_path(self.root, asked.folder), self.python_of(asked.kernel)
            with _one_at_a_time:
                return {"ok": True, "snapshot": report(_quest_for(asked, project, python))}

        await self.respond(start)


def _quest_for(asked: TaskStart, project: Path, python: str | None) -> Store:
    task = catalogue.read(project) if asked.own else catalogue.named(asked.name)
    if task.digest != asked.digest:
        raise DsError("The task has changed since it was shown, so nothing was run. Read it again, then press Start.")
    # A quest that the page did not know of is that of an earlier click.
    if (latest := starting.latest_quest(task, [project])) and latest.state.uid != asked.quest:
        return latest
    if not asked.own and not writing.is_free(project):
        raise DsError(f"/{asked.folder} has been taken, so nothing was written. Press Start for the next free folder.")
    try:
        return starting.start(task, project, python=python)
    except starting.NoModel:
        raise DsError(
            "A quest on a task needs a model, so nothing was written. Set one up here, then press Start. "
            "With no key, `%ds demo` in a notebook plays a real quest."
        ) from None
