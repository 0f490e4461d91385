from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.decorators import project_view
from frontend.operations.metrics import render_metrics
from frontend.operations.status import load_service_status
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.api import ProjectAPIView


def check_health(request: HttpRequest) -> HttpResponse:
    """Return 200 if Postgres responds. A Redis outage only delays judging, so it is not checked."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return HttpResponse("ok\n", content_type="text/plain")


@project_view(Permission.MONITOR)
def show_status(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "operations/status.html", {"status": load_service_status(actor.project)})


class ServiceStatusView(ProjectAPIView):
    required_permissions = {"GET": Permission.MONITOR}

    @extend_schema(responses=dict)
    def get(self, request: Request) -> Response:
        """Get the ingest rate, rejections, judging lag, judge errors and disk usage."""
        return Response(load_service_status(self.actor.project))


class MetricsView(ProjectAPIView):
    required_permissions = {"GET": Permission.MONITOR}

    @extend_schema(responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        """Get the status as Prometheus metrics."""
        project = self.actor.project
        text = render_metrics(project.slug, load_service_status(project))
        return HttpResponse(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)


class HasApiKeyOrSession(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None or request.user.is_authenticated


class SchemaView(SpectacularAPIView):
    permission_classes = [HasApiKeyOrSession]
    authentication_classes = ProjectAPIView.authentication_classes


# Swagger UI sets style attributes. This page shows nothing that users wrote.
@login_required
@csp_override({**settings.SECURE_CSP, "style-src": [CSP.SELF, CSP.UNSAFE_INLINE]})
def show_api_reference(request: HttpRequest) -> HttpResponse:
    return render(request, "operations/api_reference.html")
