"""Views that edit an evaluator, preview it on recent traces, and save it."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.audit.judge_status import load_judge_statuses
from evals.checks import plugins
from evals.scoring.actions import evaluators, preview
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS, EvaluatorKind, JudgeRequirement
from evals.scoring.models import Evaluator, Judge, JudgeKind
from frontend.decorators import capture_form_errors, project_view
from frontend.evaluators.forms import EvaluatorForm
from frontend.evaluators.views import format_threshold
from sluiceway.accounts.access import Actor, Permission

MAX_DISPLAYED_VERSIONS = 20


@project_view(Permission.ADMIN)
def choose_kind(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {
        "groups": {
            "Judged by a model": [
                kind
                for kind in EVALUATOR_KINDS.values()
                if kind.needs is not JudgeRequirement.NO_JUDGE
            ],
            "Deterministic (no model, no cost)": [
                kind for kind in EVALUATOR_KINDS.values() if kind.needs is JudgeRequirement.NO_JUDGE
            ],
        }
    }
    return render(request, "evaluators/kinds.html", context)


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def add_evaluator(request: HttpRequest, actor: Actor, kind: str) -> HttpResponse:
    if kind not in EVALUATOR_KINDS:
        raise Http404(f"Unknown evaluator kind {kind!r:.80}.")
    return _handle_evaluator_form(request, actor, EVALUATOR_KINDS[kind], None)


@project_view(Permission.READ, post=Permission.ADMIN)
def edit_evaluator(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    queryset = Evaluator.objects.select_related("current__judge", "current__strong_judge")
    existing = actor.get(queryset, name=name)
    assert existing.current
    return _handle_evaluator_form(request, actor, EVALUATOR_KINDS[existing.current.kind], existing)


def _handle_evaluator_form(
    request: HttpRequest, actor: Actor, kind: EvaluatorKind, existing: Evaluator | None
) -> HttpResponse:
    form = EvaluatorForm(request.POST or None, actor, kind, existing)
    context: dict[str, Any] = {"form": form, "kind": kind, "evaluator": existing}
    is_preview = "try" in request.POST
    if is_preview and not existing:
        form.fields["name"].required = False
    if form.is_valid():
        with capture_form_errors(form):
            if not is_preview:
                return _save_evaluator(request, actor, kind, existing, form.get_settings())
            context["previews"] = _preview_evaluator(actor, kind, existing, form)
    if existing:
        versions = existing.versions.select_related("judge", "strong_judge").order_by("-number")
        displayed = list(versions[:MAX_DISPLAYED_VERSIONS])
        trust_by_version = load_judge_statuses(
            [version.pk for version in displayed if not version.is_deterministic]
        )
        context["versions"] = [
            (version, format_threshold(version), trust_by_version.get(version.pk))
            for version in displayed
        ]
    elif kind.needs is JudgeRequirement.REMOTE_JUDGE:
        context["lacks_judge"] = not actor.rows(Judge).filter(kind=JudgeKind.REMOTE).exists()
    context["lacks_function"] = "function" in form.fields and not plugins.get_installed_plugins()
    return render(request, "evaluators/edit.html", context)


def _preview_evaluator(
    actor: Actor, kind: EvaluatorKind, existing: Evaluator | None, form: EvaluatorForm
) -> list[preview.PreviewResult]:
    settings = form.get_settings()
    version_fields = {
        name: settings[name] for name in evaluators.VERSIONED_FIELDS if name in settings
    }
    version = evaluators.build_draft_version(actor, kind.name, existing, **version_fields)
    if "steps" in version.config:
        form.set_generated_steps(version.config["steps"])
    return preview.preview_version(actor, version, settings["filter"])


def _save_evaluator(
    request: HttpRequest,
    actor: Actor,
    kind: EvaluatorKind,
    existing: Evaluator | None,
    settings: dict[str, Any],
) -> HttpResponse:
    previous_version = existing.current if existing else None
    if existing:
        evaluators.update_evaluator(actor, existing, **settings)
    saved = existing or evaluators.create_evaluator(actor, kind=kind.name, **settings)
    if saved.current == previous_version:
        messages.success(request, f"Saved. The current version is still {saved.current}.")
    else:
        messages.success(request, f"Saved {saved.current}. Run a backfill to score past traces.")
    return redirect("evaluators:detail", actor.project.slug, saved.name)
