"""Send a connector's pending notifications. Each stays in the outbox until the service accepts it."""

import logging
import time

from ds_jupyter.core import secrets
from ds_jupyter.core.text import shorten
from ds_jupyter.notifications import attachments, backlog, outbox, questions, quests, registry, wording
from ds_jupyter.notifications.channels import channel_for
from ds_jupyter.notifications.channels.base import Channel, Upload
from ds_jupyter.notifications.outbox import Backoff, MessageId, Notification, Outbox, SentMessage, Thread
from ds_jupyter.notifications.registry import Connector
from ds_jupyter.notifications.retry import DeliveryError, backoff

# Telegram and Slack put up with a short burst, and then want no more than one message a second.
BURST, PAUSE_SECONDS = 5, 1
# A service that waits for the user to write is also asked again after this long.
CLOSED_SECONDS = 3600
_log = logging.getLogger(__name__)


def send_due(name: str) -> None:
    count = 0
    while True:
        connector = registry.find(name)
        channel = channel_for(connector) if connector.bot else None
        box = _prepare(connector, channel)
        if (notification := box.due(time.time())) is None:
            return
        _attempt(connector, channel, box, notification)
        if (count := count + 1) >= BURST:
            time.sleep(PAUSE_SECONDS)


def _prepare(connector: Connector, channel: Channel | None) -> Outbox:
    """Return the outbox, condensed if replies are limited. Only the sender does that, so none is in flight."""
    if not channel or not channel.window:
        return outbox.read(connector.name)
    with outbox.edit(connector.name) as box:
        for target in connector.targets:
            box.pending = backlog.condense(
                box.pending, target, channel.window.left(box.threads.get(target), time.time())
            )
        if notification := box.due(time.time()):
            notification.was_tried = True
    return box


def _attempt(connector: Connector, channel: Channel | None, before: Outbox, notification: Notification) -> None:
    name, target, thread = connector.name, notification.target, before.threads.get(notification.target)
    upload = attachments.upload_for(notification) if channel and notification.is_attachment else None
    worded = _up_to_date(notification, connector.speaking(before.language))
    if target not in connector.targets or not worded or (notification.is_attachment and not upload):
        with outbox.edit(name) as box:
            # The chats may have been changed since the connector and the outbox were read.
            is_redirected = any(each.id == notification.id and each.target != target for each in box.pending)
            if is_redirected or registry.find(name) != connector:
                return
            box.discard(notification.id)
        _log.info("%s: dropped %s, whose question, file or chat is gone.", name, notification)
        return
    left = channel.window.left(thread, time.time()) if channel and channel.window else None
    if left == 1:
        notice = connector.speaking(before.language).say("More may have to wait until you write, such as /status.")
        worded = worded.model_copy(update={"tail": f"{notice}\n{worded.tail}".rstrip()})
    try:
        message_id = _send(connector, channel, worded, None if left == 0 else thread, upload)
    except DeliveryError as error:
        with outbox.edit(name) as box:
            # If the user has written meanwhile, there is nothing to wait for.
            wait = 0 if error.closed and box.threads.get(target) != thread else _failed(box, notification, error)
        _log.warning("%s: %s failed, next try in %.0f s: %s", name, notification, wait, error_text(error))
        return
    with outbox.edit(name) as box:
        _delivered(box, notification, message_id, connector)
        if thread and left and box.threads.get(target) == thread:
            box.threads[target].replies += 1
        if connector.has_minute_limit(target):
            box.recent[target] = [*box.recent.get(target, []), time.time()][-outbox.MAX_PER_MINUTE :]
    _log.info("%s: sent %s.", name, notification)


def _up_to_date(notification: Notification, connector: Connector) -> Notification | None:
    """A question that has waited gives the time that is left now. None if it is no longer open."""
    about = notification.about
    if not about or not about.question or not (store := quests.open_quest(about.uid)):
        return notification
    state = store.state
    if not (asked := next((each for each in state.open_questions if each.id == about.question), None)):
        return None
    if not asked.decides_at:
        return notification
    anew = questions.notification_for(state, asked, connector.speaking(wording.language_of(state.goal)))
    return notification.model_copy(update={"text": anew.text, "tail": anew.tail})


def _send(
    connector: Connector,
    channel: Channel | None,
    notification: Notification,
    thread: Thread | None,
    upload: Upload | None,
) -> MessageId | None:
    mask = secrets.masker()
    notification = notification.model_copy(update={"text": mask(notification.text), "tail": mask(notification.tail)})
    try:
        if channel:
            return channel.send(notification, thread, upload)
        from ds_jupyter.notifications import apprise_client

        apprise_client.send(connector, notification)
    except DeliveryError:
        raise
    except Exception as error:  # noqa: BLE001 - whatever a service or a plugin did, the notification is retried
        raise DeliveryError(f"{type(error).__name__}: {error}") from None
    return None


def error_text(error: Exception) -> str:
    """Format an error. It is masked before it is cut, since half a token would not be recognised."""
    return shorten(" ".join(secrets.masker()(str(error)).split()), 300)


def _delivered(box: Outbox, notification: Notification, message_id: MessageId | None, connector: Connector) -> None:
    box.discard(notification.id)
    box.backoffs.pop(notification.target, None)
    if notification.kind != "retraction":
        box.delivered, box.delivered_at = box.delivered + 1, time.time()
    if not box.backoffs and not any(each.refusals for each in box.pending):
        box.last_error = None
    if (about := notification.about) and connector.bot:
        sent = SentMessage(
            target=notification.target,
            message_id=message_id,
            about=about,
            has_buttons=bool(notification.buttons) and connector.has_buttons,
            at=time.time(),
        )
        box.sent = [*box.sent[1 - outbox.MAX_SENT :], sent]


def _failed(box: Outbox, notification: Notification, error: DeliveryError) -> float:
    """Record a failure, and return the seconds until the next attempt."""
    box.last_error, now, target = error_text(error), time.time(), notification.target
    if (error.refused or notification.is_attachment) and not error.wait and not error.closed:
        # The others go past it.
        for each in box.pending:
            if each.id == notification.id:
                each.refusals += 1
                each.not_before = now + backoff(each.refusals)
        return backoff(notification.refusals + 1)
    failures = earlier.failures + 1 if (earlier := box.backoffs.get(target)) else 1
    at = now + (
        outbox.KEEP_SECONDS if error.gone else CLOSED_SECONDS if error.closed else error.wait or backoff(failures)
    )
    box.backoffs[target] = Backoff(
        error=box.last_error, failures=failures, retry_at=at, is_limit=bool(error.wait), is_closed=error.closed
    )
    return at - now
