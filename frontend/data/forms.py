from typing import Any

from django import forms

from traces.masking.patterns import PERSONAL_KINDS
from traces.masking_policy import MAX_SAMPLE_CHARACTERS
from traces.price_overrides import MAX_RATE
from traces.retention import MAX_RETENTION_DAYS


class MaskingForm(forms.Form):
    kinds = forms.MultipleChoiceField(
        label="Personal data to mask",
        choices=list(PERSONAL_KINDS.items()),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    rules = forms.CharField(
        label="Custom rules",
        widget=forms.Textarea({"rows": 3, "placeholder": r"customer_number: CUST-\d{6}"}),
        required=False,
        help_text="One rule per line: a name, a colon and a regular expression.",
    )
    sample = forms.CharField(
        label="Test text",
        widget=forms.Textarea({"rows": 3}),
        max_length=MAX_SAMPLE_CHARACTERS,
        required=False,
        help_text="Used only to preview the rules. It is not saved.",
    )

    def clean_rules(self) -> list[dict[str, str]]:
        rules = []
        for line_number, line in enumerate(self.cleaned_data["rules"].splitlines(), 1):
            name, _, pattern = (part.strip() for part in line.partition(":"))
            if name and pattern:
                rules.append({"name": name, "pattern": pattern})
            elif line.strip():
                raise forms.ValidationError(
                    f"Line {line_number} must have the form `name: pattern`."
                )
        return rules


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Retention period (days)",
        min_value=1,
        max_value=MAX_RETENTION_DAYS,
        required=False,
        help_text="Leave empty to keep traces indefinitely.",
    )


class ErasureForm(forms.Form):
    by = forms.ChoiceField(
        label="Erase",
        choices=[
            ("user_id", "All traces of a user"),
            ("session_id", "All traces of a session"),
            ("trace_id", "One trace"),
        ],
    )
    value = forms.CharField(label="ID", max_length=2000)

    def get_subject(self) -> dict[str, str]:
        return {self.cleaned_data["by"]: self.cleaned_data["value"]}


def _build_price_field(label: str, **kwargs: Any) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=MAX_RATE, **kwargs)


class PriceForm(forms.Form):
    model = forms.CharField(
        max_length=200, help_text="The model name as it appears in traces. * matches any text."
    )
    input = _build_price_field("Input")
    output = _build_price_field("Output")
    cache_read = _build_price_field(
        "Cache read", required=False, help_text="Leave empty to use the input price."
    )
    cache_write = _build_price_field(
        "Cache write", required=False, help_text="Leave empty to use the input price."
    )
