"""A loopback server that implements OpenAI's chat API with scripted responses.

    with ScriptedModel(lambda request: '{"score": 5}') as model:
        judge = model.create_judge(project)

The script receives each `ScriptedRequest`. It returns text, JSON data, a `ScriptedCompletion`, a
`ScriptedFailure` or a `ScriptedHang`.
"""

import json
import math
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class ScriptedRequest:
    body: dict
    headers: dict

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def judge_input(self):
        """The JSON document in the last message: the judge's input."""
        return json.loads(self.body["messages"][-1]["content"])


@dataclass
class ScriptedCompletion:
    text: str
    # (token, {candidate: probability}) pairs; sent only if the request asks for logprobs.
    tokens: list | None = None
    finish_reason: str = "stop"
    usage: tuple = (100, 20)


@dataclass
class ScriptedFailure:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


class ScriptedHang:
    """A response that never completes. It sends nothing, or with `trickle` a space every 20 ms."""

    def __init__(self, trickle=False):
        self.trickle = trickle


def build_score_completion(score, candidates=None, reason="scripted"):
    """Build a G-Eval completion. `candidates` maps score tokens to their probabilities."""
    prefix = json.dumps({"reason": reason, "score": 0}).removesuffix("0}")
    tokens = [(token, {token: 1.0}) for token in re.findall(r"\w+|\W", prefix)]
    tokens += [(str(score), candidates or {str(score): 1.0}), ("}", {"}": 1.0})]
    return ScriptedCompletion(f"{prefix}{score}}}", tokens)


def build_verdicts_response(*labels):
    entries = [
        {"statement": number, "reason": f"It is {label}.", "source": 1, "verdict": label}
        for number, label in enumerate(labels, start=1)
    ]
    return {"verdicts": entries}


def build_passing_judge_response(request):
    """Mark every statement as supported, return steps if requested, and give a score of 5."""
    if '"steps"' in request.instructions:
        return {"steps": ["Read the answer.", "Compare it with the criteria."]}
    if '"verdicts"' in request.instructions:
        return build_verdicts_response(*["supported"] * len(request.judge_input["statements"]))
    return build_score_completion(5) if '"score"' in request.instructions else "OK"


def build_logprobs(tokens):
    def build_entry(token, probability):
        logprob = math.log(probability) if probability else -9999
        return {"token": token, "logprob": logprob, "bytes": list(token.encode())}

    return [
        build_entry(token, candidates.get(token, 0))
        | {"top_logprobs": [build_entry(*candidate) for candidate in candidates.items()]}
        for token, candidates in tokens
    ]


class ScriptedModel:
    def __init__(self, script=build_passing_judge_response, port=0):
        self.script = script
        self.requests = []
        # If set, /v1/completions echoes a text with this function's logprob for each word.
        self.logprob_function = None
        self.max_concurrency = 0
        self._active_requests = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def create_judge(self, project, name="scripted", **fields):
        """Save a judge that calls this server, at $1 (input) and $5 (output) per million tokens."""
        from evals.scoring.models import Judge

        defaults = {"model": "scripted-1", "input_price": 1.0, "output_price": 5.0}
        return Judge.objects.create(
            project=project, name=name, base_url=self.url, allow_private=True, **defaults | fields
        )

    def _handle_request(self, request):
        with self._lock:
            self.requests.append(request)
            self._active_requests += 1
            self.max_concurrency = max(self.max_concurrency, self._active_requests)
        try:
            return self.script(request)
        finally:
            with self._lock:
                self._active_requests -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/completions" and (logprob_of := self.server.model.logprob_function):
            words = [*body["prompt"].split(), "."]
            logprobs = {"tokens": words, "token_logprobs": [None, *map(logprob_of, words[1:])]}
            choice = {"text": body["prompt"] + ".", "logprobs": logprobs}
            return self._send_json(200, {"choices": [choice]})
        if self.path.partition("?")[0] != "/v1/chat/completions":
            return self._send_json(404, {"error": {"message": "No such path."}})
        reply = self.server.model._handle_request(ScriptedRequest(body, dict(self.headers)))
        if isinstance(reply, ScriptedHang):
            return self._block_response(reply.trickle)
        if isinstance(reply, ScriptedFailure):
            return self._send_json(
                reply.status, {"error": {"message": reply.message}}, reply.headers
            )
        if not isinstance(reply, ScriptedCompletion):
            reply = ScriptedCompletion(reply if isinstance(reply, str) else json.dumps(reply))
        return self._send_json(200, _build_completion_body(reply, body))

    def _send_json(self, status, data, headers=()):
        content = json.dumps(data).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(content)

    def _block_response(self, trickle):
        if trickle:
            self.send_response(200)
            self.end_headers()
        while not self.server.model._closing.wait(0.02):
            if trickle:
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass


def _build_completion_body(reply, body):
    include_logprobs = reply.tokens is not None and body.get("logprobs")
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": reply.text},
        "logprobs": {"content": build_logprobs(reply.tokens)} if include_logprobs else None,
        "finish_reason": reply.finish_reason,
    }
    prompt, completion = reply.usage
    usage = {"prompt_tokens": prompt, "completion_tokens": completion}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [choice],
        "usage": usage | {"total_tokens": prompt + completion},
    }
