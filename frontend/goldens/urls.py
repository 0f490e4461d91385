from django.urls import path

from frontend.goldens import cases, promotion, sets

app_name = "goldens"

urlpatterns = [
    path("goldens", sets.list_golden_sets, name="sets"),
    path("goldens/sets/<str:name>", sets.show_golden_set, name="set"),
    path("goldens/sets/<str:name>/versions", sets.list_set_versions, name="versions"),
    path("goldens/sets/<str:name>/diff", sets.compare_versions, name="diff"),
    path("goldens/sets/<str:name>/import", sets.import_file, name="import"),
    path("goldens/sets/<str:name>/export", sets.export_golden_set, name="export"),
    path("goldens/sets/<str:name>/publish", sets.publish_version, name="publish"),
    path("goldens/sets/<str:name>/case", cases.show_case, name="case"),
    path("goldens/sets/<str:name>/edit", cases.edit_case, name="edit"),
    path("goldens/sets/<str:name>/remove", cases.remove_case, name="remove"),
    path("goldens/sets/<str:name>/redact", cases.submit_redaction, name="redact"),
    path("goldens/promote/<str:trace_id>", promotion.promote_trace, name="promote"),
    path("goldens/trajectory", promotion.preview_trajectory, name="trajectory"),
    path(
        "goldens/candidates/<int:candidate_id>/dismiss", promotion.dismiss_candidate, name="dismiss"
    ),
]
