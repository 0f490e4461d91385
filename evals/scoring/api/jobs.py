from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evals.scoring.actions import backfills
from evals.scoring.api.fields import ProjectObjectNameField, StrictSerializer
from evals.scoring.models import Backfill, Evaluator, JudgeFlag, Reference
from evals.scoring.pipeline import references
from evals.scoring.queries import load_judging_progress
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, ProjectDetailView, ProjectListView
from traces.ids import parse_trace_id
from traces.models import Trace


class BackfillSerializer(serializers.ModelSerializer[Backfill]):
    evaluator = serializers.CharField(source="version.evaluator.name")
    version = serializers.IntegerField(source="version.number")
    state = serializers.CharField(help_text="running, done or cancelled")

    class Meta:
        model = Backfill
        fields = [
            *("id", "evaluator", "version", "start", "end", "state", "total", "done"),
            *("estimated_cost_usd", "cost_usd", "author", "created_at"),
        ]


class NewBackfillSerializer(serializers.Serializer[Any]):
    evaluator = ProjectObjectNameField(Evaluator)
    start = serializers.DateTimeField()
    end = serializers.DateTimeField(default=timezone.now)


class BackfillQuoteSerializer(serializers.Serializer[backfills.BackfillCostEstimate]):
    version = serializers.IntegerField(source="version.number")
    traces = serializers.IntegerField()
    sampled = serializers.IntegerField()
    cost_usd = serializers.FloatField(allow_null=True)


class JudgeFlagSerializer(serializers.ModelSerializer[JudgeFlag]):
    evaluator = serializers.CharField(source="version.evaluator.name")

    class Meta:
        model = JudgeFlag
        fields = ["evaluator", "message", "raised_at"]


class JudgingSerializer(serializers.Serializer[Any]):
    pending = serializers.IntegerField()
    deferred = serializers.IntegerField()
    retrying = serializers.IntegerField()
    lag_seconds = serializers.FloatField()
    probability = serializers.FloatField()
    flags = JudgeFlagSerializer(many=True)


class NewReferenceSerializer(StrictSerializer):
    text = serializers.CharField(max_length=references.MAX_REFERENCE_CHARACTERS)
    by_reviewer = serializers.BooleanField(
        default=False,
        help_text="Set it if a person selected this trace, to keep the reference out of rates.",
    )


class ReferenceSerializer(serializers.ModelSerializer[Reference]):
    source = serializers.CharField()  # type: ignore[assignment]

    class Meta:
        model = Reference
        fields = ["text", "source", "author", "created_at"]


class BackfillCostEstimateView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN}

    @extend_schema(parameters=[NewBackfillSerializer], responses=BackfillQuoteSerializer)
    def get(self, request: Request) -> Response:
        estimate = backfills.estimate_backfill_cost(**self.parse_request(NewBackfillSerializer))
        return Response(BackfillQuoteSerializer(estimate).data)


class BackfillListView(ProjectListView[Backfill]):
    required_permissions = {"GET": Permission.READ, "POST": Permission.ADMIN}
    queryset = Backfill.objects.select_related("version__evaluator")
    serializer_class = BackfillSerializer

    @extend_schema(request=NewBackfillSerializer, responses={201: BackfillSerializer})
    def post(self, request: Request) -> Response:
        backfill = backfills.start_backfill(self.actor, **self.parse_request(NewBackfillSerializer))
        return Response(BackfillSerializer(backfill).data, status=201)


class BackfillDetailView(ProjectDetailView[Backfill]):
    required_permissions = {"GET": Permission.READ, "DELETE": Permission.ADMIN}
    queryset = Backfill.objects.all()
    serializer_class = BackfillSerializer

    @extend_schema(responses={204: None})
    def delete(self, request: Request, backfill_id: int) -> Response:
        """Cancel the backfill. Scores that it has already created are kept."""
        backfills.cancel_backfill(self.actor, self.get_object())
        return Response(status=204)


class JudgingStatusView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=JudgingSerializer)
    def get(self, request: Request) -> Response:
        flags = self.actor.rows(JudgeFlag).filter(cleared_at=None)
        progress = vars(load_judging_progress(self.actor.project))
        payload = progress | {"flags": flags.select_related("version__evaluator")}
        return Response(JudgingSerializer(payload).data)


class TraceReferenceView(ProjectAPIView):
    required_permissions = {"POST": Permission.REVIEW}

    @extend_schema(request=NewReferenceSerializer, responses={201: ReferenceSerializer})
    def post(self, request: Request, trace_id: str) -> Response:
        """Add a reference answer to a trace, which is then rescored against it."""
        trace = self.actor.get(Trace, trace_id=parse_trace_id(trace_id))
        reference = references.add_reference(
            self.actor, trace, **self.parse_request(NewReferenceSerializer)
        )
        return Response(ReferenceSerializer(reference).data, status=201)
