"""API views for traces and their verdicts, which combine data from several apps."""

import gzip
from typing import Any

from django.db.models import BigIntegerField, Count, Func, Sum
from django.http import HttpResponse
from django.urls import path
from django.utils.cache import patch_vary_headers
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from evals.audit.blinding import mark_verdicts_seen
from evals.scoring.queries import (
    ScoreView,
    get_pending_trace_pks,
    load_trace_reference,
    load_trace_scores,
)
from evals.trends.models import Uncounted
from evals.triage.models import UngroupedTrace
from frontend.traces import serializers
from frontend.traces.facets import count_facets
from frontend.traces.filters import TraceFilter, load_matching_traces
from frontend.traces.guards import build_guard_report
from frontend.traces.lookups import get_span_or_404, load_trace_row, load_trace_view
from frontend.traces.rows import TraceRow, build_trace_rows
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView
from traces.dialects.span import SpanView
from traces.models import Trace
from traces.trace_view import TraceView

FAST_GZIP_THRESHOLD_BYTES = 100_000


class ProjectStatsView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=serializers.StatsSerializer)
    def get(self, request: Request) -> Response:
        """Count stored traces and spans, and the traces with pending evaluations."""
        totals = self.actor.rows(Trace).aggregate(
            traces=Count("*"), spans=Sum("span_count", default=0)
        )
        uncounted = self.actor.rows(Uncounted).values(
            trace=Func("trace_pks", function="unnest", output_field=BigIntegerField())
        )
        ungrouped = self.actor.rows(UngroupedTrace).values("trace")
        # Use one statement, so that a trace that moves between queues is counted exactly once.
        pending_count = (
            get_pending_trace_pks(self.actor.project).union(ungrouped, uncounted).count()
        )
        # A queue row can briefly outlive its trace, so cap the count at the number of traces.
        totals["pending_evaluations"] = min(pending_count, totals["traces"])
        return Response(serializers.StatsSerializer(totals).data)


class TraceListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(
        operation_id="traces_list",
        parameters=[*serializers.FILTER_PARAMETERS, serializers.PagingSerializer],
        responses=serializers.TracePageSerializer,
    )
    def get(self, request: Request) -> Response:
        """List traces, newest first."""
        paging = self.parse_request(serializers.PagingSerializer)
        trace_filter = TraceFilter(self.actor, request.query_params)
        result_page = trace_filter.load_page(paging.get("cursor"), paging["limit"])
        request_url = request.build_absolute_uri()
        return Response(
            {
                "results": [
                    serializers.serialize_trace_row(row)
                    for row in build_trace_rows(self.actor, result_page.traces)
                ],
                "next": replace_query_param(request_url, "cursor", result_page.next)
                if result_page.next
                else None,
            }
        )


class TraceCountsView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(parameters=serializers.FILTER_PARAMETERS, responses=serializers.FacetsSerializer)
    def get(self, request: Request) -> Response:
        """Count matching traces by verdict, cause, release and so on."""
        mark_verdicts_seen(self.actor)
        facets = count_facets(self.actor, load_matching_traces(self.actor, request.query_params))
        return Response(serializers.FacetsSerializer(facets).data)


class TraceDetailView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(
        parameters=[serializers.TraceOptionsSerializer], responses=serializers.TraceSerializer
    )
    def get(self, request: Request, trace_id: str) -> Response:
        """Get a trace with its question, answer, scores, diagnosis and spans."""
        options = self.parse_request(serializers.TraceOptionsSerializer, partial=True)
        row = load_trace_row(self.actor, trace_id)
        view = load_trace_view(row)
        include_spans = options.get("spans", True)
        feedback = row.trace.feedback.values(
            "name", "value", "label", "comment", "span_id", "created_at"
        )
        data = serializers.TraceSerializer.serialize(
            view,
            **serializers.serialize_trace_row(row) | view.to_dict(),
            **_serialize_evaluation(row, view),
            guards=build_guard_report(view),
            feedback=list(feedback),
            spans=[_serialize_span(span, view) for span in view.spans] if include_spans else None,
        )
        if not include_spans:
            del data["spans"]
        response = Response(data)
        if row.trace.size_bytes > FAST_GZIP_THRESHOLD_BYTES and "gzip" in request.headers.get(
            "Accept-Encoding", ""
        ):
            response.add_post_render_callback(_compress_response)
        return response


class SpanDetailView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=serializers.SpanDetailSerializer)
    def get(self, request: Request, trace_id: str, span_id: str) -> Response:
        """Get a span with its messages, tool call and passages."""
        view = load_trace_view(load_trace_row(self.actor, trace_id))
        span = get_span_or_404(view, span_id)
        return Response(
            serializers.SpanDetailSerializer.serialize(
                span, **_serialize_span(span, view), usage=span.usage and span.usage._asdict()
            )
        )


def _compress_response(response: HttpResponse) -> None:
    """Gzip at level 1. At the middleware's level, a large trace compresses slower than it loads."""
    response.content = gzip.compress(response.content, compresslevel=1)
    response["Content-Encoding"] = "gzip"
    patch_vary_headers(response, ["Accept-Encoding"])


def _serialize_evaluation(row: TraceRow, view: TraceView) -> dict[str, Any]:
    """Serialize the trace's scores, assessment and reference.

    `row` was loaded before the scores, so a diagnosis never appears with pending metrics.
    """
    scores = {} if row.hidden else load_trace_scores(row.trace)
    reference = None if row.hidden else load_trace_reference(row.trace, view)
    return {
        "scores": {name: _serialize_score(score) for name, score in scores.items()},
        "reason": (row.assessment and row.assessment.reason) or None,
        "cannot_rule_out": row.assessment.cannot_rule_out if row.assessment else [],
        "failing_span": (row.assessment and row.assessment.failing_span) or None,
        "reference": reference and reference.text,
    }


def _serialize_score(score: ScoreView) -> dict[str, Any]:
    return serializers.TraceScoreSerializer.serialize(
        score, version=score.version.number, judge=score.judge and score.judge.name
    )


def _serialize_span(span: SpanView, view: TraceView) -> dict[str, Any]:
    """Return the fields of `SpanSerializer`.

    This is a literal because `serialize` makes a trace of 3,000 spans about 4% slower to read.
    """
    return {
        "span_id": span.span_id,
        "parent_id": span.parent_id,
        "name": span.name,
        "kind": span.kind,
        "offset_ms": (span.start_ns - view.start_ns) / 1e6,
        "duration_ms": span.duration_ms,
        "error": span.error,
        "error_message": span.error_message,
        "cost_usd": span.cost_usd,
        "attributes": span.attributes,
        "events": span.events,
        "dropped_attributes": span.dropped_attributes,
        "dropped_events": span.dropped_events,
    }


urlpatterns = [
    path("stats", ProjectStatsView.as_view()),
    path("traces", TraceListView.as_view()),
    path("trace-counts", TraceCountsView.as_view()),
    path("traces/<str:trace_id>", TraceDetailView.as_view()),
    path("traces/<str:trace_id>/spans/<str:span_id>", SpanDetailView.as_view()),
]
