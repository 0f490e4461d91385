from django.urls import path

from frontend.data import views

app_name = "data"

urlpatterns = [
    path("data/", views.edit_masking, name="settings"),
    path("data/retention/", views.edit_retention, name="retention"),
    path("data/erasure/", views.erase_traces, name="erasure"),
    path("data/prices/", views.list_prices, name="prices"),
    path("data/prices/<int:price_id>/remove/", views.remove_price, name="remove_price"),
]
