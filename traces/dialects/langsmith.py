"""LangSmith's OpenTelemetry export: a run's inputs and outputs, each as one JSON object."""

from typing import Any

from traces.dialects.attributes import decode_json_container
from traces.dialects.base import ComputedSource, Dialect, SpanAccessor, build_kind_source
from traces.dialects.types import SpanKind

_METADATA_PREFIX = "langsmith.metadata."
# Its GenAI operation name is unreliable: `embeddings` for a retriever, `chat` for a template.
_KINDS = {kind.value: kind for kind in SpanKind} | {
    "prompt": SpanKind.CHAIN,
    "parser": SpanKind.CHAIN,
}


def _get_output(span: SpanAccessor) -> Any:
    """Unwrap the output. LangSmith wraps a non-object in an object, and sends {} on failure."""
    completion = span.get("gen_ai.completion")
    outputs = decode_json_container(completion)
    if type(outputs) is dict and outputs.keys() <= {"output"}:
        return outputs.get("output")
    return completion


DIALECT = Dialect(
    kind=(build_kind_source("langsmith.span.kind", _KINDS),),
    input=("gen_ai.prompt",),
    output=(ComputedSource("gen_ai.completion", _get_output),),
    requested_model=(f"{_METADATA_PREFIX}ls_model_name",),
    provider=(f"{_METADATA_PREFIX}ls_provider",),
    usage=(f"{_METADATA_PREFIX}usage_metadata",),
    # `langsmith.trace.session_id` is the LangSmith project, not a conversation.
    session_id=tuple(
        f"{_METADATA_PREFIX}{key}" for key in ("session_id", "thread_id", "conversation_id")
    ),
    user_id=(f"{_METADATA_PREFIX}user_id",),
)
