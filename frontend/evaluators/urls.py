from django.urls import path

from frontend.evaluators import cost_views, edit_views, judges, views

app_name = "evaluators"

urlpatterns = [
    path("evaluators/", views.list_evaluators, name="list"),
    path("evaluator-kinds/", edit_views.choose_kind, name="kinds"),
    path("evaluator-kinds/<slug:kind>/", edit_views.add_evaluator, name="new"),
    path("evaluators/<slug:name>/", edit_views.edit_evaluator, name="detail"),
    path("judges/", judges.list_judges, name="judges"),
    path("judges/<int:judge_id>/", judges.edit_judge, name="judge"),
    path("judges/<int:judge_id>/test/", judges.check_judge_connection, name="test_judge"),
    path("judges/<int:judge_id>/use/", judges.assign_judge, name="use_judge"),
    path("judges/<int:judge_id>/remove/", judges.delete_judge, name="remove_judge"),
    path("judging-cost/", cost_views.show_judging_cost, name="cost"),
    path("backfills/", cost_views.list_backfills, name="backfills"),
    path("backfills/<int:backfill_id>/cancel/", cost_views.cancel_backfill, name="cancel_backfill"),
]
