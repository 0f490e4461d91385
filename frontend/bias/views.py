from random import Random

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.bias import comparisons
from evals.bias.experiment_runs import plan_lab_run
from evals.bias.models import Comparison, LabRun, Matchup
from evals.bias.probes import MIN_SAMPLES
from evals.bias.samples import ANSWER_LETTERS
from evals.scoring.actions.judge_runs import start_run
from frontend.audit.forms import validate_form
from frontend.bias.forms import ComparisonForm, LabRunForm, TieDecisionForm
from frontend.decorators import capture_form_errors, project_view
from sluiceway.accounts.access import Actor, Permission

PAGE_SIZE = 50


@project_view(Permission.READ, post=Permission.ADMIN)
def list_lab_runs(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = LabRunForm(actor, request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(
                "bias:card", actor.project.slug, plan_lab_run(actor, **form.build_run_options()).pk
            )
    runs = actor.rows(LabRun).select_related("judge", "evaluator").defer("specimens", "replies")
    return render(
        request, "bias/runs.html", {"form": form, "runs": runs.order_by("-pk")[:PAGE_SIZE]}
    )


def _start_or_delete_run(
    request: HttpRequest, actor: Actor, run: LabRun | Comparison, list_url_name: str
) -> HttpResponse:
    if "delete" in request.POST:
        comparisons.delete_run(actor, run)
        return redirect(list_url_name, actor.project.slug)
    start_run(actor, run)
    return redirect(request.path)


@project_view(Permission.READ, post=Permission.ADMIN)
def show_lab_run(request: HttpRequest, actor: Actor, run_id: int) -> HttpResponse:
    runs = LabRun.objects.select_related("judge", "evaluator").defer("specimens", "replies")
    run = actor.get(runs, pk=run_id)
    if request.method == "POST":
        return _start_or_delete_run(request, actor, run, "bias:lab")
    return render(request, "bias/run.html", {"run": run, "min_samples": MIN_SAMPLES})


@project_view(Permission.READ, post=Permission.ADMIN)
def list_comparisons(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ComparisonForm(actor, request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            planned_run = comparisons.plan_comparison(actor, **form.build_run_options())
            return redirect("bias:comparison", actor.project.slug, planned_run.pk)
    runs = actor.rows(Comparison).select_related("judge").defer("replies").order_by("-pk")
    return render(request, "bias/comparisons.html", {"form": form, "runs": runs[:PAGE_SIZE]})


@project_view(Permission.READ, post=Permission.ADMIN)
def show_comparison(request: HttpRequest, actor: Actor, run_id: int) -> HttpResponse:
    run = actor.get(Comparison.objects.select_related("judge").defer("replies"), pk=run_id)
    if request.method == "POST":
        return _start_or_delete_run(request, actor, run, "bias:comparisons")
    paginator = Paginator(
        run.matchups.filter(summary__isnull=False).order_by("-tie", "pk"), PAGE_SIZE
    )
    context = {
        "run": run,
        "matchups": paginator.get_page(request.GET.get("page")),
        "letters": list(enumerate(ANSWER_LETTERS)),
        "wins": list(zip(ANSWER_LETTERS, run.result["wins"] if run.result else (), strict=False)),
        "pending_tie_count": comparisons.get_unreviewed_ties(actor).filter(comparison=run).count(),
    }
    return render(request, "bias/comparison.html", context)


@project_view(Permission.REVIEW, post=Permission.REVIEW)
def review_ties(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        validated_data = validate_form(TieDecisionForm(request.POST))
        comparisons.decide_tie(
            actor, actor.get(Matchup, pk=validated_data["matchup"]), validated_data["choice"]
        )
        return redirect(request.path)
    pending_ties = (
        comparisons.get_unreviewed_ties(actor)
        .select_related("comparison")
        .defer("comparison__replies")
    )
    matchup = pending_ties.first()
    answers = list(enumerate(matchup.specimen["answers"])) if matchup else []
    # Shuffle the answers, because human reviewers have position bias too.
    Random(matchup.pk if matchup else 0).shuffle(answers)
    context = {"matchup": matchup, "answers": answers, "pending_tie_count": pending_ties.count()}
    return render(request, "bias/ties.html", context)
