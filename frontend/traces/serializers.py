"""The fields of the trace API's responses, for both the responses and the OpenAPI schema."""

from functools import cache
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from evals.core.diagnosis import Diagnosis
from evals.core.types import ScoreState
from frontend.traces.filters import TraceFilter
from frontend.traces.rows import BADGES, TraceRow
from traces.dialects.types import SpanKind

FILTER_PARAMETERS = [
    OpenApiParameter(name, description=str(field.help_text), many=name == "score")
    for name, field in TraceFilter.base_fields.items()
]


def _build_nullable_field(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(allow_null=True, help_text=help_text)


class _ResponseSerializer(serializers.Serializer[Any]):
    @classmethod
    @cache
    def get_field_names(cls) -> tuple[str, ...]:
        return tuple(cls().fields)

    @classmethod
    def serialize(cls, instance: object, /, **values: object) -> dict[str, Any]:
        """Return each declared field from `values`, or else from the attribute of `instance`.

        This skips DRF's conversion of every value, which is slow for a page of 1,000 traces.
        """
        return {
            name: values[name] if name in values else getattr(instance, name)
            for name in cls.get_field_names()
        }


class PagingSerializer(serializers.Serializer[Any]):
    cursor = serializers.CharField(required=False)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=50)


class TraceOptionsSerializer(serializers.Serializer[Any]):
    spans = serializers.BooleanField(default=True, help_text="Whether to include the spans.")


class StatsSerializer(serializers.Serializer[Any]):
    traces = serializers.IntegerField()
    spans = serializers.IntegerField()
    pending_evaluations = serializers.IntegerField(
        help_text="Traces that still await scores, a failure mode or inclusion in the dashboards."
    )


class TraceSummarySerializer(_ResponseSerializer):
    trace_id = serializers.CharField()
    verdict = serializers.ChoiceField(
        list(BADGES), help_text="`hidden` until you have audited the trace."
    )
    diagnosis = serializers.ChoiceField(list(Diagnosis), allow_null=True)
    cause = _build_nullable_field("A failure's diagnosis, or else the evaluator that failed it.")
    name = _build_nullable_field()
    start_time = serializers.DateTimeField()
    duration_ms = serializers.FloatField()
    span_count = serializers.IntegerField()
    has_root = serializers.BooleanField()
    error = serializers.BooleanField(help_text="The run crashed.")
    input = _build_nullable_field("The question; truncated in a list.")
    output = _build_nullable_field("The answer; truncated in a list.")
    session_id = _build_nullable_field()
    user_id = _build_nullable_field()
    task_id = _build_nullable_field()
    environment = _build_nullable_field()
    release = _build_nullable_field()
    agent = _build_nullable_field()
    origin = serializers.CharField()
    gate_run = _build_nullable_field()
    models = serializers.ListField(child=serializers.CharField())
    tools = serializers.ListField(child=serializers.CharField())
    llm_calls = serializers.IntegerField()
    steps = serializers.IntegerField()
    input_tokens = serializers.IntegerField(allow_null=True)
    output_tokens = serializers.IntegerField(allow_null=True)
    cost_usd = serializers.FloatField(allow_null=True, help_text="Null when it is unknown.")


class TracePageSerializer(serializers.Serializer[Any]):
    results = TraceSummarySerializer(many=True)
    next = serializers.URLField(
        allow_null=True, help_text="When searching inside spans, follow it even from an empty page."
    )


class FacetsSerializer(serializers.Serializer[Any]):
    counted = serializers.IntegerField()
    is_all = serializers.BooleanField(help_text="False when only the newest matches were counted.")
    counts = serializers.DictField(child=serializers.DictField(child=serializers.IntegerField()))


class TraceScoreSerializer(_ResponseSerializer):
    state = serializers.ChoiceField(list(ScoreState))
    value = serializers.FloatField(allow_null=True)
    passed = serializers.BooleanField(allow_null=True)
    threshold = serializers.FloatField()
    estimate = serializers.BooleanField()
    reason = serializers.CharField()
    evidence = serializers.ListField(child=serializers.DictField())
    method = serializers.CharField()
    cost_usd = serializers.FloatField(allow_null=True)
    version = serializers.IntegerField()
    judge = _build_nullable_field()


class SpanSerializer(_ResponseSerializer):
    span_id = serializers.CharField()
    parent_id = _build_nullable_field()
    name = serializers.CharField()
    kind = serializers.ChoiceField(list(SpanKind))
    offset_ms = serializers.FloatField(help_text="From the trace's start.")
    duration_ms = serializers.FloatField()
    error = serializers.BooleanField()
    error_message = _build_nullable_field()
    cost_usd = serializers.FloatField(
        allow_null=True, help_text="Set on one span of each model call."
    )
    attributes = serializers.DictField()
    events = serializers.ListField(child=serializers.DictField())
    dropped_attributes = serializers.IntegerField()
    dropped_events = serializers.IntegerField()


class SpanDetailSerializer(SpanSerializer):
    input = _build_nullable_field()
    output = _build_nullable_field()
    input_messages = serializers.ListField(child=serializers.DictField())
    output_messages = serializers.ListField(child=serializers.DictField())
    model = _build_nullable_field()
    tool_call = serializers.DictField(allow_null=True)
    passages = serializers.ListField(child=serializers.DictField(), allow_null=True)
    resource = serializers.DictField()
    usage = serializers.DictField(child=serializers.IntegerField(), allow_null=True)


class TraceSerializer(TraceSummarySerializer):
    tool_calls = serializers.ListField(
        child=serializers.DictField(),
        help_text="`name`, and `arguments` and `error` where they are known.",
    )
    contexts = serializers.ListField(child=serializers.CharField())
    contexts_captured = serializers.BooleanField(
        help_text='Distinguishes "not captured" from "retrieved nothing".'
    )
    scores = serializers.DictField(child=TraceScoreSerializer())
    reason = _build_nullable_field("Why the trace has its verdict.")
    cannot_rule_out = serializers.ListField(child=serializers.CharField())
    failing_span = _build_nullable_field()
    reference = _build_nullable_field()
    incomplete = serializers.BooleanField(help_text="The sender dropped attributes or events.")
    guards = serializers.DictField(allow_null=True)
    feedback = serializers.ListField(child=serializers.DictField())
    spans = SpanSerializer(many=True, required=False)


def serialize_trace_row(row: TraceRow) -> dict[str, Any]:
    """Serialize `row` for the API and the CSV export. An empty column becomes None."""
    summary = TraceSummarySerializer.serialize(
        row.trace, verdict=row.verdict, diagnosis=row.diagnosis, cause=row.cause
    )
    return {name: None if value == "" else value for name, value in summary.items()}
