"""One connection to QQ's WebSocket gateway: the handshake, heartbeats and the resuming of a session."""

import json
import time
from collections.abc import Generator
from typing import Any

from pydantic import BaseModel, Field
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ds_jupyter.notifications.channels import calls
from ds_jupyter.notifications.outbox import Offset
from ds_jupyter.notifications.retry import DeliveryError

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID_SESSION = 0, 1, 2, 6, 7, 9
# The intent for private chats and groups.
MESSAGES = 1 << 25
# QQ ends every connection sooner or later. One that lasted this long did not fail.
HEALTHY_SECONDS, TICK = 60, 1
_SESSION_ENDED = (4006, 4007, *range(4900, 4914))
# By close code: the seconds to wait, and what it means.
_REFUSALS = {
    4008: (60, "Too many requests."),
    4014: (3600, "The bot may not receive private messages. Allow that at q.qq.com."),
    4914: (3600, "The bot is not published. Publish it, or give its sandbox's address as --api."),
    4915: (3600, "QQ has banned the bot."),
}
Events = Generator[tuple[Offset, "Payload | None", float], None, None]


class Payload(BaseModel):
    op: int
    d: Any = None
    s: int | None = None
    t: str | None = None


class Hello(BaseModel):
    heartbeat_interval: float = Field(gt=0, description="In milliseconds")


class Ready(BaseModel):
    session_id: str


class _Interrupted(Exception):
    def __init__(self, reason: str, *, ends_session: bool = False) -> None:
        super().__init__(reason)
        self.ends_session = ends_session


def events(url: str, token: str, offset: Offset) -> Events:
    """Yield each event with the offset after it, and None each second between them. An offset is SESSION:SEQ.

    With each comes the time of the gateway's last payload, which a sleeping machine or a dead connection leaves behind.
    """
    started, wait, ends_session = time.monotonic(), None, False
    try:
        with connect(url, open_timeout=calls.TIMEOUT, close_timeout=TICK, ping_interval=None) as socket:
            for each in _session(socket, f"QQBot {token}", offset):
                offset = each[0]
                yield each
        return
    except ConnectionClosed as closed:
        code = closed.rcvd.code if closed.rcvd else 1006
        wait, meaning = _REFUSALS.get(code, (None, ""))
        reason, ends_session = f"closed the connection (code {code}). {meaning}", code in _SESSION_ENDED
    except _Interrupted as interrupted:
        reason, ends_session = str(interrupted), interrupted.ends_session
    except (OSError, ValueError, WebSocketException) as error:
        reason = f"cannot be reached ({type(error).__name__})."
    if ends_session and offset:
        yield None, None, 0
    if wait or time.monotonic() - started < HEALTHY_SECONDS:
        raise DeliveryError(f"QQ's gateway {reason}", wait=wait)


def _session(socket: ClientConnection, token: str, offset: Offset) -> Events:
    def send(op: int, data: object) -> None:
        socket.send(json.dumps({"op": op, "d": data}))

    interval = calls.parse(Hello, _read(socket, calls.TIMEOUT).d).heartbeat_interval / 1000
    session, _, number = str(offset or "").rpartition(":")
    seq = int(number) if session else None
    if session:
        # QQ then sends again all that came after `seq`.
        send(RESUME, {"token": token, "session_id": session, "seq": seq})
    else:
        send(IDENTIFY, {"token": token, "intents": MESSAGES, "shard": [0, 1]})
    beat_at, is_acknowledged, is_ready, heard_at = time.monotonic() + interval, True, False, 0.0
    while True:
        try:
            payload, heard_at = _read(socket, min(TICK, interval)), time.time()
        except TimeoutError:
            payload = None
        if payload and payload.op == RECONNECT:
            raise _Interrupted("asked for a new connection.")
        if payload and payload.op == INVALID_SESSION:
            raise _Interrupted("refused the session.", ends_session=not payload.d)
        # Any payload shows that the connection is alive; the acknowledgement may be queued behind it.
        is_acknowledged = is_acknowledged or payload is not None
        if time.monotonic() >= beat_at or (payload and payload.op == HEARTBEAT):
            if not is_acknowledged:
                raise _Interrupted("has stopped answering.")
            send(HEARTBEAT, seq)
            beat_at, is_acknowledged = time.monotonic() + interval, False
        event = payload if payload and payload.op == DISPATCH else None
        if event:
            session = calls.parse(Ready, event.d).session_id if event.t == "READY" else session
            seq, is_ready = event.s or seq, True
        if is_ready:
            yield f"{session}:{seq or 0}", event, heard_at


def _read(socket: ClientConnection, timeout: float) -> Payload:
    return calls.parse(Payload, json.loads(socket.recv(timeout)))
