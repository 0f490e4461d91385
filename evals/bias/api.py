from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from evals.bias import comparisons, experiment_runs, serializers
from evals.bias.models import Comparison, LabRun, Matchup
from evals.bias.samples import parse_samples, read_samples
from evals.scoring.actions.judge_runs import start_run
from evals.scoring.models import Evaluator, Judge
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import (
    AnySerializer,
    ProjectAPIView,
    ProjectDetailView,
    ProjectListView,
    build_page_serializer,
)
from sluiceway.common.errors import InputError
from sluiceway.common.json import StrictJSONParser


class JudgeRunListView(ProjectListView[Any]):
    required_permissions = {"GET": Permission.READ, "POST": Permission.ADMIN}
    parser_classes = [StrictJSONParser, MultiPartParser]

    def parse_run_options(self, serializer: type[AnySerializer]) -> dict[str, Any]:
        validated_data = self.parse_request(serializer)
        validated_data["judge"] = self.actor.get(Judge, name=validated_data["judge"])
        file, rows = validated_data.pop("file", None), validated_data.pop("rows", None)
        if file:
            return validated_data | {"specimens": read_samples(file), "source": file.name}
        return validated_data | {"specimens": rows and parse_samples(rows), "source": "the API"}


class LabRunListView(JudgeRunListView):
    queryset = LabRun.objects.select_related("judge").defer("specimens", "replies")
    serializer_class = serializers.LabRunSerializer

    @extend_schema(
        request=serializers.NewLabRunSerializer, responses={201: serializers.LabRunSerializer}
    )
    def post(self, request: Request) -> Response:
        """Plan a run and estimate its cost. Without `file` or `rows`, it samples your traces."""
        options = self.parse_run_options(serializers.NewLabRunSerializer)
        if "evaluator" in options:
            options["evaluator"] = self.actor.get(Evaluator, name=options["evaluator"])
        run = experiment_runs.plan_lab_run(self.actor, **options)
        return Response(serializers.LabRunSerializer(run).data, status=201)


class ComparisonListView(JudgeRunListView):
    queryset = Comparison.objects.select_related("judge").defer("replies")
    serializer_class = serializers.ComparisonSerializer

    @extend_schema(
        request=serializers.NewComparisonSerializer,
        responses={201: serializers.ComparisonSerializer},
    )
    def post(self, request: Request) -> Response:
        """Plan a comparison and estimate its cost."""
        options = self.parse_run_options(serializers.NewComparisonSerializer)
        if not options["specimens"]:
            raise InputError("Either `file` or `rows` is required.")
        comparison = comparisons.plan_comparison(self.actor, **options)
        return Response(serializers.ComparisonSerializer(comparison).data, status=201)


class JudgeRunDetailView(ProjectDetailView[Any]):
    required_permissions = {
        "GET": Permission.READ,
        "POST": Permission.ADMIN,
        "DELETE": Permission.ADMIN,
    }

    def post(self, request: Request, run_id: int) -> Response:
        """Start a planned run."""
        run = self.get_object()
        start_run(self.actor, run)
        return Response(self.get_serializer(run).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, run_id: int) -> Response:
        comparisons.delete_run(self.actor, self.get_object())
        return Response(status=204)


@extend_schema_view(post=extend_schema(request=None, operation_id="bias_runs_start"))
class LabRunDetailView(JudgeRunDetailView):
    queryset = LabRun.objects.all()
    serializer_class = serializers.LabRunSerializer


@extend_schema_view(post=extend_schema(request=None, operation_id="comparisons_start"))
class ComparisonDetailView(JudgeRunDetailView):
    queryset = Comparison.objects.all()
    serializer_class = serializers.ComparisonSerializer


class MatchupListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=build_page_serializer(serializers.MatchupSerializer))
    def get(self, request: Request, run_id: int) -> Response:
        matchups = self.actor.get(Comparison, pk=run_id).matchups.all()
        return self.paginate_rows(matchups, serializers.MatchupSerializer, ordering="pk")


class TieDecisionView(ProjectAPIView):
    required_permissions = {"POST": Permission.REVIEW}

    @extend_schema(
        request=serializers.TieDecisionSerializer, responses=serializers.MatchupSerializer
    )
    def post(self, request: Request, matchup_id: int) -> Response:
        matchup = self.actor.get(Matchup, pk=matchup_id)
        comparisons.decide_tie(
            self.actor, matchup, **self.parse_request(serializers.TieDecisionSerializer)
        )
        return Response(serializers.MatchupSerializer(matchup).data)


urlpatterns = [
    path("bias/runs", LabRunListView.as_view()),
    path("bias/runs/<int:run_id>", LabRunDetailView.as_view()),
    path("comparisons", ComparisonListView.as_view()),
    path("comparisons/<int:run_id>", ComparisonDetailView.as_view()),
    path("comparisons/<int:run_id>/matchups", MatchupListView.as_view()),
    path("matchups/<int:matchup_id>/decision", TieDecisionView.as_view()),
]
