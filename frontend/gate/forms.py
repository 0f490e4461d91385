"""Forms that edit a criteria table, either with one row per criterion or as YAML."""

from collections.abc import Iterable
from typing import Any, get_args

from django import forms

from goldens.case_files import parse_csv_cell
from goldens.criteria.schema import (
    MAX_CRITERIA,
    MAX_TRIALS,
    CriteriaSpec,
    CriterionTier,
    Dimension,
    parse_criteria_table,
)
from goldens.serialization import MAX_REASON_CHARACTERS, to_json

EXTRA_ROW_COUNT = 2


def _build_choices(names: Iterable[str]) -> list[tuple[str, str]]:
    return [("", ""), *((name, name.replace("_", " ")) for name in names)]


class ReasonForm(forms.Form):
    reason = forms.CharField(
        required=False,
        max_length=MAX_REASON_CHARACTERS,
        help_text="If the change relaxes the standard, an admin reads this before approving it.",
    )


class CriteriaYamlForm(ReasonForm):
    yaml = forms.CharField(
        label="Criteria",
        strip=False,
        widget=forms.Textarea({"rows": 16, "class": "mono", "spellcheck": "false"}),
    )

    def to_table(self) -> CriteriaSpec:
        return parse_criteria_table(self.cleaned_data["yaml"])


class CriterionForm(forms.Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"size": 11}))
    dimension = forms.ChoiceField(choices=_build_choices(get_args(Dimension)))
    tier = forms.ChoiceField(choices=_build_choices(CriterionTier))
    evaluator = forms.ChoiceField()
    min = forms.FloatField(required=False, widget=forms.TextInput({"size": 3}))
    max = forms.FloatField(required=False, widget=forms.TextInput({"size": 3}))
    pass_rate = forms.FloatField(required=False, widget=forms.TextInput({"size": 3}))
    lower_bound = forms.BooleanField(required=False)
    tags = forms.CharField(required=False, widget=forms.TextInput({"size": 6}))

    def __init__(self, *args: Any, evaluators: Iterable[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["evaluator"].choices = [("", ""), *((name, name) for name in evaluators)]  # type: ignore[attr-defined]
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = self[name].label

    def to_document(self) -> dict[str, Any]:
        values = self.cleaned_data | {"tags": parse_csv_cell("tags", self.cleaned_data["tags"])}
        return {name: values[name] for name in CriterionForm.base_fields}


CriterionFormSet = forms.formset_factory(
    CriterionForm,
    extra=EXTRA_ROW_COUNT,
    max_num=MAX_CRITERIA,
    can_delete=True,
    can_delete_extra=False,
)


class CriteriaTableForm(ReasonForm):
    name = forms.CharField(max_length=80)
    golden_set = forms.CharField(help_text="NAME uses the latest version; NAME@3 pins version 3.")
    trials = forms.IntegerField(
        min_value=1, max_value=MAX_TRIALS, help_text="How many times each case runs."
    )
    simulated_user = forms.CharField(
        required=False, help_text="Optional. The remote judge that plays the user."
    )

    def __init__(self, data: Any, table: CriteriaSpec, evaluators: list[str]) -> None:
        super().__init__(data, initial=table.document)
        initial = [
            criterion.model_dump(mode="json") | {"tags": _format_tags(criterion.tags)}
            for criterion in table.criteria
        ]
        self.rows = CriterionFormSet(data, initial=initial, form_kwargs={"evaluators": evaluators})

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.rows.is_valid()])

    def to_table(self) -> CriteriaSpec:
        retained_rows = [
            row for row in self.rows if row.cleaned_data and not row.cleaned_data.get("DELETE")
        ]
        values = {name: self.cleaned_data.get(name) or None for name in CriteriaSpec.model_fields}
        return parse_criteria_table(
            values | {"criteria": [row.to_document() for row in retained_rows]}
        )


def _format_tags(tags: list[str]) -> str:
    joined = ", ".join(tags)
    return (
        to_json(tags)
        if joined.startswith("[") or parse_csv_cell("tags", joined) != tags
        else joined
    )
