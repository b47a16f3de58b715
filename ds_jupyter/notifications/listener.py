"""Listen to a two-way chat. A message is handled before it is confirmed, so a crash repeats it and never loses it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing

from ds_jupyter.errors import DsError, explain_os_error
from ds_jupyter.notifications import chat, outbox, registry, wording
from ds_jupyter.notifications.channels import channel_for
from ds_jupyter.notifications.channels.base import CLOCK_SLACK, Channel, Inbound
from ds_jupyter.notifications.gaps import Gaps
from ds_jupyter.notifications.outbox import Notification, Offset, Outbox, Thread
from ds_jupyter.notifications.registry import Connector
from ds_jupyter.notifications.retry import DeliveryError, backoff
from ds_jupyter.notifications.sender import error_text

MAX_PAUSE = 60
_log = logging.getLogger(__name__)


def listen(name: str, is_wanted: Callable[[], bool]) -> None:
    failures, channel = 0, None
    while is_wanted() and (connector := registry.find(name)).is_two_way:
        channel = channel if channel and channel.connector == connector else channel_for(connector)
        try:
            poll(channel, is_wanted)
            failures = 0
        except DeliveryError as error:
            failures += 1
            with outbox.edit(name) as box:
                if box.listen_error != error_text(error):
                    _log.warning("%s: cannot hear replies: %s", name, error_text(error))
                box.listen_error = error_text(error)
            until = time.monotonic() + (error.wait or min(backoff(failures), MAX_PAUSE))
            while time.monotonic() < until and is_wanted() and registry.find(name) == connector:
                time.sleep(0.5)


def poll(channel: Channel, is_wanted: Callable[[], bool]) -> None:
    asked = channel.connector
    with outbox.edit(asked.name) as box:
        offset, has_failed = box.offset, bool(box.listen_error)
        gaps = Gaps(asked, box.connected_at)
    with closing(gaps), closing(channel.receive(offset)) as updates:
        for update in updates:
            # The connector may have changed during the wait. What is not confirmed comes again.
            connector = registry.find(asked.name)
            is_same = connector.address.bot_token == asked.address.bot_token and connector.api == asked.api
            if not connector.is_two_way or not is_same:
                return
            gaps.note(update, connector)
            if update.message:
                _handle(channel, connector, update.message, update.offset)
            if has_failed or (not update.message and update.offset != offset):
                with outbox.edit(asked.name) as box:
                    if box.listen_error:
                        _log.info("%s: hears replies again.", asked.name)
                    box.offset, box.listen_error = update.offset, None
            offset, has_failed = update.offset, False
            if not is_wanted():
                return


def _handle(channel: Channel, connector: Connector, message: Inbound, offset: Offset) -> None:
    box = outbox.read(connector.name)
    is_pairing = box.pairing is not None and box.pairing.accepts(message.text, time.time())
    if is_pairing and not connector.targets:
        connector.address.chats = [str(message.chat)]
        registry.save(connector)
    target = _target(connector, box, message)
    is_allowed = target is not None and (not connector.users or message.sender in connector.users)
    is_new = message.key not in box.heard and (message.pressed is not None or message.at >= box.since - CLOCK_SLACK)
    language = (wording.language_of(message.text) if message.pressed is None else None) or box.language
    notifications: list[Notification] = []
    chosen = None
    if target and is_allowed and is_new and not message.is_aside:
        conversation = chat.Conversation(channel, connector.speaking(language), box, message, target)
        notifications, chosen = [conversation.welcome()] if is_pairing else _respond(conversation), conversation.chosen
    outcome = "handled" if notifications else "ignored" if is_allowed else "ignored (not on the list)"
    _log.info("%s: %s a message from chat %s.", connector.name, outcome, message.chat)
    with outbox.edit(connector.name) as box:
        if box.bot != connector.bot:
            return
        box.offset = offset
        if target is None:
            box.stranger = f"{message.chat}:{message.topic}" if message.topic else message.chat
        elif notifications:
            box.heard = [*box.heard[1 - outbox.MAX_HEARD :], message.key]
            box.heard_at, box.language, box.pairing = time.time(), language, None
            box.chosen |= {target: chosen} if chosen else {}
            if message.thread:
                box.open_thread(target, Thread(token=message.thread, at=min(message.at, time.time())))
            for notification in notifications:
                box.post(notification.model_copy(update={"topic": message.topic}), [target])
    if message.pressed is not None and notifications:
        channel.acknowledge(message, notifications[0].text)


def _target(connector: Connector, box: Outbox, message: Inbound) -> str | None:
    if (target := message.target_among(connector.targets)) or message.pressed is None:
        return target
    # The message under a button may be given as inaccessible, and then names no topic.
    sent = box.find_sent(message.quoted_id, message.is_in_chat)
    return sent.target if sent and sent.target in connector.targets else None


def _respond(conversation: chat.Conversation) -> list[Notification]:
    try:
        return conversation.respond()
    except DsError as error:
        return [chat.reply(error_text(error))]
    except OSError as error:
        return [chat.reply(conversation.connector.say("That went wrong: {}", explain_os_error(error)))]
