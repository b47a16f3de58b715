"""QQ's official bot API, for private chats. Messages come through its gateway, and go out over HTTP."""

import base64
import re
import time
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from ds_jupyter.notifications.channels import calls, qq_gateway
from ds_jupyter.notifications.channels.base import Channel, Inbound, Update, Upload, Window
from ds_jupyter.notifications.formatting import fit_message, utf16_length
from ds_jupyter.notifications.outbox import Notification, Offset, Thread
from ds_jupyter.notifications.retry import DeliveryError, retry_after

API, TOKEN_API = "https://api.sgroup.qq.com", "https://bots.qq.com"
MAX_TEXT, MAX_SEQ = 4000, 65535
# QQ gives a new access token only in the last minute of the old one.
RENEW_SECONDS = 50
TEXT, MEDIA, IMAGE, FILE, QUOTE = 0, 7, 1, 4, 103
_BAD_TOKEN, _DUPLICATE, _UNDER_REVIEW = 11243, 40054005, (304023, 304024)
# The message that is replied to is unknown or too old, or has had all its replies.
_THREAD_ENDED = (22009, 304026, 304027)
_DOT_IN_ADDRESS = re.compile(r"\.(?=[A-Za-z])")
# By the bot's credentials: its access token, and when to renew it. It is never stored.
_tokens: dict[str, tuple[str, float]] = {}


class AccessToken(BaseModel):
    access_token: str = Field(min_length=1)
    expires_in: float


class Gateway(BaseModel):
    url: str


class Author(BaseModel):
    user_openid: str = Field(pattern=r"^[\w-]+$")


class Scene(BaseModel):
    ext: list[str] | None = None


class Element(BaseModel):
    msg_idx: str | None = None
    content: str = ""


class Message(BaseModel):
    id: str
    author: Author
    timestamp: datetime
    content: str = ""
    message_type: int = 0
    message_scene: Scene | None = None
    msg_elements: list[Element] | None = None

    def inbound(self) -> Inbound:
        quoted = self.msg_elements[0] if self.msg_elements and self.message_type == QUOTE else Element()
        scene = dict(entry.partition("=")[::2] for entry in (self.message_scene or Scene()).ext or [])
        return Inbound(
            id=self.id,
            chat=self.author.user_openid,
            sender=self.author.user_openid,
            at=self.timestamp.timestamp(),
            text=self.content,
            quoted_id=quoted.msg_idx or scene.get("ref_msg_idx"),
            quoted_text=quoted.content,
            thread=self.id,
        )


class Rejected(DeliveryError):
    """QQ understood the request, and will not do it."""

    def __init__(self, reason: str, code: object) -> None:
        super().__init__(reason, refused=True)
        self.code = code


class QQ(Channel):
    # The docs allow five replies, and Tencent's own client stops at four.
    window = Window(seconds=3600, replies=4)

    def receive(self, offset: Offset) -> Generator[Update, None, None]:
        url = calls.parse(Gateway, self._call("GET", "/gateway")).url
        if not url.startswith("wss://") and not (self.connector.api or API).startswith("http://"):
            raise DeliveryError("QQ named a gateway without encryption, so the token was not sent to it.")
        try:
            with closing(qq_gateway.events(url, self._token(), offset)) as events:
                for position, event, heard_at in events:
                    message = None
                    with suppress(ValidationError):
                        if event and event.t == "C2C_MESSAGE_CREATE":
                            message = Message.model_validate(event.d).inbound()
                    yield Update(position, message, heard_at, is_new_session=bool(event and event.t == "READY"))
        except DeliveryError:
            # An expired token is one of the reasons, and asking again is harmless.
            _tokens.pop(self._credentials, None)
            raise

    def send(self, notification: Notification, thread: Thread | None, upload: Upload | None) -> str | None:
        user = f"/v2/users/{notification.target}"
        fields = self._media(user, upload) if upload else {"msg_type": TEXT, "content": _text(notification)}
        if thread:
            # QQ takes each pair of these once, so a retry after a lost answer is not shown twice.
            reply = {"msg_id": thread.token, "msg_seq": notification.number % MAX_SEQ + 1}
            try:
                return _quote_id(self._call("POST", f"{user}/messages", fields | reply))
            except Rejected as error:
                if error.code == _DUPLICATE:
                    return None
                if error.code not in _THREAD_ENDED and not re.search("msg_?id|被动", str(error), re.IGNORECASE):
                    raise
        try:
            # Whether a bot may write first, and how often, is QQ's decision for each bot and user.
            return _quote_id(self._call("POST", f"{user}/messages", fields))
        except Rejected as error:
            if "url" in str(error).lower():
                raise
            raise DeliveryError(f"QQ takes no more until you write to the bot: {error}", closed=True) from None

    def _media(self, user: str, upload: Upload) -> dict[str, Any]:
        kind: dict[str, Any] = (
            {"file_type": IMAGE} if upload.is_image else {"file_type": FILE, "file_name": upload.name}
        )
        fields = kind | {"file_data": base64.b64encode(upload.content).decode(), "srv_send_msg": False}
        stored = self._call("POST", f"{user}/files", fields, calls.UPLOAD_TIMEOUT)
        # QQ wants some content even with a file.
        return {"msg_type": MEDIA, "content": " ", "media": {"file_info": stored["file_info"]}}

    @property
    def _credentials(self) -> str:
        return self.connector.address.bot_token or ""

    def _token(self) -> str:
        token, renew_at = _tokens.get(self._credentials, ("", 0))
        if time.time() < renew_at:
            return token
        app, _, secret = self._credentials.partition(":")
        # QQ's sandbox gives no tokens of its own.
        api = self.connector.api or API
        server = TOKEN_API if (urlsplit(api).hostname or "").endswith(".sgroup.qq.com") else api
        fields = {"appId": app, "clientSecret": secret}
        response, body = calls.request("POST", f"{server}/app/getAppAccessToken", json=fields)
        if "access_token" not in body:
            advice = "Add the connector again with the bot's present AppSecret." if response.status_code < 429 else ""
            raise DeliveryError(
                f"QQ gave no access token: HTTP {response.status_code} {body.get('message', '')}. {advice}",
                wait=retry_after(response.headers.get("Retry-After")),
            )
        given = calls.parse(AccessToken, body)
        _tokens[self._credentials] = given.access_token, time.time() + given.expires_in - RENEW_SECONDS
        return given.access_token

    def _call(
        self, method: str, path: str, fields: dict[str, Any] | None = None, timeout: float = calls.TIMEOUT
    ) -> dict[str, Any]:
        for _ in range(2):
            token = self._token()
            url, headers = f"{self.connector.api or API}{path}", {"Authorization": f"QQBot {token}"}
            response, body = calls.request(method, url, timeout, json=fields, headers=headers)
            status, code = response.status_code, body.get("code") or body.get("err_code")
            if not (is_expired := status == 401 or code == _BAD_TOKEN):
                break
            _tokens.pop(self._credentials, None)
        if (response.is_success and body and not code) or code in _UNDER_REVIEW:
            return body
        reason = f"HTTP {status} {calls.without([token], body.get('message', 'with no answer of QQ'))} (code {code})."
        if code and status < 429 and not is_expired:
            raise Rejected(reason, code)
        raise DeliveryError(reason, wait=retry_after(response.headers.get("Retry-After")))


def _text(notification: Notification) -> str:
    text = fit_message(notification.text, notification.tail, MAX_TEXT, utf16_length)
    # QQ refuses links that the bot's owner has not registered. With a full-width stop an address is no link.
    return _DOT_IN_ADDRESS.sub("．", text) if notification.refusals else text


def _quote_id(sent: dict[str, Any]) -> str | None:
    return str((sent.get("ext_info") or {}).get("ref_idx") or "") or None
