from django.urls import path

from frontend.team import views

app_name = "team"

urlpatterns = [
    path("team/", views.list_members, name="members"),
    path("team/members/<int:membership_id>/", views.update_member, name="change_member"),
    path("team/invitations/<int:invitation_id>/", views.withdraw_invitation, name="withdraw"),
    path("team/keys/", views.list_api_keys, name="keys"),
    path("team/keys/<int:key_id>/revoke/", views.revoke_api_key, name="revoke_key"),
    path("team/log/", views.show_change_log, name="log"),
]
