"""Views that configure and test judge models."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.scoring.actions import evaluators, judges
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS, METRICS_BY_NAME
from evals.scoring.models import Evaluator, Judge
from evals.scoring.remote.usage import compute_call_cost
from frontend.decorators import capture_form_errors, project_view
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError

_LIMIT_FIELDS = tuple(judges.FIELD_RANGES)


class JudgeForm(forms.Form):
    name = forms.CharField(max_length=80)
    base_url = forms.CharField(
        max_length=500, label="Base URL", help_text="For example, https://api.openai.com/v1"
    )
    model = forms.CharField(max_length=200)
    api_key = forms.CharField(
        max_length=4000,
        required=False,
        label="API key",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again.",
    )
    remove_key = forms.BooleanField(required=False, label="Remove the stored key")
    allow_private = forms.BooleanField(
        required=False,
        label="Allow a private network address",
        help_text="Required if the endpoint is on this server or its local network.",
    )
    timeout_seconds = forms.FloatField(initial=60, label="Timeout (seconds)")
    concurrency = forms.IntegerField(initial=8, label="Concurrent requests per worker")
    requests_per_minute = forms.IntegerField(
        required=False, label="Requests per minute, across all workers"
    )
    input_price = forms.FloatField(required=False, label="Input price (USD per million tokens)")
    output_price = forms.FloatField(
        required=False,
        label="Output price (USD per million tokens)",
        help_text="Leave both prices empty to use the model's list prices.",
    )

    def __init__(self, data: Any, actor: Actor, judge: Judge | None = None) -> None:
        initial = {name: getattr(judge, name) for name in ("name", *_LIMIT_FIELDS)} if judge else {}
        super().__init__(data, initial=initial, label_suffix="")
        unused_fields = {"base_url", "model", "allow_private"} if judge else set()
        if judge and judge.has_key:
            self.fields["api_key"].help_text = "A key is stored. Leave this empty to keep it."
        else:
            unused_fields.add("remove_key")
        if not actor.is_instance_admin:
            unused_fields.add("allow_private")
        for name in unused_fields:
            del self.fields[name]

    def get_basic_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in _LIMIT_FIELDS]

    def get_limit_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _LIMIT_FIELDS]

    def get_settings(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        if not values.pop("remove_key", False) and not values["api_key"]:
            del values["api_key"]
        return values


@project_view(Permission.READ, post=Permission.ADMIN)
def list_judges(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = JudgeForm(request.POST or None, actor)
    if form.is_valid():
        with capture_form_errors(form):
            new_judge = judges.add_judge(actor, **form.get_settings())
            messages.success(
                request, f"Added {new_judge}. Test the connection, then assign it to evaluators."
            )
            return redirect("evaluators:judge", actor.project.slug, new_judge.pk)
    catalogue = EvaluatorCatalog(actor.project.pk)
    rows = [
        (listed_judge, _get_evaluators_using(listed_judge, catalogue))
        for _, listed_judge in sorted(catalogue.judges.items())
    ]
    return render(request, "evaluators/judges.html", {"form": form, "judges": rows})


def _get_evaluators_using(judge: Judge, catalogue: EvaluatorCatalog) -> list[Evaluator]:
    versions = catalogue.current_versions.values()
    return [
        version.evaluator
        for version in versions
        if judge.pk in (version.judge_id, version.strong_judge_id)
    ]


@project_view(Permission.READ, post=Permission.ADMIN)
def edit_judge(request: HttpRequest, actor: Actor, judge_id: int) -> HttpResponse:
    selected_judge = actor.get(Judge, pk=judge_id)
    form = JudgeForm(request.POST or None, actor, selected_judge)
    if form.is_valid():
        with capture_form_errors(form):
            judges.update_judge(actor, actor.get(Judge, pk=judge_id), **form.get_settings())
            messages.success(request, "Saved.")
            return redirect("evaluators:judge", actor.project.slug, judge_id)
    catalogue = EvaluatorCatalog(actor.project.pk)
    dependent_evaluators = _get_evaluators_using(selected_judge, catalogue)
    thresholds = [
        (
            evaluator,
            evaluator in dependent_evaluators,
            evaluators.get_default_threshold(
                evaluator, EVALUATOR_KINDS[version.kind], selected_judge
            ),
        )
        for version in catalogue.current_versions.values()
        if (evaluator := version.evaluator) in dependent_evaluators
        or evaluator.name in METRICS_BY_NAME
    ]
    prices = (
        [compute_call_cost(selected_judge, *tokens) for tokens in ((1000, 0), (0, 1000))]
        if selected_judge.is_remote
        else []
    )
    context = {
        "judge": selected_judge,
        "form": form,
        "thresholds": thresholds,
        "prices": [1000 * usd for usd in prices if usd is not None],
    }
    return render(request, "evaluators/judge.html", context)


@project_view(post=Permission.ADMIN)
def check_judge_connection(request: HttpRequest, actor: Actor, judge_id: int) -> HttpResponse:
    result = judges.probe_judge(actor, actor.get(Judge, pk=judge_id))
    return render(request, "evaluators/judge.html#connection-result", {"result": result})


@project_view(post=Permission.ADMIN)
def assign_judge(request: HttpRequest, actor: Actor, judge_id: int) -> HttpResponse:
    selected_judge, is_strong = actor.get(Judge, pk=judge_id), "strong" in request.POST
    try:
        evaluators.set_metric_judge(actor, selected_judge, strong=is_strong)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("evaluators:judge", actor.project.slug, judge_id)
    role_description = (
        "decides the core metrics' uncertain scores"
        if is_strong
        else "scores the four core metrics"
    )
    messages.success(request, f"{selected_judge} now {role_description}.")
    return redirect("evaluators:list", actor.project.slug)


@project_view(post=Permission.ADMIN)
def delete_judge(request: HttpRequest, actor: Actor, judge_id: int) -> HttpResponse:
    try:
        judges.remove_judge(actor, actor.get(Judge, pk=judge_id))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("evaluators:judges", actor.project.slug)
