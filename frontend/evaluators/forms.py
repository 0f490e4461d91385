"""The evaluator form. Its option fields are generated from the kind's options model."""

import json
from typing import Any, get_args, get_origin

from django import forms
from pydantic.fields import FieldInfo

from evals.checks import plugins
from evals.scoring.actions.evaluators import UNVERSIONED_FIELDS, VERSIONED_FIELDS
from evals.scoring.evaluators import filters
from evals.scoring.evaluators.kinds import EvaluatorKind, InputName, JudgeRequirement
from evals.scoring.models import Dimension, Evaluator, Judge, JudgeKind
from sluiceway.accounts.access import Actor, Permission

_CASCADE_FIELDS = ("strong_judge", "strong_threshold", "doubt", "critical_filter")
_FILTER_HELP = (
    "One condition per line, such as environment = production. "
    f"Fields: {', '.join(filters.FILTER_FIELDS)}."
)


class LineListField(forms.CharField):
    def __init__(self, rows: int = 3, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class TraceFilterField(LineListField):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{key} = {item}" for key, items in value.items() for item in items)
        return value

    def clean(self, value: Any) -> Any:
        conditions: dict[str, list[str]] = {}
        for line in super().clean(value):
            key, _, expected = line.partition("=")
            if not expected.strip():
                raise forms.ValidationError(
                    "Each line must have the form `field = value`, such as "
                    f"`environment = production`; got {line!r:.80}."
                )
            conditions.setdefault(key.strip().casefold(), []).append(expected.strip())
        return conditions


class MultilineTextField(forms.CharField):
    def clean(self, value: Any) -> Any:
        # Normalise the CRLF that browsers send, or unchanged text would create a new version.
        return super().clean(value).replace("\r\n", "\n")


class JsonObjectField(MultilineTextField):
    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        try:
            return json.loads(super().clean(value) or "{}")
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"Invalid JSON: {error}.") from None


def _build_option_field(name: str, option: FieldInfo, saved_value: Any) -> forms.Field:
    required = option.is_required()
    field_kwargs: dict[str, Any] = {"required": required, "help_text": option.description or ""}
    field_kwargs["initial"] = None if required else option.default
    if option.annotation is bool:
        return forms.BooleanField(**field_kwargs)
    if name == "inputs":
        choices = [
            (choice, choice.replace("_", " ").capitalize()) for choice in get_args(InputName)
        ]
        widget = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(choices=choices, widget=widget, **field_kwargs)
    if name == "function":
        functions = {
            choice: choice for choice in (*plugins.get_installed_plugins(), saved_value) if choice
        }
        return forms.ChoiceField(choices=functions, **field_kwargs)
    if name == "pattern":
        return forms.CharField(
            strip=False, widget=forms.TextInput({"class": "mono"}), **field_kwargs
        )
    if get_origin(option.annotation) is list:
        return LineListField(4, **field_kwargs)
    if get_origin(option.annotation) is dict:
        return JsonObjectField(widget=forms.Textarea({"rows": 8, "class": "mono"}), **field_kwargs)
    return MultilineTextField(widget=forms.Textarea({"rows": 3}), **field_kwargs)


class EvaluatorForm(forms.Form):
    name = forms.CharField(
        max_length=60, help_text="For example, tone. Gate criteria and the API use this name."
    )
    description = forms.CharField(max_length=300, required=False)
    dimension = forms.ChoiceField(
        choices=Dimension.choices, help_text="The group in which dashboards show this evaluator."
    )
    judge = forms.ModelChoiceField(Judge.objects.none(), empty_label=None)
    threshold = forms.FloatField(required=False)
    strong_judge = forms.ModelChoiceField(Judge.objects.none(), required=False, empty_label="None")
    strong_threshold = forms.FloatField(required=False, label="Strong judge's threshold")
    doubt = forms.FloatField(
        initial=0.15,
        label="Escalation margin",
        help_text="Scores this close to the threshold, as a fraction of the score range, "
        "are sent to the strong judge.",
    )
    critical_filter = TraceFilterField(
        2, required=False, label="Always use the strong judge where", help_text=_FILTER_HELP
    )
    enabled = forms.BooleanField(initial=True, required=False, label="Run on production traces")
    decides_verdict = forms.BooleanField(required=False, label="A failing score fails the trace")
    percent = forms.FloatField(
        initial=100, min_value=0.0001, max_value=100, label="Sample rate (%)"
    )
    filter = TraceFilterField(2, required=False, label="Trace filter", help_text=_FILTER_HELP)
    based_on = forms.IntegerField(widget=forms.HiddenInput, required=False)
    # The steps that the judge generated in a preview, to distinguish them from the user's steps.
    written_steps = LineListField(required=False)

    def __init__(
        self, data: Any, actor: Actor, kind: EvaluatorKind, evaluator: Evaluator | None
    ) -> None:
        super().__init__(data, initial=_build_initial_data(kind, evaluator), label_suffix="")
        self.evaluator, self.option_names = evaluator, list(kind.options.model_fields)
        for name, option in kind.options.model_fields.items():
            self.fields[name] = _build_option_field(name, option, self.initial.get(name))
        default_hint = (
            " of the selected judge" if kind.remote_threshold else f", {kind.threshold:g}"
        )
        bound = "maximum" if kind.lower_is_better else "minimum"
        self.fields["threshold"].label = f"Threshold ({bound} passing score)"
        self.fields["threshold"].help_text = f"Leave empty to use the default{default_hint}."
        unused_fields = ["name"] if evaluator else []
        unused_fields += ["threshold"] if kind.is_binary else []
        if kind.needs is JudgeRequirement.NO_JUDGE:
            unused_fields += ["judge", "percent", *_CASCADE_FIELDS]
        else:
            self._set_judge_choices(actor, kind)
        for name in unused_fields:
            del self.fields[name]
        for field in self.fields.values():
            field.disabled = not actor.has_permission(Permission.ADMIN)

    def _set_judge_choices(self, actor: Actor, kind: EvaluatorKind) -> None:
        all_judges = actor.rows(Judge).order_by("pk")
        remote_judges = all_judges.filter(kind=JudgeKind.REMOTE)
        primary_judges = (
            remote_judges if kind.needs is JudgeRequirement.REMOTE_JUDGE else all_judges
        )
        for name, judges in (("judge", primary_judges), ("strong_judge", remote_judges)):
            field = self.fields[name]
            assert isinstance(field, forms.ModelChoiceField)
            field.queryset = judges

    def clean(self) -> None:
        if self.evaluator and self.cleaned_data.get("based_on") != self.evaluator.current_id:
            raise forms.ValidationError(
                f"Another user has saved a new version of {self.evaluator.name}. Reload the page."
            )

    def set_generated_steps(self, steps: list[str]) -> None:
        """Copy the judge-generated `steps` into the form data, so that the user can edit them."""
        if steps != self.get_settings()["config"]["steps"]:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["steps"] = self.data["written_steps"] = "\n".join(steps)

    def get_sections(self) -> dict[str, list[forms.BoundField]]:
        names = {
            "general": ["name", "description", "dimension"],
            "scoring": [*self.option_names, "judge", "threshold"],
            "cascade": _CASCADE_FIELDS,
            "sampling": ["enabled", "decides_verdict", "percent", "filter"],
        }
        return {
            key: [self[name] for name in field_names if name in self.fields]
            for key, field_names in names.items()
        }

    def get_settings(self) -> dict[str, Any]:
        """Return the cleaned data as keyword arguments for `evals.scoring.actions.evaluators`."""
        values = {name: value for name, value in self.cleaned_data.items() if name != "based_on"}
        generated_steps = values.pop("written_steps")
        values["config"] = {name: values.pop(name) for name in self.option_names}
        if generated_steps and values["config"].get("steps") == generated_steps:
            # Regenerate them: the judge's cache returns the same steps unless the criteria changed.
            values["config"]["steps"] = []
        if "percent" in values:
            values["sample_rate"] = values.pop("percent") / 100
        for name in ("threshold", "strong_threshold"):
            # Omit an unchanged threshold, so that a change of judge applies that judge's default.
            if name not in self.changed_data:
                values.pop(name, None)
        return values


def _build_initial_data(kind: EvaluatorKind, evaluator: Evaluator | None) -> dict[str, Any]:
    if evaluator is None or (version := evaluator.current) is None:
        return {"dimension": kind.dimension, "decides_verdict": not kind.lower_is_better}
    return {
        **{name: getattr(evaluator, name) for name in UNVERSIONED_FIELDS},
        **{name: getattr(version, name) for name in VERSIONED_FIELDS},
        **version.config,
        "percent": f"{evaluator.sample_rate * 100:.10g}",
        "based_on": version.pk,
    }
