"""API views for feedback, import, export, ingest activity and summary rebuilds."""

from collections import Counter

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, build_page_serializer
from traces.counters import COUNT_RETENTION, load_recent_activity
from traces.export import export_otlp_json
from traces.feedback import MAX_COMMENT_CHARACTERS, NewFeedback, record_feedback
from traces.ids import parse_trace_id
from traces.ingest.admission import acquire_writer_slot
from traces.ingest.file_import import import_saved_request
from traces.ingest.http import JSON, PROTOBUF
from traces.ingest_status import IngestResult, IngestStatus, RequestRejected
from traces.limits import MAX_BODY_BYTES
from traces.models import Feedback, Trace
from traces.summary_rebuild import count_stale_summaries, enqueue_project_rebuild


class NewFeedbackSerializer(serializers.Serializer[None]):
    trace_id = serializers.CharField(max_length=40)
    name = serializers.CharField(
        max_length=100, help_text="Use `thumbs` for a user's thumbs up (1) or down (0)."
    )
    value = serializers.FloatField(required=False, allow_null=True)
    label = serializers.CharField(max_length=200, required=False, allow_blank=True)  # type: ignore[assignment]
    comment = serializers.CharField(
        max_length=MAX_COMMENT_CHARACTERS, required=False, allow_blank=True
    )
    span_id = serializers.RegexField("^[0-9a-fA-F]{16}$", required=False, allow_blank=True)
    key = serializers.CharField(
        max_length=200, required=False, help_text="Send the same key again to replace the entry."
    )


class FeedbackSerializer(serializers.ModelSerializer[Feedback]):
    trace_id = serializers.CharField(source="trace.trace_id")

    class Meta:
        model = Feedback
        fields = ["id", "trace_id", "span_id", "name", "value", "label", "comment", "created_at"]


class FeedbackQuerySerializer(serializers.Serializer[None]):
    trace_id = serializers.CharField(required=False)
    name = serializers.CharField(required=False)


class FeedbackListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "POST": Permission.INGEST}

    @extend_schema(
        parameters=[FeedbackQuerySerializer], responses=build_page_serializer(FeedbackSerializer)
    )
    def get(self, request: Request) -> Response:
        query_params = self.parse_request(FeedbackQuerySerializer)
        rows = self.actor.rows(Feedback).select_related("trace").defer("trace__words")
        if "trace_id" in query_params:
            rows = rows.filter(
                trace__project=self.actor.project,
                trace__trace_id=parse_trace_id(query_params["trace_id"]),
            )
        if "name" in query_params:
            rows = rows.filter(name=query_params["name"])
        return self.paginate_rows(rows, FeedbackSerializer)

    @extend_schema(request=NewFeedbackSerializer, responses={201: FeedbackSerializer})
    def post(self, request: Request) -> Response:
        """Add a score or user feedback to a trace. The trace does not need to have arrived yet."""
        feedback = record_feedback(
            self.actor, NewFeedback(**self.parse_request(NewFeedbackSerializer))
        )
        return Response(FeedbackSerializer(feedback).data, status=201)


class TraceExportView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, trace_id: str) -> Response:
        """Export the trace as OTLP JSON, as it was received, after masking."""
        trace = self.actor.get(Trace, trace_id=parse_trace_id(trace_id))
        return Response(export_otlp_json(trace))


class ImportedSerializer(serializers.Serializer[None]):
    spans_stored = serializers.IntegerField()
    logs_stored = serializers.IntegerField()
    resent = serializers.IntegerField()
    rejected = serializers.IntegerField()
    explanation = serializers.CharField(allow_blank=True)


class TraceImportView(ProjectAPIView):
    required_permissions = {"POST": Permission.INGEST}

    @extend_schema(
        request={JSON: OpenApiTypes.OBJECT, PROTOBUF: OpenApiTypes.BINARY},
        responses=ImportedSerializer,
    )
    def post(self, request: Request) -> Response:
        """Import one saved OTLP request of spans or log records. Metrics are skipped."""
        body = request.stream.read(MAX_BODY_BYTES + 1) if request.stream else b""
        if len(body) > MAX_BODY_BYTES:
            raise RequestRejected(IngestStatus.BODY_TOO_LARGE)
        with acquire_writer_slot():
            results = import_saved_request(self.actor, body, request.content_type.startswith(JSON))
        total = IngestResult(
            sum((result.counts for result in results), Counter()),
            max((result.first_error for result in results), default=""),
        )
        reported_outcomes = (
            IngestStatus.SPANS_STORED,
            IngestStatus.LOGS_STORED,
            IngestStatus.RESENT,
        )
        return Response(
            {outcome.value: total.counts[outcome] for outcome in reported_outcomes}
            | {"rejected": total.rejected_count, "explanation": total.error_message}
        )


class RejectionSerializer(serializers.Serializer[None]):
    outcome = serializers.CharField()
    count = serializers.IntegerField()
    unit = serializers.ChoiceField(["spans", "requests"])
    reason = serializers.CharField()
    last_minute = serializers.DateTimeField()


class ActivityQuerySerializer(serializers.Serializer[None]):
    minutes = serializers.IntegerField(
        min_value=1, max_value=int(COUNT_RETENTION.total_seconds() // 60), default=60
    )


class ActivitySerializer(ActivityQuerySerializer):
    spans_stored = serializers.IntegerField(read_only=True)
    logs_stored = serializers.IntegerField(read_only=True)
    resent = serializers.IntegerField(read_only=True)
    queued = serializers.IntegerField(read_only=True)
    rejections = RejectionSerializer(many=True, read_only=True)


class IngestActivityView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(parameters=[ActivityQuerySerializer], responses=ActivitySerializer)
    def get(self, request: Request) -> Response:
        """Count what was stored and rejected in the last `minutes`, with rejection reasons."""
        return Response(
            load_recent_activity(self.actor.project, **self.parse_request(ActivityQuerySerializer))
        )


class RebuildSerializer(serializers.Serializer[None]):
    waiting = serializers.IntegerField(help_text="The number of summaries still to be rebuilt.")


class SummaryRebuildView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN, "POST": Permission.ADMIN}

    @extend_schema(responses=RebuildSerializer)
    def get(self, request: Request) -> Response:
        return Response({"waiting": count_stale_summaries(self.actor)})

    @extend_schema(request=None, responses=RebuildSerializer)
    def post(self, request: Request) -> Response:
        """Rebuild every trace's summary from its spans, in the background."""
        enqueue_project_rebuild(self.actor)
        return self.get(request)


urlpatterns = [
    path("feedback", FeedbackListView.as_view()),
    path("import", TraceImportView.as_view()),
    path("ingest", IngestActivityView.as_view()),
    path("rebuild", SummaryRebuildView.as_view()),
    path("traces/<str:trace_id>/otlp", TraceExportView.as_view()),
]
