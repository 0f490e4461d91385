from django.urls import path

from frontend.gate import criteria, runs

app_name = "gate"

urlpatterns = [
    path("gate", runs.list_gate_runs, name="runs"),
    path("gate/runs/<int:run_id>", runs.show_gate_run, name="report"),
    path("gate/runs/<int:run_id>/download", runs.download_gate_report, name="download"),
    path("gate/runs/<int:run_id>/audit", runs.audit_gate_run, name="audit"),
    path("gate/runs/<int:run_id>/close", runs.close_gate_run, name="close"),
    path("gate/edit", criteria.edit_criteria, name="edit"),
    path("gate/criteria/<str:name>", criteria.show_criteria, name="criteria"),
    path("gate/proposals/<int:standard_id>", criteria.review_proposal, name="proposal"),
]
