"""Answer a quest's question from a chat: by a button, or where there are none by typing."""

import re

from ds_jupyter.agent import steering
from ds_jupyter.agent.state.events import Asked
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.errors import DsError
from ds_jupyter.notifications import outbox, questions, quests
from ds_jupyter.notifications.channels.base import CLOCK_SLACK, Inbound
from ds_jupyter.notifications.outbox import Origin, Outbox
from ds_jupyter.notifications.registry import Connector
from ds_jupyter.runtime.upkeep import follow_up

_WORDS = {"allow": "once", "允许": "once", "refuse": "refuse", "拒绝": "refuse"}
_CODED = re.compile(r"/?(allow|refuse|允许|拒绝) *(\d{4})|/?(?:answer|回答) *(\d{4}) +(\d{1,2})", re.IGNORECASE)
# The quest, and the label of the answer that it was given.
Given = tuple[Store, str]


def press(connector: Connector, data: str) -> Given:
    prefix, _, rest = data.partition(":")
    seq, _, answer = rest.partition(":")
    store = _open(connector, next((uid for uid in quests.roots() if uid[:32] == prefix), ""))
    id = next((id for id, asked_at in store.state.question_seqs.items() if str(asked_at) == seq), None)
    return _give(connector, store, id, answer)


def typed(connector: Connector, box: Outbox, message: Inbound, text: str) -> Given | None:
    """Give the answer that the text spells, or return None if it is none."""
    if found := _CODED.fullmatch(text):
        named = [about for about, _ in _shown(box, message) if questions.code(about) == (found[2] or found[3])]
        if not named:
            raise DsError(connector.say("No open question has that code. /status repeats the open ones."))
        if len(named) > 1:
            raise DsError(connector.say("Two open questions have that code. Answer in JupyterLab."))
        about, answer = named[0], _WORDS[found[1].lower()] if found[1] else found[4]
    elif re.fullmatch(r"[1-9]\d?", text) and (meant := _meant(connector, box, message)):
        about, answer = meant, text
        # If a crash makes the message come again, it must not answer the question after this one.
        with outbox.edit(connector.name) as current:
            current.answering = {message.key: about}
    else:
        return None
    return _give(connector, _open(connector, about.uid), about.question, answer)


def _shown(box: Outbox, message: Inbound) -> list[tuple[Origin, Asked]]:
    """Return the open questions that this chat had been sent when the message was written."""
    abouts = {
        (sent.about.uid, sent.about.question): sent.about
        for sent in box.sent
        if sent.about.question and message.is_in_chat(sent.target) and sent.at <= message.at + CLOCK_SLACK
    }
    stores = filter(None, map(quests.open_quest, {uid for uid, _ in abouts}))
    asked = {(store.state.uid, id): question for store in stores for id, question in store.state.questions.items()}
    return [(about, asked[key]) for key, about in abouts.items() if key in asked]


def _meant(connector: Connector, box: Outbox, message: Inbound) -> Origin | None:
    """Return the decision that a bare number is for: the quoted one, or the only open one."""
    if earlier := box.answering.get(message.key):
        return earlier
    shown = [(about, question) for about, question in _shown(box, message) if not question.permission]
    if sent := box.find_sent(message.quoted_id, message.is_in_chat):
        shown = [each for each in shown if each[0] == sent.about]
    elif message.quoted_id is not None or message.quoted_text:
        shown = [each for each in shown if f"/answer {questions.code(each[0])} " in message.quoted_text]
    if not shown and _follows_closed_question(box, message):
        raise DsError(connector.say("That question is no longer open, so nothing was changed."))
    if not any(question.options for _, question in shown):
        return None
    if len(shown) > 1:
        raise DsError(
            connector.say("Nothing was done: several questions are open. Reply to one, or use its /answer line.")
        )
    return shown[0][0]


def _follows_closed_question(box: Outbox, message: Inbound) -> bool:
    """Whether what it quotes, or else the chat's last message, asks something that is over, and so only looks open."""
    if message.quoted_id is not None or message.quoted_text:
        last = box.find_sent(message.quoted_id, message.is_in_chat)
    else:
        last = next((sent for sent in reversed(box.sent) if message.is_in_chat(sent.target)), None)
    if not last or not last.about.question or not (store := quests.open_quest(last.about.uid)):
        return False
    return last.about.question not in store.state.questions


def _open(connector: Connector, uid: str) -> Store:
    if (store := quests.open_quest(uid)) is None:
        raise DsError(connector.say("That quest is no longer here."))
    return store


def _give(connector: Connector, store: Store, id: str | None, answer: str) -> Given:
    with store.edit() as state:
        if (question := state.questions.get(id or "")) is None:
            raise DsError(connector.say("That question is no longer open, so nothing was changed."))
        labels = {value: label for label, value in questions.choices(question, connector)}
        if answer not in labels:
            raise DsError(connector.say("That is not among the answers offered here, so nothing was changed."))
        steering.answer(store, answer, question.id, connector.source)
    follow_up(store)
    return store, labels[answer]
