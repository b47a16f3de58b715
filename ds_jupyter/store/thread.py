"""The thread: the events that a person reads as messages."""

from ds_jupyter.store import events
from ds_jupyter.store.chain import Entry
from ds_jupyter.store.state import Message, State


def message_of(entry: Entry) -> Message | None:
    id, at = f"event-{entry.seq}", entry.at
    match event := entry.event:
        case events.MailQueued():
            return Message(id=event.id, role="user", kind="message", text=event.text, at=at)
        case events.Replied(reply=reply) if reply.text.strip():
            kind = "progress" if reply.calls else "answer"
            return Message(id=id, role="agent", kind=kind, text=reply.text.strip(), at=at)
        case events.Posted():
            return Message(id=id, role=event.role, kind=event.kind, text=event.text, at=at)
        case events.Asked():
            options = (f"{n}. {o.label}: {o.consequence}".rstrip(": ") for n, o in enumerate(event.options, 1))
            text = "\n".join(filter(None, [event.text, event.subject, *options]))
            kind = "approval" if event.permission else "decision_request"
            return Message(id=event.id, role="agent", kind=kind, text=text, at=at)
        case events.Answered(choice=str(choice)):
            text = f"{choice}: {event.note}" if event.note else choice
            return Message(id=id, role="user", kind="answer", text=text, at=at)
        case events.Halted(halt="completed"):
            return Message(id=id, role="agent", kind="milestone", text=event.reason, at=at)
        case events.Halted() | events.Faulted():
            return Message(id=id, role="runtime", kind="notice", text=event.reason, at=at)
    return None


def with_status(message: Message, state: State) -> Message:
    if message.kind == "message":
        return message.model_copy(update={"status": "queued" if message.id in state.unread else "read"})
    if message.id in state.questions:
        return message.model_copy(update={"status": "open"})
    return message
