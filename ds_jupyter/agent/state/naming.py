"""Keeping the user's words apart from the agent's, since a path that the user names is opened to the sandbox."""

from ds_jupyter.agent.state.events import Answered, Asked, CellChanged, Configured, MailQueued, MailWithdrawn
from ds_jupyter.agent.state.quest import State
from ds_jupyter.journal.chain import Entry


def apply(state: State, entry: Entry) -> None:
    match event := entry.event:
        # Only the user's own start lists grants. An MCP client words its goal itself, and a rerun's is a stranger's.
        case Configured(granted=list()) if not state.environment:
            brief = state.brief
            _note(state, "goal", state.goal, brief.baseline, brief.references, brief.constraints)
        case MailQueued(client_message_id=str(id)) if id in state.questions:
            # The answer follows the question, which is quoted.
            _note(state, event.id, _unless_offered(event.text, state.questions[id]).rpartition("”: ")[2])
        case MailQueued():
            _note(state, event.id, event.text)
        case MailWithdrawn():
            state.users_words.pop(event.id, None)
        case Answered() if event.source != "timeout":
            _note(state, event.id, _unless_offered(event.choice or "", state.questions[event.id]), event.note)
        case CellChanged():
            state.agents_cells.append((event.before or "", event.after))


def _unless_offered(answer: str, question: Asked) -> str:
    is_offered = any(f"”: {answer}".endswith(f"”: {option.label}") for option in question.options)
    return "" if is_offered else answer


def _note(state: State, id: str, *texts: str) -> None:
    if lines := [line for text in texts for line in text.splitlines() if "/" in line]:
        state.users_words[id] = "\n".join(lines)
