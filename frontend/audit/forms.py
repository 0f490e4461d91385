from typing import Any

from django import forms
from django.http import QueryDict

from evals.audit.labelling import MAX_NOTE_LENGTH
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError


def validate_form(form: forms.Form) -> dict[str, Any]:
    """Return `form.cleaned_data`, or raise `InputError` with the first field error.

    Use it for forms that the page generates, which have no visible field to display an error on.
    """
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InputError(f"{name}: {errors[0]}")
    return form.cleaned_data


class LabelForm(forms.Form):
    label = forms.CharField()
    note = forms.CharField(required=False, max_length=MAX_NOTE_LENGTH)


class ItemLabelForm(LabelForm):
    item = forms.UUIDField()


class AuditScopeForm(forms.Form):
    evaluator = forms.SlugField(required=False)
    run = forms.CharField(required=False)


class MatrixCellForm(forms.Form):
    judge = forms.SlugField(required=False)
    expert = forms.SlugField(required=False)


class ThresholdForm(forms.Form):
    threshold = forms.FloatField()


class AuditExportForm(forms.Form):
    take = forms.IntegerField(
        label="Number of items",
        required=False,
        min_value=1,
        max_value=1000,
        help_text="The items are reserved for you for a week. "
        "Leave empty to export all items without reserving them.",
    )
    overall = forms.BooleanField(
        label="Export overall verdicts, whose label can name a diagnosis", required=False
    )


class LabelImportForm(forms.Form):
    file = forms.FileField(help_text="The label column must contain pass, fail or skip.")


class AuditPlanForm(forms.Form):
    evaluator = forms.ModelChoiceField(
        Evaluator.objects.none(),
        required=False,
        empty_label="Default",
        help_text="The default applies to the overall verdict and to every other evaluator.",
    )
    rate = forms.FloatField(
        label="Sample rate (%)", min_value=0, max_value=100, help_text="Typically 5 to 10."
    )
    daily_cap = forms.IntegerField(
        label="Daily limit per evaluator",
        required=False,
        min_value=1,
        help_text="Approximate. On busy days, the sample rate is lowered evenly to meet it.",
    )
    overlap = forms.FloatField(label="Labelled by two experts (%)", min_value=0, max_value=100)

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        judged_evaluators = actor.rows(Evaluator).filter(current__judge__isnull=False)
        self.fields["evaluator"].queryset = judged_evaluators.order_by("pk")  # type: ignore[attr-defined]


class ReplayForm(forms.Form):
    judge = forms.ModelChoiceField(Judge.objects.none(), empty_label=None)
    prompt = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="The criteria of a G-Eval evaluator, or else guidance for a remote judge.",
    )
    threshold = forms.FloatField(required=False, help_text="Leave empty for the judge's default.")

    def __init__(self, actor: Actor, version: EvaluatorVersion, data: QueryDict | None) -> None:
        self.config = version.config
        self.prompt_option = "criteria" if "criteria" in self.config else "guidance"
        initial = {"judge": version.judge_id, "prompt": self.config.get(self.prompt_option)}
        super().__init__(data, initial=initial)
        self.fields["judge"].queryset = actor.rows(Judge).order_by("pk")  # type: ignore[attr-defined]

    def get_version_changes(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        config = self.config | {self.prompt_option: values.pop("prompt")}
        return values | {"config": config}
