from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evals.scoring.actions import evaluators, preview
from evals.scoring.api.fields import ProjectObjectNameField, StrictSerializer
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS
from evals.scoring.models import Dimension, Evaluator, EvaluatorVersion, Judge
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import (
    ProjectAPIView,
    ProjectDetailView,
    ProjectListView,
    build_page_serializer,
)


class EvaluatorVersionSerializer(serializers.ModelSerializer[EvaluatorVersion]):
    judge = serializers.CharField(allow_null=True)
    strong_judge = serializers.CharField(allow_null=True)

    class Meta:
        model = EvaluatorVersion
        fields = [
            *("id", "number", "kind", *evaluators.VERSIONED_FIELDS),
            *("edition", "lower_is_better", "author", "created_at"),
        ]


class EvaluatorSerializer(serializers.ModelSerializer[Evaluator]):
    version = EvaluatorVersionSerializer(source="current")

    class Meta:
        model = Evaluator
        fields = ["name", *evaluators.UNVERSIONED_FIELDS, "version"]


class DefinitionSerializer(StrictSerializer):
    config = serializers.DictField(
        required=False, help_text="All options of the evaluator's kind. Replaces the current ones."
    )
    judge = ProjectObjectNameField(Judge, required=False)
    threshold = serializers.FloatField(required=False, allow_null=True)
    strong_judge = ProjectObjectNameField(Judge, required=False, allow_null=True)
    strong_threshold = serializers.FloatField(required=False, allow_null=True)
    doubt = serializers.FloatField(required=False)
    critical_filter = serializers.DictField(required=False)
    filter = serializers.DictField(required=False)


class EvaluatorChangeSerializer(DefinitionSerializer):
    description = serializers.CharField(max_length=300, required=False, allow_blank=True)
    dimension = serializers.ChoiceField(Dimension.choices, required=False)
    enabled = serializers.BooleanField(required=False)
    sample_rate = serializers.FloatField(required=False)
    decides_verdict = serializers.BooleanField(required=False)


class NewEvaluatorSerializer(EvaluatorChangeSerializer):
    name = serializers.CharField(max_length=60)
    kind = serializers.CharField(max_length=100)


class EvaluatorTrialSerializer(DefinitionSerializer):
    kind = serializers.CharField(max_length=100, required=False)
    evaluator = ProjectObjectNameField(
        Evaluator, required=False, help_text="An existing evaluator to start from, instead of kind."
    )
    traces = serializers.IntegerField(
        min_value=1, max_value=preview.MAX_TRACE_COUNT, default=preview.DEFAULT_TRACE_COUNT
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("kind" in attrs) == ("evaluator" in attrs):
            raise serializers.ValidationError("Give either kind or evaluator.")
        return attrs


class TriedTraceSerializer(serializers.Serializer[preview.PreviewResult]):
    trace_id = serializers.CharField(source="trace.trace_id")
    state = serializers.CharField(source="result.raw_score.state")
    value = serializers.FloatField(source="result.raw_score.value", allow_null=True)
    passed = serializers.BooleanField(source="result.passed", allow_null=True)
    method = serializers.CharField(source="result.raw_score.method")
    reason = serializers.CharField(source="result.raw_score.reason")
    cost_usd = serializers.FloatField(source="result.raw_score.cost_usd", allow_null=True)


class TriedEvaluatorSerializer(serializers.Serializer[Any]):
    config = serializers.DictField(help_text="Includes any steps that the judge generated.")
    threshold = serializers.FloatField()
    results = TriedTraceSerializer(many=True)


class EvaluatorKindSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    description = serializers.CharField()
    needs = serializers.CharField()
    threshold = serializers.FloatField()
    lower_is_better = serializers.BooleanField()
    config_schema = serializers.DictField(source="options.model_json_schema")


class EvaluatorKindListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=build_page_serializer(EvaluatorKindSerializer))
    def get(self, request: Request) -> Response:
        kinds = [EvaluatorKindSerializer(kind).data for kind in EVALUATOR_KINDS.values()]
        return Response({"results": kinds, "next": None})


class EvaluatorListView(ProjectListView[Evaluator]):
    required_permissions = {"GET": Permission.READ, "POST": Permission.ADMIN}
    queryset = Evaluator.objects.select_related("current__judge", "current__strong_judge")
    serializer_class = EvaluatorSerializer
    ordering = "pk"

    @extend_schema(request=NewEvaluatorSerializer, responses={201: EvaluatorSerializer})
    def post(self, request: Request) -> Response:
        evaluator = evaluators.create_evaluator(
            self.actor, **self.parse_request(NewEvaluatorSerializer)
        )
        return Response(EvaluatorSerializer(evaluator).data, status=201)


class EvaluatorDetailView(ProjectDetailView[Evaluator]):
    required_permissions = {"GET": Permission.READ, "PATCH": Permission.ADMIN}
    queryset = EvaluatorListView.queryset
    serializer_class = EvaluatorSerializer
    lookup_field = "name"

    @extend_schema(request=EvaluatorChangeSerializer, responses=EvaluatorSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """Update an evaluator. Changing a field that affects scores creates a new version."""
        evaluator = self.get_object()
        evaluators.update_evaluator(
            self.actor, evaluator, **self.parse_request(EvaluatorChangeSerializer)
        )
        return Response(EvaluatorSerializer(evaluator).data)


class EvaluatorVersionListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=build_page_serializer(EvaluatorVersionSerializer))
    def get(self, request: Request, name: str) -> Response:
        versions = self.actor.get(Evaluator, name=name).versions
        queryset = versions.select_related("judge", "strong_judge")
        return self.paginate_rows(queryset, EvaluatorVersionSerializer)


class EvaluatorPreviewView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=EvaluatorTrialSerializer, responses=TriedEvaluatorSerializer)
    def post(self, request: Request) -> Response:
        """Preview a new or changed evaluator on recent traces. Nothing is saved."""
        validated_data = self.parse_request(EvaluatorTrialSerializer)
        evaluator, trace_count = validated_data.pop("evaluator", None), validated_data.pop("traces")
        kind = evaluator.current.kind if evaluator else validated_data.pop("kind")
        trace_filter = validated_data.pop("filter", evaluator.filter if evaluator else {})
        version = evaluators.build_draft_version(self.actor, kind, evaluator, **validated_data)
        results = preview.preview_version(self.actor, version, trace_filter, trace_count)
        payload = {"config": version.config, "threshold": version.threshold, "results": results}
        return Response(TriedEvaluatorSerializer(payload).data)
