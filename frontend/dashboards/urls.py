from django.urls import path

from frontend.dashboards import views

app_name = "dashboards"

urlpatterns = [
    path("", views.show_overview, name="overview"),
    path("signatures/", views.show_signatures, name="signatures"),
    path("compounding/", views.show_compounding, name="compounding"),
    path("cost-and-latency/", views.show_cost_and_latency, name="spend"),
    path("releases/", views.compare_releases, name="releases"),
]
