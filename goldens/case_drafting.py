"""Draft a golden case from a trace. The agent's answer is never used as the reference."""

import json
from collections.abc import Sequence
from typing import Any

from goldens.case_schema import GoldenCase, parse_case
from goldens.serialization import to_json
from goldens.trajectories.constraints import Trajectory
from goldens.trajectories.proposals import propose_trajectory
from sluiceway.common.errors import InputError
from sluiceway_sdk.attributes import SIDE_EFFECT
from traces.dialects.span import SpanView
from traces.dialects.types import Passage, SpanKind, ToolCall
from traces.trace_view import TraceView


def draft_case(view: TraceView, diagnosis: str = "", mode_id: int | None = None) -> GoldenCase:
    if not view.input:
        raise InputError(
            f"Trace {view.trace_id} cannot become a case: its question was not captured."
        )
    source = {
        "trace_id": view.trace_id,
        "failure_mode": mode_id,
        "diagnosis": diagnosis,
        "answer": view.output,
        "passages": view.contexts,
    }
    recordings = [_build_tool_recording(call, view) for call in view.tool_calls if call.name]
    retrievals = [
        _build_retrieval_recording(span)
        for span in view.step_spans
        if span.kind is SpanKind.RETRIEVER
    ]
    prefix = "case" if diagnosis in ("", "healthy", "undetermined") else diagnosis.replace("_", "-")
    document = {
        "id": f"{prefix}-{view.trace_id[-8:]}",
        "input": view.input,
        "history": [{"role": message.role, "content": message.text} for message in view.history],
        "trajectory": propose_trajectory_from_views([view]).model_dump(exclude_defaults=True),
        "tool_results": recordings + list(filter(None, retrievals)),
        "source": {name: value for name, value in source.items() if value},
    }
    return parse_case({name: value for name, value in document.items() if value})


def propose_trajectory_from_views(views: Sequence[TraceView]) -> Trajectory:
    side_effect_tools = {
        span.tool_name for view in views for span in view.tool_spans if span.get(SIDE_EFFECT)
    }
    return propose_trajectory([view.tool_calls for view in views], side_effect_tools)


def _build_tool_recording(call: ToolCall, view: TraceView) -> dict[str, Any]:
    recording: dict[str, Any] = {"tool": call.name}
    if call.arguments is not None:
        recording["arguments"] = call.arguments
    if call.error:
        return recording | {"error": call.error_message or "The call failed."}
    span = view.spans_by_id.get(call.span_id or "")
    is_json = span is not None and span.get("output.mime_type") == "application/json"
    return recording | {"result": _parse_tool_result(call.result, is_json)}


def _parse_tool_result(text: str | None, is_json: bool) -> Any:
    if text is None or not (is_json or text.startswith(("{", "["))):
        return text
    try:
        value = json.loads(text)
        to_json(value).encode()
    except ValueError, RecursionError:
        return text
    return value


def _build_retrieval_recording(span: SpanView) -> dict[str, Any] | None:
    """Record `span`'s passages without arguments, so that a pinned recording matches any query."""
    if span.passages is None or not span.name:
        return None
    return {"tool": span.name, "result": [_serialize_passage(passage) for passage in span.passages]}


def _serialize_passage(passage: Passage) -> Any:
    optional_fields = {"id": passage.id, "score": passage.score}
    metadata = {name: value for name, value in optional_fields.items() if value is not None}
    return {"text": passage.text} | metadata if metadata else passage.text
