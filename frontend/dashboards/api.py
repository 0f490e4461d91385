from collections.abc import Callable

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.dashboards import reports
from frontend.dashboards.overview import build_overview
from frontend.dashboards.time_range import TimeRange, TimeRangeForm, parse_time_range
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView

TIME_RANGE_PARAMETERS = [OpenApiParameter(name) for name in (*TimeRangeForm.base_fields, "tz")]


class DashboardView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}
    build_report: Callable[[TimeRange], object] = staticmethod(build_overview)

    @extend_schema(parameters=TIME_RANGE_PARAMETERS, responses=dict)
    def get(self, request: Request) -> Response:
        """Get a dashboard's metrics. docs/reference/statistics.md defines them."""
        return Response(self.build_report(parse_time_range(self.actor, request.query_params)))


class ReleaseComparisonView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(
        parameters=[
            *TIME_RANGE_PARAMETERS,
            OpenApiParameter("baseline"),
            OpenApiParameter("candidate"),
        ],
        responses=dict,
    )
    def get(self, request: Request) -> Response:
        """Compare two releases, by default the newest two."""
        query_params = request.query_params
        release_names = query_params.get("baseline", ""), query_params.get("candidate", "")
        return Response(
            reports.build_release_comparison(
                parse_time_range(self.actor, query_params), *release_names
            )
        )


urlpatterns = [
    path("dashboards/overview", DashboardView.as_view()),
    path(
        "dashboards/signatures", DashboardView.as_view(build_report=reports.build_signature_report)
    ),
    path(
        "dashboards/compounding",
        DashboardView.as_view(build_report=reports.build_compounding_report),
    ),
    path(
        "dashboards/cost-and-latency",
        DashboardView.as_view(build_report=reports.build_usage_report),
    ),
    path("dashboards/releases", ReleaseComparisonView.as_view()),
]
