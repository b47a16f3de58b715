"""Each hosted provider's own protocol, spoken by a stand-in on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ds_jupyter import Quest

ARGUMENTS = {"path": "a.py"}


def anthropic(first):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": []}
    yield {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": "Hello."}])]
    if first:
        thinking = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "c2lnbmVk"}]
        arguments = [{"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}]
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, thinking),
            ({"type": "tool_use", "id": "t1", "name": "read_file", "input": {}}, arguments),
        ]
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": "tool_use" if first else "end_turn"}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def google(first):
    call = {"functionCall": {"name": "read_file", "args": ARGUMENTS}, "thoughtSignature": "c2lnbmVk"}
    yield {
        "candidates": [
            {"content": {"role": "model", "parts": [call if first else {"text": "Hello."}]}, "finishReason": "STOP"}
        ],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 7, "totalTokenCount": 107},
        "modelVersion": "gemini-3.8-flash",
    }


def openai(first):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-6.1-sol", "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2lnbmVk"}
    call = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "t1",
        "name": "read_file",
        "arguments": json.dumps(ARGUMENTS),
    }
    for index, item in enumerate([reasoning, call] if first else []):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    if not first:
        yield {
            "type": "response.output_text.delta",
            "item_id": "m",
            "output_index": 0,
            "content_index": 0,
            "delta": "Hello.",
        }
    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
    yield {"type": "response.completed", "response": response | {"status": "completed", "usage": usage}}


@pytest.fixture
def provider(request):
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append((str(self.headers), self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in request.param(len(seen) == 1):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}", seen
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("provider", "key", "address"),
    [
        (anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        (openai, "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        (google, "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ],
    indirect=["provider"],
    ids=["anthropic", "openai", "google"],
)
def test_a_key_is_enough_for_a_tool_call_with_its_signed_reasoning_and_cost(
    project, provider, key, address, monkeypatch
):
    url, seen = provider
    monkeypatch.setenv(key, "stand-in-key-0123")
    monkeypatch.setenv(address, url)
    (project / "a.py").write_text("answer = 42")
    quest = Quest.start("goal")
    quest.say("Read it")
    info = quest.wait().info()

    assert (info.status, quest.thread()[-1].text) == ("idle", "Hello."), info.reason
    headers, body = seen[1]
    assert "stand-in-key-0123" in headers
    assert "answer = 42" in body
    assert "c2lnbmVk" in body
    assert (info.usage.input_tokens, info.usage.output_tokens) == (200, 14)
    assert info.usage.cost > 0
    assert ("cache_control" in body) == ("ANTHROPIC" in key)


def test_ollama_needs_no_key(project, model, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", model.url)
    model.script("Hello.")
    quest = Quest.start("goal", model="ollama:scripted")
    # The address comes from the quest's record, whoever wakes the worker.
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{model.url}/elsewhere")
    quest.say("Hi")
    assert quest.wait().thread()[-1].text == "Hello."
    assert model.paths == ["/v1/chat/completions"]
