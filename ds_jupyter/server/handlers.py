"""The HTTP routes and the one WebSocket. They translate, and hold no logic."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized, ws_authenticated
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from tornado import web, websocket

from ds_jupyter.agent.report import report
from ds_jupyter.errors import Damaged, DsError, NewerFormat, NotFound, explain_invalid, explain_os_error
from ds_jupyter.jobs import lifecycle
from ds_jupyter.quest import Quest
from ds_jupyter.server.feed import Feed
from ds_jupyter.store import index
from ds_jupyter.store.records import Mode
from ds_jupyter.store.store import Store
from ds_jupyter.views import cards
from ds_jupyter.views.protocol import ActionRequest, ClientMessage, Watch
from ds_jupyter.views.wire import Action

RESOURCE = "quests"
BODY_LIMIT, MOST_EVENTS, MOST_WATCHES = 1 << 20, 1000, 5000
Body = TypeVar("Body", bound=BaseModel)
Method = TypeVar("Method", bound=Callable[..., Any])


def executes(method: Method) -> Method:
    """Whatever can make the agent act can run code, and so needs Jupyter's `execute` permission."""
    guard: Callable[[Method], Method] = authorized("execute")
    return guard(method)


class TooLarge(DsError):
    """A request's body is over the limit."""


_STATUSES: dict[type[DsError], int] = {NotFound: 404, Damaged: 409, NewerFormat: 409, TooLarge: 413}


class StartupContract(BaseModel):
    workspace_mode: Mode = "copilot"


class NewQuest(BaseModel):
    goal: str
    title: str | None = None
    quest_id: str | None = None
    startup_contract: StartupContract = StartupContract()


class Chat(BaseModel):
    text: str
    source: str = "http"
    client_message_id: str | None = None
    reply_to_interaction_id: str | None = None


class Control(BaseModel):
    action: Literal["pause", "stop", "resume"]
    source: str = "http"
    keep_jobs: bool = False


class Page(BaseModel):
    after: int = Field(default=0, ge=0)
    limit: int = Field(default=200, ge=1)


class Handler(APIHandler):
    auth_resource = RESOURCE

    @property
    def root(self) -> Path:
        return Path(self.settings["ds_root"])

    def store(self, name: str) -> Store:
        """By id or uid, and never by path."""
        return Store(index.find(name, self.root))

    def open_quest(self, name: str, source: str = "http") -> Quest:
        """Only for routes that may run code: a quest that is opened has its worker woken, and kept alive."""
        index.register(store := self.store(name))
        return Quest(store, source=source)

    def body(self, kind: type[Body]) -> Body:
        if len(self.request.body) > BODY_LIMIT:
            raise TooLarge(f"The request is larger than the limit of {BODY_LIMIT >> 20} MB.")
        return kind.model_validate_json(self.request.body)

    async def respond(self, work: Callable[[], object]) -> None:
        try:
            answer = await asyncio.to_thread(work)
        except ValidationError as error:
            answer = self._refusal(400, f"The request is not valid: {explain_invalid(error)}.")
        except DsError as error:
            answer = self._refusal(_STATUSES.get(type(error), 400), str(error))
        except OSError as error:
            answer = self._refusal(500, explain_os_error(error))
        await self.finish(to_json(answer, inf_nan_mode="null"))

    def _refusal(self, status: int, message: str) -> dict[str, object]:
        self.set_status(status)
        return {"ok": False, "message": message}


class Quests(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.respond(lambda: Quest.statuses(self.root))

    @web.authenticated
    @executes
    async def post(self) -> None:
        def start() -> object:
            new = self.body(NewQuest)
            mode = new.startup_contract.workspace_mode
            quest = Quest.start(new.goal, id=new.quest_id, title=new.title, mode=mode, folder=self.root)
            return {"ok": True, "snapshot": quest.info()}

        await self.respond(start)


class OneQuest(Handler):
    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        def read() -> object:
            lifecycle.settle(store := self.store(name))
            return report(store)

        await self.respond(read)


class Events(Handler):
    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        query = {key: value for key in Page.model_fields if (value := self.get_query_argument(key, ""))}

        def read() -> object:
            page, store = Page.model_validate(query), self.store(name)
            entries = list(islice(store.journal.entries(page.after), min(page.limit, MOST_EVENTS)))
            cursor = entries[-1].seq if entries else page.after
            events = [{"seq": e.seq, "at": e.at, "type": e.event.TYPE, "data": e.event} for e in entries]
            return {
                "quest_id": store.state.id,
                "events": events,
                "cursor": cursor,
                "has_more": cursor < store.state.seq,
            }

        await self.respond(read)


class Messages(Handler):
    @web.authenticated
    @executes
    async def post(self, name: str) -> None:
        def send() -> object:
            chat = self.body(Chat)
            quest = self.open_quest(name, chat.source)
            message = quest.say(
                chat.text, client_message_id=chat.client_message_id, reply_to=chat.reply_to_interaction_id
            )
            return {"ok": True, "message": message}

        await self.respond(send)


class Controls(Handler):
    @web.authenticated
    @executes
    async def post(self, name: str) -> None:
        def control() -> object:
            order = self.body(Control)
            quest = self.open_quest(name, order.source)
            if order.action == "stop":
                quest.stop(keep_jobs=order.keep_jobs, wait=False)
            else:
                cards.perform(quest.store, Action(label="", verb=order.action), "", order.source)
            return {"ok": True, "quest_id": quest.id, "action": order.action, "snapshot": quest.info()}

        await self.respond(control)


class CardActions(Handler):
    @web.authenticated
    @executes
    async def post(self, name: str) -> None:
        def act() -> object:
            request, quest = self.body(ActionRequest), self.open_quest(name)
            cards.perform(quest.store, request.action, request.note, "card")
            return {"ok": True, "snapshot": quest.info()}

        await self.respond(act)


class CardSocket(WebSocketMixin, websocket.WebSocketHandler, JupyterHandler):
    """Carries cards to the browser. Nothing can be changed through it."""

    auth_resource = RESOURCE
    _messages: TypeAdapter[ClientMessage] = TypeAdapter(ClientMessage)

    @property
    def feed(self) -> Feed:
        feed: Feed = self.settings["ds_feed"]
        return feed

    @ws_authenticated
    async def get(self, *args: Any, **kwargs: Any) -> None:
        if not await ensure_async(self.authorizer.is_authorized(self, self.current_user, "read", RESOURCE)):
            raise web.HTTPError(403)
        self._loop = asyncio.get_running_loop()
        self._watches: set[str] = set()
        await super().get(*args, **kwargs)

    def on_message(self, message: str | bytes) -> None:
        try:
            request = self._messages.validate_json(message)
        except ValidationError:
            return
        if not isinstance(request, Watch):
            self._watches.discard(request.ref.model_dump_json())
            self.feed.unwatch(request.ref, self._send)
        elif len(self._watches) < MOST_WATCHES:
            self._watches.add(request.ref.model_dump_json())
            self.feed.watch(request.ref, self._send)

    def on_close(self) -> None:
        self.feed.unwatch(None, self._send)

    def _send(self, message: str) -> None:
        asyncio.run_coroutine_threadsafe(self._write(message), self._loop)

    async def _write(self, message: str) -> None:
        with suppress(websocket.WebSocketClosedError):
            await self.write_message(message)


_QUEST = r"/api/quests/([^/]+)"
ROUTES = [
    (r"/api/quests", Quests),
    (_QUEST, OneQuest),
    (rf"{_QUEST}/events", Events),
    (rf"{_QUEST}/chat", Messages),
    (rf"{_QUEST}/control", Controls),
    (rf"{_QUEST}/action", CardActions),
    (r"/api/ds/socket", CardSocket),
]
