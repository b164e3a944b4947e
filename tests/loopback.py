"""A server on loopback that speaks each provider's wire format, follows a script, and counts requests.

with serving("anthropic", Step(status=429), Step("hi")) as server:
    open_model(server.settings()).ask(request)
"""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kernelwright.models.registry import ModelSettings

KINDS = ("openai", "responses", "anthropic", "google_genai", "ollama")
"""`responses` is OpenAI's Responses API."""


@dataclass
class Step:
    """The answer to one request."""

    text: str = ""
    ending: str | None = "stop"
    """stop, length, refusal, safety or blocked_prompt. None for a stream that just ends."""
    refusal: str = ""
    reasoning: str = ""
    input_tokens: int | None = 10
    """Cached ones too. None for a server that gives no counts."""
    output_tokens: int = 20
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = None
    """Sent whole, in place of a stream."""
    error: object = None
    """Sent inside the stream, after the text."""
    then: str | None = None
    """After the text: `hang` until the client hangs up, `drop` the connection, or `repeat` the text for ever."""
    gap: float = 0.0
    """Seconds between events."""


class Server(ThreadingHTTPServer):
    """The script's last step answers all later requests."""

    def __init__(self, kind, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kind, self.script = kind, list(script)
        self.provider = "openai" if kind == "responses" else kind
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.headers = [], []
        self.waiting, self.hung_up = threading.Semaphore(0), threading.Semaphore(0)
        """Released for each stream that hangs, and for each that the client has closed."""
        self.lock = threading.Lock()

    def entry(self, model="m", options=None, **more):
        """As a pipeline's `model`."""
        options = ({"use_responses_api": True} if self.kind == "responses" else {}) | (options or {})
        return {"name": f"{self.provider}:{model}", "base_url": self.url, "options": options, **more}

    def settings(self, model="m", **more):
        return ModelSettings(**self.entry(model, **more))


@contextmanager
def serving(kind, *script):
    with Server(kind, script) as server:
        pytest.importorskip(f"langchain_{server.provider}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server, self.close_connection = self.server, True
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(asked)
            server.headers.append(self.headers)
            step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        try:
            if step.body is not None or step.status != 200:
                self._whole(step)
            else:
                self._stream(step, asked)
        except OSError:
            server.hung_up.release()

    def _begin(self, step, headers):
        self.send_response(step.status)
        for name, value in (headers | step.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def _whole(self, step):
        error = step.text if self.server.kind == "ollama" else {"code": step.status, "message": step.text}
        body = {"error": error} if step.body is None else step.body
        data = (
            body if isinstance(body, str) else json.dumps(body, indent=None if self.server.kind == "ollama" else 1)
        ).encode()
        self._begin(step, {"Content-Type": "application/json", "Content-Length": len(data)})
        self.wfile.write(data)

    def _stream(self, step, asked):
        kind = self.server.kind
        if step.then == "hang" and not step.text:
            return self._hang()
        content_type = "application/x-ndjson" if kind == "ollama" else "text/event-stream"
        self._begin(step, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})
        opening, piece, closing, error = _FORMATS[kind](step, asked)
        self._send(step, *opening, *(piece(step.text[at : at + 16]) for at in range(0, len(step.text), 16)))
        while step.then == "repeat":
            self._send(step, piece(step.text))
        if step.then:
            return self._hang() if step.then == "hang" else None
        self._send(step, *([error] if step.error else closing if step.ending else []))
        return self.wfile.write(b"0\r\n\r\n")

    def _hang(self):
        self.server.waiting.release()
        self.rfile.read(1)
        self.server.hung_up.release()

    def _send(self, step, *events):
        for event in events:
            time.sleep(step.gap)
            data = event if isinstance(event, str) else json.dumps(event)
            name = f"event: {event['type']}\n" if self.server.kind in ("anthropic", "responses") else ""
            line = (f"{data}\n" if self.server.kind == "ollama" else f"{name}data: {data}\n\n").encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def log_message(self, *_):
        pass


# Each format gives the opening events, the event for a piece of text, the closing events, and the error's event.


def _openai(step, asked):
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": asked["model"]}

    def chunk(reason=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    opening = [chunk(role="assistant", content="", reasoning_content=step.reasoning)]
    closing = [chunk(refusal=step.refusal)] if step.refusal else []
    closing.append(chunk({"length": "length", "safety": "content_filter"}.get(step.ending, "stop")))
    if step.input_tokens and asked.get("stream_options", {}).get("include_usage"):
        usage = {
            "prompt_tokens": step.input_tokens,
            "completion_tokens": step.output_tokens,
            "total_tokens": step.input_tokens + step.output_tokens,
            "prompt_tokens_details": {"cached_tokens": step.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": step.reasoning_tokens},
        }
        closing.append(head | {"choices": [], "usage": usage})
    return opening, lambda text: chunk(content=text), [*closing, "[DONE]"], {"error": step.error}


def _responses(step, asked):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": asked["model"], "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    where = {"item_id": "msg_1", "output_index": 0, "content_index": 0, "sequence_number": 1}
    said = {"type": "output_text", "text": step.text, "annotations": []}
    content = [{"type": "refusal", "refusal": step.refusal} if step.refusal else said]
    reason = {"length": "max_output_tokens", "safety": "content_filter"}.get(step.ending)
    status = "incomplete" if reason else "completed"
    final = response | {"status": status, "incomplete_details": reason and {"reason": reason}}
    final["output"] = [{"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": content}]
    final["usage"] = step.input_tokens and {
        "input_tokens": step.input_tokens,
        "output_tokens": step.output_tokens,
        "total_tokens": step.input_tokens + step.output_tokens,
        "input_tokens_details": {"cached_tokens": step.cached_tokens},
        "output_tokens_details": {"reasoning_tokens": step.reasoning_tokens},
    }
    closing = [where | {"type": "response.refusal.done", "refusal": step.refusal}] if step.refusal else []
    return (
        [{"type": "response.created", "response": response | {"status": "in_progress"}}],
        lambda text: where | {"type": "response.output_text.delta", "delta": text, "logprobs": []},
        [*closing, {"type": f"response.{status}", "response": final}],
        {"type": "response.failed", "response": response | {"status": "failed", "error": step.error}},
    )


def _anthropic(step, asked):
    def block(index, kind):
        return {"type": "content_block_start", "index": index, "content_block": {"type": kind, kind: ""}}

    def delta(index, kind, text):
        return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: text}}

    usage = {"input_tokens": (step.input_tokens or 0) - step.cached_tokens}
    usage["cache_read_input_tokens"] = step.cached_tokens
    message = {"id": "1", "type": "message", "role": "assistant", "model": asked["model"], "content": []}
    opening = [{"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}]
    if step.reasoning:
        opening += [block(0, "thinking"), delta(0, "thinking", step.reasoning)]
    ending = {"stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(step.ending, "refusal")}
    if step.refusal:
        ending["stop_details"] = {"type": "refusal", "explanation": step.refusal}
    usage["output_tokens"] = step.output_tokens if step.input_tokens else 0
    usage["output_tokens_details"] = {"thinking_tokens": step.reasoning_tokens}
    closing = [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    error = {"type": "error", "error": step.error}
    return [*opening, block(1, "text")], lambda text: delta(1, "text", text), closing, error


def _google_genai(step, _asked):
    def chunk(text, thought=False, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text, "thought": thought}]}, **more}]}

    last = chunk("", finishReason={"length": "MAX_TOKENS", "safety": "SAFETY"}.get(step.ending, "STOP"))
    if step.ending == "blocked_prompt":
        last = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    if step.input_tokens:
        last["usageMetadata"] = {
            "promptTokenCount": step.input_tokens,
            "cachedContentTokenCount": step.cached_tokens,
            "candidatesTokenCount": step.output_tokens - step.reasoning_tokens,
            "thoughtsTokenCount": step.reasoning_tokens,
            "totalTokenCount": step.input_tokens + step.output_tokens,
        }
    return [chunk(step.reasoning, thought=True)] if step.reasoning else [], chunk, [last], {"error": step.error}


def _ollama(step, asked):
    def chunk(text, **more):
        return {"model": asked["model"], "message": {"role": "assistant", "content": text, **more}, "done": False}

    last = chunk("") | {"done": True, "done_reason": step.ending}
    if step.input_tokens:
        last |= {"prompt_eval_count": step.input_tokens, "eval_count": step.output_tokens}
    return [chunk("", thinking=step.reasoning)] if step.reasoning else [], chunk, [last], {"error": step.error}


_FORMATS = dict(zip(KINDS, (_openai, _responses, _anthropic, _google_genai, _ollama), strict=True))
