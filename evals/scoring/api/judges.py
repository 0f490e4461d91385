from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evals.scoring.actions import evaluators, judges
from evals.scoring.api.fields import StrictSerializer
from evals.scoring.models import Judge
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, ProjectDetailView, ProjectListView


class JudgeSerializer(serializers.ModelSerializer[Judge]):
    kind = serializers.CharField(help_text="local or remote")
    has_key = serializers.BooleanField()

    class Meta:
        model = Judge
        fields = [
            *("id", "name", "kind", "base_url", "model", "has_key", "allow_private"),
            *judges.FIELD_RANGES,
            "refused_parameters",
        ]


class JudgeChangeSerializer(StrictSerializer):
    name = serializers.CharField(max_length=80, required=False)
    api_key = serializers.CharField(max_length=4000, required=False, allow_blank=True)
    timeout_seconds = serializers.FloatField(required=False)
    concurrency = serializers.IntegerField(required=False)
    requests_per_minute = serializers.IntegerField(required=False, allow_null=True)
    input_price = serializers.FloatField(required=False, allow_null=True)
    output_price = serializers.FloatField(required=False, allow_null=True)


class NewJudgeSerializer(JudgeChangeSerializer):
    name = serializers.CharField(max_length=80)
    base_url = serializers.CharField(max_length=500)
    model = serializers.CharField(max_length=200)
    allow_private = serializers.BooleanField(required=False)


class JudgeTestSerializer(serializers.Serializer[Any]):
    works = serializers.BooleanField()
    message = serializers.CharField()
    seconds = serializers.FloatField(allow_null=True)
    structured_output = serializers.BooleanField(allow_null=True)
    logprobs = serializers.BooleanField(allow_null=True)


class JudgeUseSerializer(StrictSerializer):
    strong = serializers.BooleanField(
        default=False, help_text="Use it as the strong judge, which rescores uncertain results."
    )


class JudgeListView(ProjectListView[Judge]):
    required_permissions = {"GET": Permission.READ, "POST": Permission.ADMIN}
    queryset = Judge.objects.all()
    serializer_class = JudgeSerializer
    ordering = "pk"

    @extend_schema(request=NewJudgeSerializer, responses={201: JudgeSerializer})
    def post(self, request: Request) -> Response:
        judge = judges.add_judge(self.actor, **self.parse_request(NewJudgeSerializer))
        return Response(JudgeSerializer(judge).data, status=201)


class JudgeDetailView(ProjectDetailView[Judge]):
    required_permissions = {
        "GET": Permission.READ,
        "PATCH": Permission.ADMIN,
        "DELETE": Permission.ADMIN,
    }
    queryset = Judge.objects.all()
    serializer_class = JudgeSerializer

    @extend_schema(request=JudgeChangeSerializer, responses=JudgeSerializer)
    def patch(self, request: Request, judge_id: int) -> Response:
        judge = self.get_object()
        judges.update_judge(self.actor, judge, **self.parse_request(JudgeChangeSerializer))
        return Response(JudgeSerializer(judge).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, judge_id: int) -> Response:
        judges.remove_judge(self.actor, self.get_object())
        return Response(status=204)


class JudgeTestView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=None, responses=JudgeTestSerializer)
    def post(self, request: Request, judge_id: int) -> Response:
        """Test the judge by sending it one small request."""
        return Response(judges.probe_judge(self.actor, self.actor.get(Judge, pk=judge_id)))


class JudgeUseView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=JudgeUseSerializer, responses={204: None})
    def post(self, request: Request, judge_id: int) -> Response:
        """Use this judge for context recall, faithfulness, correctness and response relevance."""
        judge = self.actor.get(Judge, pk=judge_id)
        evaluators.set_metric_judge(self.actor, judge, **self.parse_request(JudgeUseSerializer))
        return Response(status=204)
