from django.urls import path

from frontend.alerts import views

app_name = "alerts"

urlpatterns = [
    path("alerts/", views.edit_alert_settings, name="settings"),
    path("alerts/channels/<int:channel_id>/", views.update_channel, name="channel"),
    path("alerts/deliveries/<int:delivery_id>/retry/", views.retry_delivery, name="retry"),
]
