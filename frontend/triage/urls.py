from django.urls import path

from frontend.triage import inbox_views, mode_views, queue_views, review_views

app_name = "triage"

urlpatterns = [
    path("triage/", inbox_views.show_inbox, name="inbox"),
    path("triage/export.csv", inbox_views.export_modes, name="export"),
    path("triage/modes/", inbox_views.update_modes, name="change_modes"),
    path("triage/<int:mode_id>/", mode_views.show_mode, name="mode"),
    path("triage/<int:mode_id>/comments/", mode_views.post_comment, name="comment"),
    path("triage/queue/", queue_views.review_next_trace, name="queue"),
    path("triage/traces/<str:trace_id>/", review_views.submit_review, name="review"),
    path("triage/targets/", review_views.list_target_modes, name="targets"),
    path("triage/bulk/", review_views.submit_bulk_review, name="bulk"),
]
