"""The Langfuse SDKs, from version 3, which are built on OpenTelemetry."""

from traces.dialects.base import (
    ComputedSource,
    Dialect,
    SpanAccessor,
    build_equality_source,
    build_kind_source,
)
from traces.dialects.types import SpanKind

_TYPE_KEY = "langfuse.observation.type"
_KINDS = {kind.value: kind for kind in SpanKind} | {"generation": SpanKind.LLM}


def _get_default_kind(span: SpanAccessor) -> SpanKind | None:
    """Classify the default type `span` as a chain, unless a GenAI attribute is more specific."""
    has_genai_operation = "gen_ai.operation.name" in span.values
    return SpanKind.CHAIN if span.get(_TYPE_KEY) == "span" and not has_genai_operation else None


DIALECT = Dialect(
    kind=(build_kind_source(_TYPE_KEY, _KINDS), ComputedSource(_TYPE_KEY, _get_default_kind)),
    failed=(build_equality_source("langfuse.observation.level", "error"),),
    input=("langfuse.observation.input",),
    output=("langfuse.observation.output",),
    model=("langfuse.observation.model.name",),
    usage=("langfuse.observation.usage_details",),
    question=("langfuse.trace.input",),
    answer=("langfuse.trace.output",),
    session_id=("langfuse.session.id",),
    user_id=("langfuse.user.id",),
    environment=("langfuse.environment",),
    release=("langfuse.release",),
)
