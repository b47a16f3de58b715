"""Format a question as a notification, with buttons or the words to type for each answer."""

import time
import zlib

from ds_jupyter.agent.state.events import Answered, Asked
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.core.text import shorten
from ds_jupyter.notifications import wording
from ds_jupyter.notifications.formatting import (
    escape_hidden,
    escape_mentions,
    first_sentences,
    plain_text,
    utf16_length,
)
from ds_jupyter.notifications.outbox import Notification, Origin
from ds_jupyter.notifications.registry import Connector

# With the question and the signature, this stays within one message of any chat.
MAX_SUBJECT = 3000
_COMMANDS = {"once": "/allow", "refuse": "/refuse"}
Choices = list[tuple[str, str]]


def signature(state: State) -> str:
    return f"— {state.id}"


def notification_for(state: State, question: Asked, connector: Connector) -> Notification:
    about = Origin(uid=state.uid, message=question.id, question=question.id, credential=bool(question.credential))
    offered = choices(question, connector)
    if question.credential:
        text, tail = _credential(question, connector)
    elif question.permission:
        text, tail = _approval(question, connector)
    else:
        text, tail = _decision(state, question, connector, code(about))
    buttons = [(label, button_data(state, question, answer)) for label, answer in offered if connector.has_buttons]
    if not connector.has_buttons:
        tail += [f"{label}: {_COMMANDS[answer]} {code(about)}" for label, answer in offered if answer in _COMMANDS]
    return Notification(
        kind="question", text=text, tail="\n".join([*tail, signature(state)]), buttons=buttons, about=about
    )


def choice_made(store: Store, seq: int, answer: Answered, connector: Connector) -> Notification:
    """Say what was taken when nobody answered. It repeats the question, which may never have been sent."""
    state = store.state
    asked = (next(store.journal.entries(at - 1)).event for at, answered_at in state.answer_seqs if answered_at == seq)
    question = next((event.text for event in asked if isinstance(event, Asked)), answer.note)
    text = connector.say(
        "Nobody answered in time, so the quest went on with: {}. The question, now closed, was: {}",
        shorten(_line(answer.choice or ""), 120),
        first_sentences(_line(question), 320),
    )
    about = Origin(uid=state.uid, message=f"event-{seq}")
    return Notification(kind="choice", text=text, tail=signature(state), about=about)


def code(about: Origin) -> str:
    """The digits by which a typed answer names its question, so that it cannot reach one that was asked later."""
    return f"{zlib.crc32(f'{about.uid}:{about.question}'.encode()) % 10_000:04}"


def button_data(state: State, question: Asked, answer: str) -> str:
    """Encode the quest, question and answer in Telegram's 64 bytes, so that a button needs no stored state."""
    return f"{state.uid[:32]}:{state.question_seqs[question.id]}:{answer}"


def choices(question: Asked, connector: Connector) -> Choices:
    """Return each button's label and answer. A chat cannot answer `always`, or approve what it cannot see whole."""
    if not connector.is_two_way:
        return []
    if question.credential or question.permission:
        allow = [(connector.say("Allow once"), "once")] if not question.credential and _is_shown_whole(question) else []
        return [*allow, (connector.say("Refuse"), "refuse")]
    if not _is_shown_whole(question):
        return []
    shown = enumerate(question.options[: connector.profile.options], 1)
    return [(shorten(f"{number}. {_line(option.label)}", 60), str(number)) for number, option in shown]


def _is_shown_whole(question: Asked, limit: int = MAX_SUBJECT) -> bool:
    return utf16_length(escape_mentions(escape_hidden(question.subject[: limit + 1]))) <= limit


def _line(text: str) -> str:
    return " ".join(plain_text(text).split())


def _locally(connector: Connector) -> str:
    return connector.say("Answer in JupyterLab, or with `jupyter ds answer`.")


def _credential(question: Asked, connector: Connector) -> tuple[str, list[str]]:
    name, say = question.credential, connector.say
    how = say("Never send it in a chat. In a terminal, run `jupyter ds key {}`, then `jupyter ds answer once`.", name)
    return f"{say('The quest needs the secret {}.', name)}\n{first_sentences(plain_text(question.text), 320)}", [how]


def _approval(question: Asked, connector: Connector) -> tuple[str, list[str]]:
    asking = connector.say("Approval needed: {}", first_sentences(plain_text(question.text), 400))
    if connector.is_two_way and _is_shown_whole(question):
        return f"{asking}\n\n{escape_hidden(question.subject)}", []
    start = shorten(escape_hidden(question.subject[:1000]), 600 if connector.profile.is_detailed else 120)
    why = connector.say("It is too long to approve from here.") + " " if connector.is_two_way else ""
    return f"{asking}\n\n{start}", [why + _locally(connector)]


def _decision(state: State, question: Asked, connector: Connector, digits: str) -> tuple[str, list[str]]:
    profile, say, tail = connector.profile, connector.say, []
    # What is decided on must not be what is cut, so a long subject takes room from the rest.
    is_tight = bool(question.subject) and not _is_shown_whole(question, MAX_SUBJECT // 2)
    for number, option in enumerate(question.options[: profile.options], 1):
        consequence = first_sentences(_line(option.consequence), 200) if profile.is_detailed and not is_tight else ""
        label = shorten(_line(option.label), 60 if is_tight else 120)
        tail.append(f"{number}. {label}" + (f": {consequence}" if consequence else ""))
    if (more := len(question.options) - profile.options) > 0:
        tail.append(
            say("JupyterLab shows {} more options.", more) if more > 1 else say("JupyterLab shows 1 more option.")
        )
    if question.decides_at and question.options:
        left, first = question.decides_at - time.time(), shorten(_line(question.options[0].label), 120)
        tail.append(
            say("With no answer in {}, it goes on with: {}.", wording.duration(left, connector.language), first)
            if left >= 1
            else say("The time to answer is up. With no answer first, it goes on with: {}.", first)
        )
    if not connector.is_two_way:
        tail.append(_locally(connector))
    elif not choices(question, connector):
        tail.append(say("Reply to this message."))
    elif connector.has_buttons:
        tail.append(say("Press a button, or reply."))
    else:
        tail.append(say("Send an option's number, or reply in words. With several open: /answer {} NUMBER", digits))
    limit = 200 if is_tight else 400 if question.subject else 1500 if profile.is_detailed else 600
    asking = say("Decision needed: {}", first_sentences(plain_text(question.text), limit))
    if not question.subject:
        return asking, tail
    is_shown = connector.is_two_way and _is_shown_whole(question)
    return (f"{asking}\n\n{escape_hidden(question.subject)}", tail) if is_shown else (asking, [_locally(connector)])
