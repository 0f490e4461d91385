from typing import Any

from django import forms

from evals.bias import comparisons, experiment_runs
from evals.bias.experiment import PROBE_NAMES
from evals.bias.prompts import DEFAULT_CRITERION
from evals.bias.samples import read_samples
from evals.scoring.models import Evaluator, Judge, JudgeKind
from sluiceway.accounts.access import Actor

PROBE_LABELS = {
    "position": "Position (order of answers)",
    "verbosity": "Verbosity (longer answers)",
    "sycophancy": "Sycophancy (tone of answers)",
    "self_preference": "Self-preference (familiar style)",
    "resolution": "Resolution (too many equal scores)",
}


class BiasRunForm(forms.Form):
    def build_run_options(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        file = values.pop("file")
        return values | ({"specimens": read_samples(file), "source": file.name} if file else {})


class LabRunForm(BiasRunForm):
    judge = forms.ModelChoiceField(Judge.objects.none(), empty_label=None)
    evaluator = forms.ModelChoiceField(
        Evaluator.objects.none(), required=False, empty_label="None (use a generic prompt)"
    )
    file = forms.FileField(
        required=False,
        label="Samples file (optional)",
        help_text="Leave empty to use this project's traces. Required columns: question and "
        "answer. Optional: answer_b, contexts, reference, model, and label (pass or fail) or "
        "better (a or b).",
    )
    size = forms.IntegerField(
        label="Number of samples",
        min_value=1,
        max_value=experiment_runs.MAX_SAMPLE_COUNT,
        initial=experiment_runs.DEFAULT_SAMPLE_COUNT,
    )
    probes = forms.MultipleChoiceField(
        label="Biases to test",
        choices=[(name, PROBE_LABELS[name]) for name in PROBE_NAMES],
        initial=PROBE_NAMES,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        judged_evaluators = actor.rows(Evaluator).filter(current__judge__isnull=False)
        self.fields["judge"].queryset = actor.rows(Judge).order_by("-pk")  # type: ignore[attr-defined]
        self.fields["evaluator"].queryset = judged_evaluators.order_by("pk")  # type: ignore[attr-defined]


class ComparisonForm(BiasRunForm):
    judge = forms.ModelChoiceField(
        Judge.objects.none(), empty_label=None, help_text="Only remote judges can rank answers."
    )
    file = forms.FileField(
        help_text="Columns: question, answer, answer_b and so on, or a list named answers."
    )
    criterion = forms.CharField(
        max_length=comparisons.MAX_CRITERION_LENGTH,
        initial=DEFAULT_CRITERION,
        widget=forms.Textarea({"rows": 2}),
    )
    shuffles = forms.IntegerField(
        label="Random orders",
        help_text="In addition to the original and the reversed order.",
        min_value=0,
        max_value=comparisons.MAX_SHUFFLES,
        initial=comparisons.DEFAULT_SHUFFLES,
    )

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        remote_judges = actor.rows(Judge).filter(kind=JudgeKind.REMOTE)
        self.fields["judge"].queryset = remote_judges.order_by("-pk")  # type: ignore[attr-defined]


class TieDecisionForm(forms.Form):
    matchup = forms.IntegerField()
    choice = forms.IntegerField(required=False)
