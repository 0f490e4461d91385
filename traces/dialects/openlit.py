"""OpenLIT: GenAI attributes, but older versions write a conversation as `role: text` lines."""

import re
from typing import Any

from traces.dialects.base import ComputedSource, Dialect, SpanAccessor

_ROLE_PREFIX = re.compile(r"^(system|developer|user|assistant|model|tool): ", re.MULTILINE)


def _from_transcript(key: str) -> ComputedSource:
    def parse_transcript(span: SpanAccessor) -> list[Any] | None:
        text = span.get(key)
        if type(text) is not str or not _ROLE_PREFIX.match(text):
            return None
        segments = _ROLE_PREFIX.split(text)
        turns = zip(segments[1::2], segments[2::2], strict=True)
        return [{"role": role, "content": content.strip()} for role, content in turns]

    return ComputedSource(key, parse_transcript)


DIALECT = Dialect(
    input_messages=(_from_transcript("gen_ai.input.messages"), _from_transcript("gen_ai.prompt")),
    session_id=("gen_ai.session.id",),
    user_id=("gen_ai.user.id", "gen_ai.request.user"),
    environment=("gen_ai.environment",),
)
