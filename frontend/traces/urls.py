from django.urls import path

from frontend.traces import list_views, onboarding, session_views, trace_views

app_name = "traces"

urlpatterns = [
    path("traces/", list_views.list_traces, name="list"),
    path("traces.csv", list_views.export_csv, name="export"),
    path("traces/<str:trace_id>/", trace_views.show_trace, name="detail"),
    path("traces/<str:trace_id>/reading/", trace_views.poll_verdict, name="reading"),
    path("traces/<str:trace_id>/reference/", trace_views.save_reference, name="reference"),
    path("session/", session_views.show_session, name="session"),
    path("task/", session_views.show_task, name="task"),
    path("first-trace/", onboarding.poll_first_trace, name="arrival"),
    path("first-trace/key/", onboarding.create_ingest_key, name="first_key"),
]
