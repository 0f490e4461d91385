from django.urls import path

from frontend.operations import views

app_name = "operations"

urlpatterns = [
    path("healthz", views.check_health),
    path("metrics", views.MetricsView.as_view()),
    path("api/v1/status", views.ServiceStatusView.as_view()),
    path("api/v1/schema", views.SchemaView.as_view(), name="schema"),
    path("api/", views.show_api_reference, name="api_reference"),
    path("p/<str:slug>/status/", views.show_status, name="status"),
]
