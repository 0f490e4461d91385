"""An HTTP client for one chat completion, with time and size limits, and its error types."""

import json
import time
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import httpx2
from pydantic import BaseModel, Field, ValidationError

from evals.core.types import RawScore
from sluiceway.common.errors import InputError
from sluiceway.common.http_client import AddressRejected
from sluiceway_sdk.text import sanitize_text

MAX_REPLY_BYTES = 16 * 2**20
TOP_LOGPROBS = 10


class JudgeError(InputError):
    """The judge gave no usable verdict. The message is safe to show."""


class InvalidReplyError(JudgeError):
    pass


class JudgeRejectedError(JudgeError):
    """The endpoint rejected the request with status 400, 403 or 422."""


class JudgeUnavailableError(JudgeError):
    """A transient failure; the request can be retried."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class JudgeTimeoutError(JudgeUnavailableError):
    pass


class BudgetExhaustedError(JudgeError):
    pass


class TokenCandidate(BaseModel):
    token: str
    logprob: float | None = None


class CompletionToken(TokenCandidate):
    bytes: list[Annotated[int, Field(ge=0, le=255)]] | None = None
    top_logprobs: list[TokenCandidate] | None = None


class ChatReply(BaseModel):
    text: str
    tokens: list[CompletionToken] | None = None
    truncated: bool = False
    input_tokens: int | None = Field(default=None, ge=0, lt=2**31)
    output_tokens: int | None = Field(default=None, ge=0, lt=2**31)
    cost_usd: float | None = 0.0


@dataclass(frozen=True)
class ChatRequest:
    """`parse_reply` converts a reply to JSON data, or raises `InvalidReplyError` to retry."""

    messages: Sequence[Mapping[str, str]]
    parse_reply: Callable[[ChatReply], Any]
    schema: Mapping[str, Any] | None = None
    temperature: float = 0.0
    logprobs: bool = False
    max_tokens: int = 1024
    # Distinguishes repeated samples of one request in the cache.
    sample_index: int = 0
    # Requests the logprobs of the last message's own tokens, which few endpoints support.
    echo: bool = False


# Yields batches of requests, receives their parsed replies, and returns the score.
RequestGenerator = Generator[list[ChatRequest], list[Any], RawScore]


def build_request_body(
    model: str, request: ChatRequest, rejected_parameters: Collection[str] = ()
) -> dict[str, Any]:
    if request.echo:
        prompt = request.messages[-1]["content"]
        return {"model": model, "prompt": prompt, "echo": True, "logprobs": 1, "max_tokens": 1}
    body: dict[str, Any] = {"model": model, "messages": list(request.messages)}
    body["max_completion_tokens" if "max_tokens" in rejected_parameters else "max_tokens"] = (
        request.max_tokens
    )
    if "temperature" not in rejected_parameters:
        body["temperature"] = request.temperature
    if request.logprobs and "logprobs" not in rejected_parameters:
        body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    if request.schema is not None and "response_format" not in rejected_parameters:
        schema = {"name": "verdict", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def find_parameter_to_drop(body: Mapping[str, Any], error_message: str) -> str | None:
    """Return the optional parameter that `error_message` mentions, or else the likeliest cause."""
    if "echo" in body:
        return None
    error_message = error_message.casefold()
    keywords = {
        "logprobs": ("logprob",),
        "temperature": ("temperature",),
        "response_format": ("response_format", "json_schema", "structured output"),
        "max_tokens": ("max_completion_tokens",),
    }
    mentioned = [
        name for name, words in keywords.items() if any(word in error_message for word in words)
    ]
    return next((name for name in (*mentioned, "logprobs", "temperature") if name in body), None)


def request_completion(
    client: httpx2.Client, base_url: str, api_key: str, body: Mapping[str, Any], timeout: float
) -> ChatReply:
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    if api_key:
        headers["Authorization"] = f"Bearer {api_key}"
    url = httpx2.URL(base_url)
    route = "/completions" if "echo" in body else "/chat/completions"
    url = url.copy_with(path=url.path.rstrip("/") + route)
    deadline = time.monotonic() + timeout
    try:
        with client.stream("POST", url, content=json.dumps(body), headers=headers) as response:
            content = _read_body(deadline, response)
    except httpx2.TimeoutException as error:
        raise JudgeTimeoutError(f"The judge did not answer within {timeout:g} seconds.") from error
    except httpx2.HTTPError as error:
        raise JudgeUnavailableError(
            f"The judge could not be reached ({type(error).__name__})."
        ) from error
    except AddressRejected as error:
        raise JudgeUnavailableError(str(error)) from error
    if not response.is_success:
        raise _build_http_error(response, content, api_key)
    return _parse_echo_response(content) if "echo" in body else _parse_chat_response(content)


def _read_body(deadline: float, response: httpx2.Response) -> bytes:
    # httpx2 applies its timeout to each read, so a slow stream would otherwise never time out.
    content = bytearray()
    for chunk in response.iter_raw():
        content += chunk
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("The response body was incomplete at the deadline.")
        if len(content) > MAX_REPLY_BYTES:
            raise JudgeError(f"The judge's reply is larger than {MAX_REPLY_BYTES // 2**20} MiB.")
    return bytes(content)


def _build_http_error(response: httpx2.Response, content: bytes, api_key: str) -> JudgeError:
    status = response.status_code
    if status == 401:  # Providers quote parts of the key in this message.
        return JudgeError("The judge refused the API key (401).")
    try:
        error = json.loads(content)["error"]
        detail = str(error["message"] if isinstance(error, dict) else error)
    except ValueError, LookupError, TypeError, RecursionError:
        detail = content.decode(errors="replace")
    if api_key:
        detail = detail.replace(api_key, "[key]")
    message = f"The judge answered {status}: {' '.join(sanitize_text(detail[:400]).split())}"
    if status in (408, 409, 429) or status >= 500:
        retry_after = response.headers.get("Retry-After", "")
        return JudgeUnavailableError(
            message, float(retry_after) if retry_after.isdecimal() else None
        )
    return JudgeRejectedError(message) if status in (400, 403, 422) else JudgeError(message)


def _parse_echo_response(content: bytes) -> ChatReply:
    try:
        choice = json.loads(content)["choices"][0]
        pairs = zip(choice["logprobs"]["tokens"], choice["logprobs"]["token_logprobs"], strict=True)
        tokens = [CompletionToken(token=token, logprob=logprob) for token, logprob in pairs]
        return ChatReply(text=choice["text"], tokens=tokens, output_tokens=1)
    except ValueError, LookupError, TypeError, RecursionError:
        raise JudgeError("The endpoint gives no logprobs for prompt tokens.") from None


def _parse_chat_response(content: bytes) -> ChatReply:
    try:
        completion = json.loads(content)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        return ChatReply(
            text=choice["message"].get("content") or "",
            tokens=(choice.get("logprobs") or {}).get("content") or None,
            truncated=choice.get("finish_reason") == "length",
            input_tokens=usage.get("prompt_tokens"),
            output_tokens=usage.get("completion_tokens"),
        )
    except ValidationError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise JudgeError(
            "The reply is not a chat completion. Is the address the API's root, such as …/v1?"
        ) from None
