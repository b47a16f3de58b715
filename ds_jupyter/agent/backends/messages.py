"""Between the journal's conversation and pydantic-ai's messages. The journal holds none of its types."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import JsonValue, ValidationError
from pydantic_ai import messages as ai

from ds_jupyter.agent.conversation import Turn
from ds_jupyter.store.events import Prompted, Replied
from ds_jupyter.store.records import CallUsage, Reply, ToolCall


def to_messages(instructions: str, turns: Sequence[Turn], quest: Path) -> list[ai.ModelMessage]:
    messages: list[ai.ModelMessage] = []
    parts: list[ai.ModelRequestPart] = [ai.SystemPromptPart(instructions)]
    calls: list[ToolCall] = []
    for turn in turns:
        if isinstance(turn, Prompted):
            if text := f"{turn.opening}\n\n{turn.text}".strip():
                # Some chat templates refuse two user messages in a row.
                earlier = [parts.pop().content] if parts and isinstance(parts[-1], ai.UserPromptPart) else []
                parts.append(ai.UserPromptPart("\n\n".join([*map(str, earlier), text])))
        elif isinstance(turn, Replied):
            calls = list(turn.reply.calls)
            # Providers refuse an empty message, so a reply with nothing in it is left out.
            if calls or turn.reply.text.strip():
                messages += [ai.ModelRequest(parts), _response(turn.reply)]
                parts = []
        else:
            call = calls.pop(0)
            image = quest / turn.image if turn.image else None
            content = [turn.text, ai.BinaryContent.from_path(image)] if image and image.is_file() else turn.text
            parts.append(
                ai.ToolReturnPart(call.name, content if turn.outcome == "ok" else f"Error: {turn.text}", call.id)
            )
    return [*messages, ai.ModelRequest(parts)]


def _response(reply: Reply) -> ai.ModelMessage:
    if reply.native:
        with suppress(ValidationError):
            return ai.ModelMessagesTypeAdapter.validate_json(json.dumps([reply.native]))[0]
    parts: list[ai.ModelResponsePart] = [ai.TextPart(reply.text)] if reply.text.strip() else []
    return ai.ModelResponse([*parts, *(ai.ToolCallPart(c.name, _sendable(c.arguments), c.id) for c in reply.calls)])


def _sendable(arguments: str) -> str:
    """A provider refuses a conversation that holds broken JSON, even if its own model wrote that."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(arguments), dict):
            return arguments
    return "{}"


def to_reply(response: ai.ModelResponse, usage: CallUsage) -> Reply:
    calls = [
        ToolCall(
            id=call.tool_call_id,
            name=call.tool_name,
            arguments=call.args if isinstance(call.args, str) else json.dumps(call.args or {}),
        )
        for call in response.tool_calls
    ]
    native: JsonValue = None
    signed = any(
        isinstance(part, ai.ThinkingPart) or getattr(part, "provider_details", None) for part in response.parts
    )
    if signed and all(_sendable(call.arguments) == call.arguments for call in calls):
        (whole,) = ai.ModelMessagesTypeAdapter.dump_python([response], mode="json")
        native = {
            key: whole[key]
            for key in ("kind", "parts", "model_name", "provider_name", "canonical_system")
            if key in whole
        }
    return Reply(text=response.text or "", calls=calls, usage=usage, native=native)
