"""API views for the cost of judging and its limits."""

from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evals.scoring.api.fields import StrictSerializer
from evals.scoring.models import JudgingSettings
from evals.trends import cost_report
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView


class JudgingLimitsSerializer(StrictSerializer):
    daily_budget_usd = serializers.FloatField(required=False, allow_null=True)
    failure_cost_usd = serializers.FloatField(required=False, allow_null=True)


class CostPeriodSerializer(serializers.Serializer[Any]):
    days = serializers.IntegerField(min_value=1, max_value=cost_report.MAX_DAYS, default=7)


class JudgingLimitsView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "PATCH": Permission.ADMIN}

    @extend_schema(responses=JudgingLimitsSerializer)
    def get(self, request: Request) -> Response:
        return Response(JudgingLimitsSerializer(self.actor.get(JudgingSettings)).data)

    @extend_schema(request=JudgingLimitsSerializer, responses=JudgingLimitsSerializer)
    def patch(self, request: Request) -> Response:
        settings = cost_report.set_judging_limits(
            self.actor, **self.parse_request(JudgingLimitsSerializer)
        )
        return Response(JudgingLimitsSerializer(settings).data)


class JudgingCostView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(parameters=[CostPeriodSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """Get the cost of evaluation and of the agent, and what each paid evaluator detected."""
        return Response(
            cost_report.build_cost_report(
                self.actor.project, **self.parse_request(CostPeriodSerializer)
            )
        )


urlpatterns = [
    path("judging/cost", JudgingCostView.as_view()),
    path("judging/limits", JudgingLimitsView.as_view()),
]
