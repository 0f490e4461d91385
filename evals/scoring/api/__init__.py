from django.urls import path

from evals.scoring.api import evaluators, jobs, judges

urlpatterns = [
    path("judges", judges.JudgeListView.as_view()),
    path("judges/<int:judge_id>", judges.JudgeDetailView.as_view()),
    path("judges/<int:judge_id>/test", judges.JudgeTestView.as_view()),
    path("judges/<int:judge_id>/use", judges.JudgeUseView.as_view()),
    path("evaluator-kinds", evaluators.EvaluatorKindListView.as_view()),
    path("evaluator-trials", evaluators.EvaluatorPreviewView.as_view()),
    path("evaluators", evaluators.EvaluatorListView.as_view()),
    path("evaluators/<slug:name>", evaluators.EvaluatorDetailView.as_view()),
    path("evaluators/<slug:name>/versions", evaluators.EvaluatorVersionListView.as_view()),
    path("backfill-quote", jobs.BackfillCostEstimateView.as_view()),
    path("backfills", jobs.BackfillListView.as_view()),
    path("backfills/<int:backfill_id>", jobs.BackfillDetailView.as_view()),
    path("judging", jobs.JudgingStatusView.as_view()),
    path("traces/<str:trace_id>/reference", jobs.TraceReferenceView.as_view()),
]
