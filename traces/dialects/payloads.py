"""Extract questions, answers, passages and token counts from applications' payloads."""

import re
from typing import Any

from traces.dialects.attributes import (
    EMPTY_VALUES,
    decode_json_container,
    get_first_value,
    is_truncated_json,
    parse_token_count,
    to_text,
)
from traces.dialects.messages import get_final_reply, get_last_text, parse_arguments, parse_messages
from traces.dialects.types import Passage, TokenUsage

_USER_TEXT_KEYS = (
    "question",
    "query",
    "user_input",
    "user_message",
    "user_query",
    "input",
    "prompt",
)
_QUESTION_KEYS = (
    *_USER_TEXT_KEYS,
    *("inputs", "message", "new_message", "request", "text", "content", "task"),
)
_ANSWER_KEYS = (
    *("answer", "final_answer", "final_output", "output", "outputs", "response", "result"),
    *("reply", "generation", "text", "content", "message"),
)
_DOCUMENT_LIST_KEYS = ("documents", "docs", "passages", "results", "chunks", "nodes", "output")
_DOCUMENT_TEXT_KEYS = ("content", "page_content", "pageContent", "text", "chunk", "snippet", "body")
_ID_PATTERN = re.compile(r"[\w.:@/-]+", re.ASCII)
_SCORE_KEYS = ("score", "relevance_score", "similarity")


def extract_question(value: Any) -> str | None:
    """Return the user's message in the agent input `value`, or None if it cannot be identified."""
    value = decode_json_container(value)
    if type(value) is str:
        return value
    messages = parse_messages(value, "user")
    if messages and messages[-1].role == "user":
        return messages[-1].text
    # Messages that do not end with a user message are history; the question is another argument.
    return _extract_question_from_arguments(value, len(messages) > 0) or get_last_text(
        messages, "user"
    )


def _extract_question_from_arguments(arguments: Any, has_history: bool) -> str | None:
    if type(arguments) is list:
        # Positional arguments may include ids, which can be longer than the question.
        texts = [argument for argument in arguments if type(argument) is str]
        if not texts and not has_history:
            texts = list(filter(None, map(extract_question, arguments)))
        return max(texts, key=lambda text: (_is_prose(text), len(text)), default=None)
    if type(arguments) is not dict:
        return None
    named_arguments = parse_arguments(arguments) or {}
    if has_history:
        return next(
            (
                named_arguments[key]
                for key in _USER_TEXT_KEYS
                if type(named_arguments.get(key)) is str
            ),
            None,
        )
    for key in (*_QUESTION_KEYS, "args"):
        if key in named_arguments and (
            question := _extract_unless_text(extract_question, named_arguments[key])
        ):
            return question
    return (
        _extract_unless_text(extract_question, *named_arguments.values())
        if len(named_arguments) == 1
        else None
    )


def list_question_candidates(value: Any) -> list[str]:
    """Return a call's string arguments, if it has several arguments and no question key."""
    if type(value) is list:
        value = {"args": value}
    if type(value) is not dict or "messages" in value or "role" in value:
        return []
    named_arguments = parse_arguments(value) or {}
    if not named_arguments.keys().isdisjoint(_QUESTION_KEYS):
        return []
    positional = named_arguments["args"] if type(named_arguments.get("args")) is list else []
    arguments = [
        *positional,
        *(argument for argument in named_arguments.values() if argument is not positional),
    ]
    return (
        [argument.strip() for argument in arguments if type(argument) is str]
        if len(arguments) > 1
        else []
    )


def find_quoted_text(prompt: str, texts: list[str]) -> str | None:
    """Return the longest of `texts` that equals `prompt`, or is prose contained in it."""
    prompt = prompt.strip()
    quoted = [text for text in texts if text == prompt or (_is_prose(text) and text in prompt)]
    return max(quoted, key=len, default=None)


def _is_prose(text: str) -> bool:
    return bool(text.strip()) and not _ID_PATTERN.fullmatch(text)


def extract_answer(value: Any) -> str | None:
    """Return the reply in the agent output `value`, or None if it cannot be identified."""
    value = decode_json_container(value)
    if type(value) is str:
        return value
    if type(value) is dict and "role" not in value:
        for key in _ANSWER_KEYS:
            if type(value.get(key)) is str and value[key] and "type" not in value:
                return str(value[key])
    if messages := parse_messages(value, "assistant"):
        return get_final_reply(messages)
    if type(value) is dict:
        return _extract_unless_text(extract_answer, get_first_value(value, _ANSWER_KEYS))
    return None


def _extract_unless_text(extract: Any, value: Any) -> str | None:
    """Apply `extract` unless `value` is a string. A nested string is literal text, even if JSON."""
    return value if type(value) is str or value is None else extract(value)


def parse_passages(value: Any, span_id: str) -> list[Passage] | None:
    """Return a retriever's passages: [] if it found none, None if their text was not captured."""
    value = decode_json_container(value)
    if type(value) is dict:
        inner = get_first_value(value, _DOCUMENT_LIST_KEYS)
        value = inner if type(inner) in (list, str) else [value]
    if type(value) is str and not is_truncated_json(value):
        value = [value]
    if type(value) is not list:
        return None
    passages = [_parse_passage(document, span_id) for document in value]
    if value and not any(passages):
        return None
    return [passage for passage in passages if passage and passage.text.strip()]


def _parse_passage(document: Any, span_id: str) -> Passage | None:
    score = None
    if type(document) is list and len(document) == 2:
        document, score = document
    if type(document) is str:
        document = {"content": document}
    if type(document) is not dict:
        return None
    if type(inner := get_first_value(document, ("document", "node", "kwargs"))) is dict:
        document = document | inner
    text = to_text(get_first_value(document, _DOCUMENT_TEXT_KEYS))
    if text is None or (text and text in EMPTY_VALUES):
        return None
    metadata = decode_json_container(document.get("metadata"))
    metadata = metadata if type(metadata) is dict else {}
    source = get_first_value(document, ("id", "source")) or get_first_value(
        metadata, ("id", "source", "doc_uri")
    )
    scores = (score, get_first_value(document, _SCORE_KEYS), get_first_value(metadata, _SCORE_KEYS))
    score = next(
        (float(candidate) for candidate in scores if isinstance(candidate, int | float)), None
    )
    return Passage(text, span_id, to_text(source), score)


_TOKEN_COUNT_KEYS = (
    ("input_tokens", "prompt_tokens", "input", "inputTokens", "promptTokens", "prompt_token_count"),
    (
        *("output_tokens", "completion_tokens", "output", "outputTokens", "completionTokens"),
        "candidates_token_count",
    ),
    ("total_tokens", "total", "totalTokens", "total_token_count"),
    (
        *("cache_read_input_tokens", "cached_tokens", "cache_read", "input_cached_tokens"),
        *("input_cache_read", "cacheReadInputTokens", "cached_content_token_count"),
    ),
    (
        *("cache_creation_input_tokens", "cache_write_tokens", "cache_creation"),
        *("input_cache_creation", "cacheWriteInputTokens"),
    ),
    (
        *("reasoning_tokens", "reasoning", "output_reasoning_tokens", "output_reasoning"),
        "thoughts_token_count",
    ),
)


# Anthropic's and Langfuse's usage objects exclude these counts from the input count.
_KEYS_EXCLUDED_FROM_INPUT = {
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
    *("input_cached_tokens", "input_cache_read", "input_cache_creation"),
}


def parse_usage(value: Any) -> TokenUsage | None:
    """Parse a provider's usage object."""
    value = decode_json_container(value)
    if type(value) is not dict:
        return None
    counts = dict(value)
    for key, details in value.items():
        if key.endswith("details") and type(details) is dict:
            counts = details | counts
    (
        input_tokens,
        output_tokens,
        total_tokens,
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens,
    ) = (parse_token_count(get_first_value(counts, keys)) for keys in _TOKEN_COUNT_KEYS)
    if (
        total_tokens is None
        and input_tokens is not None
        and not value.keys().isdisjoint(_KEYS_EXCLUDED_FROM_INPUT)
    ):
        input_tokens += (cache_read_tokens or 0) + (cache_write_tokens or 0)
    return reconcile_usage(
        input_tokens,
        output_tokens,
        total_tokens,
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens,
    )


def reconcile_usage(
    input_tokens: int | None,
    output_tokens: int | None,
    total_tokens: int | None,
    cache_read_tokens: int | None,
    cache_write_tokens: int | None,
    reasoning_tokens: int | None,
) -> TokenUsage | None:
    """Build a `TokenUsage`, adding cached and reasoning tokens if the sender excluded them."""
    if input_tokens is None and output_tokens is None:
        return None
    input_tokens, output_tokens = input_tokens or 0, output_tokens or 0
    cache_read_tokens, cache_write_tokens, reasoning_tokens = (
        cache_read_tokens or 0,
        cache_write_tokens or 0,
        reasoning_tokens or 0,
    )
    cached_tokens = cache_read_tokens + cache_write_tokens
    unaccounted_tokens = (total_tokens or 0) - input_tokens - output_tokens
    if cached_tokens > input_tokens or (
        cached_tokens and unaccounted_tokens in (cached_tokens, cached_tokens + reasoning_tokens)
    ):
        input_tokens += cached_tokens
        unaccounted_tokens -= cached_tokens
    if reasoning_tokens > output_tokens or (
        reasoning_tokens and unaccounted_tokens == reasoning_tokens
    ):
        output_tokens += reasoning_tokens
    return TokenUsage(
        input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens
    )
