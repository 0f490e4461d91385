"""Reads a model's complete or streamed response into text and logprobs."""

import math
from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from sluiceway_sdk.guards.execution import GuardExecutor
from sluiceway_sdk.repetition import RepetitionDetector


@dataclass(frozen=True)
class Completion:
    """A model response, or one chunk of a stream. OpenAI responses and chunks are also accepted."""

    text: str
    logprobs: Sequence[float] | None = None
    truncated: bool = False
    calls_tools: bool = False


def confidence(logprobs: Sequence[float] | None) -> float | None:
    """Return the geometric mean of the token probabilities, or None without valid `logprobs`."""
    if not logprobs or not all(_is_logprob(logprob) for logprob in logprobs):
        return None
    return min(1.0, math.exp(sum(logprobs) / len(logprobs)))


def _is_logprob(value: object) -> bool:
    return isinstance(value, Real) and float(value) <= 1e-6


@dataclass
class CompletionReader:
    response: Any = None
    chunks: list[Completion] = field(default_factory=list)
    repeated_text: str | None = None
    detector: RepetitionDetector = field(default_factory=RepetitionDetector)

    def add_chunk(self, chunk: Any) -> bool:
        """Append `chunk`. Return False if a repetition loop is detected."""
        self.chunks.append(_to_completion(chunk))
        self.repeated_text = self.detector.feed(self.chunks[-1].text)
        return self.repeated_text is None

    def merge_chunks(self) -> Completion:
        content_chunks = [chunk for chunk in self.chunks if chunk.text or chunk.calls_tools]
        # Partial logprobs are discarded: they do not measure confidence in the whole response.
        has_all_logprobs = all(chunk.logprobs for chunk in content_chunks)
        return Completion(
            "".join(chunk.text for chunk in content_chunks),
            [logprob for chunk in self.chunks for logprob in chunk.logprobs or ()]
            if has_all_logprobs
            else None,
            any(chunk.truncated for chunk in self.chunks),
            any(chunk.calls_tools for chunk in self.chunks),
        )


async def read_response(response: Any, runner: GuardExecutor) -> CompletionReader:
    """Read `response` until it ends or starts to repeat, and close it if it is a stream."""
    # Pydantic models are iterable, so check for a complete response first.
    if isinstance(response, str | Completion | dict) or hasattr(response, "choices"):
        reader = CompletionReader(response)
        reader.add_chunk(response)
    else:
        reader = CompletionReader([])
        try:
            await _read_stream(response, reader)
        finally:
            if close := getattr(response, "aclose", None) or getattr(response, "close", None):
                await runner.call_function(close)
        if _is_stream_truncated(reader.response):
            reader.chunks.append(Completion("", truncated=True))
    reader.repeated_text = reader.repeated_text or reader.detector.finish()
    return reader


def _is_stream_truncated(chunks: list[Any]) -> bool:
    """Return whether no chunk has a `finish_reason`: a dropped stream may end without an error."""
    choices = [
        chunk_choices[0] for chunk in chunks if (chunk_choices := _get_field(chunk, "choices"))
    ]
    return bool(choices) and not any(_get_field(choice, "finish_reason") for choice in choices)


async def _read_stream(
    stream: Iterable[Any] | AsyncIterable[Any], reader: CompletionReader
) -> None:
    if isinstance(stream, AsyncIterable):
        async for chunk in stream:
            reader.response.append(chunk)
            if not reader.add_chunk(chunk):
                return
    else:
        for chunk in stream:
            reader.response.append(chunk)
            if not reader.add_chunk(chunk):
                return


def _to_completion(response: Any) -> Completion:
    if isinstance(response, Completion):
        return response
    if isinstance(response, str):
        return Completion(response)
    choices = _get_field(response, "choices")
    if choices is None:
        raise TypeError(f"Expected a Completion or an OpenAI reply, not {type(response).__name__}.")
    if not choices:  # the chunk that carries only the usage
        return Completion("")
    choice = choices[0]
    message = _get_field(choice, "message") or _get_field(choice, "delta")
    tokens = _get_field(_get_field(choice, "logprobs"), "content")
    return Completion(
        text=_get_field(message, "content") or "",
        logprobs=[_get_field(token, "logprob") for token in tokens] if tokens else None,
        truncated=_get_field(choice, "finish_reason") in ("length", "content_filter"),
        calls_tools=bool(_get_field(message, "tool_calls")),
    )


def _get_field(container: Any, name: str) -> Any:
    return container.get(name) if isinstance(container, dict) else getattr(container, name, None)
