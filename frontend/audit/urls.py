from django.urls import path

from frontend.audit import labelling, plans, reports

app_name = "audit"

urlpatterns = [
    path("audit/", reports.list_audits, name="report"),
    path("audit/<int:audit_id>/", reports.show_audit, name="detail"),
    path("audit/<int:audit_id>/items/", reports.list_audit_items, name="items"),
    path("audit/<int:audit_id>/threshold/", reports.apply_threshold, name="threshold"),
    path("audit/<int:audit_id>/replays/", reports.list_replays, name="replays"),
    path("audit/replays/<int:replay_id>/", reports.adopt_or_cancel_replay, name="replay"),
    path("audit/queue/", labelling.label_next_item, name="queue"),
    path("audit/disputes/", labelling.resolve_disputes, name="disputes"),
    path("audit/items/<uuid:item_id>/", labelling.relabel_item, name="relabel"),
    path("audit/sheets/", labelling.import_or_export_csv, name="sheets"),
    path("audit/plan/", plans.edit_audit_plan, name="plan"),
]
