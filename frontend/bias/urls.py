from django.urls import path

from frontend.bias import views

app_name = "bias"

urlpatterns = [
    path("bias/", views.list_lab_runs, name="lab"),
    path("bias/<int:run_id>/", views.show_lab_run, name="card"),
    path("bias/comparisons/", views.list_comparisons, name="comparisons"),
    path("bias/comparisons/<int:run_id>/", views.show_comparison, name="comparison"),
    path("bias/ties/", views.review_ties, name="ties"),
]
