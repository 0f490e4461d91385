from django.urls import include, path

PAGE_AREAS = [
    "dashboards",
    "traces",
    "triage",
    "goldens",
    "gate",
    "audit",
    "bias",
    "evaluators",
    "alerts",
    "data",
    "team",
]
API_MODULES = [
    "traces.api",
    "evals.scoring.api",
    "evals.alerts.api",
    "evals.audit.api",
    "evals.bias.api",
    "evals.trends.api",
    "evals.triage.api",
    "goldens.api",
    "frontend.dashboards.api",
    "frontend.data.api",
    "frontend.team.api",
    "frontend.traces.api",
    "frontend.triage.api",
]

urlpatterns = [
    path("", include("traces.ingest.urls")),
    *(path("api/v1/", include(module)) for module in API_MODULES),
    *(path("p/<str:slug>/", include(f"frontend.{area}.urls")) for area in PAGE_AREAS),
    path("", include("frontend.accounts.urls")),
    path("", include("frontend.operations.urls")),
]

handler400 = "frontend.errors.handle_bad_request"
handler403 = "frontend.errors.handle_forbidden"
handler404 = "frontend.errors.handle_not_found"
handler500 = "frontend.errors.handle_server_error"
