"""Forms for a golden case. Only edited fields are parsed, so the others keep their exact values."""

from typing import Any

from django import forms

from goldens.case_files import LIST_SEPARATORS, OBJECT_FIELDS, format_csv_cell, parse_csv_cell
from goldens.case_schema import GoldenCase
from goldens.serialization import from_json, to_json
from goldens.trajectories.constraints import Trajectory


class CaseTextField(forms.CharField):
    def __init__(
        self, label: str, rows: int, help_text: str = "", *, is_code: bool = False
    ) -> None:
        attributes = {"rows": rows} | ({"class": "mono", "spellcheck": "false"} if is_code else {})
        super().__init__(
            label=label, help_text=help_text, required=False, widget=forms.Textarea(attributes)
        )

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class CaseForm(forms.Form):
    id = forms.CharField(label="ID", max_length=200)
    input = CaseTextField("Input", 4)
    reference = CaseTextField("Reference answer", 4)
    assertions = CaseTextField(
        "Assertions", 2, "One per line, in plain language. The goal_success evaluator checks them."
    )
    tags = forms.CharField(required=False, help_text="Separated by commas.")
    universal = forms.BooleanField(
        required=False,
        label="The answer is true for every user",
        help_text="Once published, it is also used to score production traces with this question.",
    )
    trajectory = CaseTextField("Required calls, forbidden calls and call order", 7, is_code=True)
    pinned = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        label="Pinned tools",
        help_text="The gate replays their recorded results instead of calling them. Tools with "
        "side effects are always replayed. A pinned retriever hides retrieval fixes.",
    )
    tool_results = CaseTextField("Recorded tool results", 6, is_code=True)
    history = CaseTextField(
        "Earlier messages", 3, '[{"role": "user", "content": "…"}]', is_code=True
    )
    follow_ups = CaseTextField("Follow-up messages", 2, "The user's next messages, one per line.")
    simulated_user = CaseTextField(
        "Simulated user", 2, '{"goal": "…", "max_turns": 6}', is_code=True
    )

    def __init__(self, data: Any, case: GoldenCase | None, **initial: Any) -> None:
        self.case = case
        recordings = case.tool_results if case else []
        texts = {
            name: _format_field(name, value)
            for name, value in (case.document if case else {}).items()
        }
        pinned = [recording.tool for recording in recordings if recording.pinned]
        case_initial = texts | {
            "universal": bool(case and case.universal),
            "pinned": list(set(pinned)),
        }
        super().__init__(data, initial=case_initial | initial)
        self.fields["pinned"].choices = {r.tool: r.tool for r in recordings}  # type: ignore[attr-defined]

    def get_edits(self) -> dict[str, Any]:
        """Return the changed fields. A cleared field has the value None."""
        values = self.cleaned_data
        edits = {
            name: _parse_field(name, values[name])
            for name in self.changed_data
            if name in GoldenCase.model_fields
        }
        if "pinned" in self.changed_data and self.case:
            recordings = edits.get("tool_results", self.case.document["tool_results"])
            if isinstance(recordings, list):
                edits["tool_results"] = [_apply_pin(r, values["pinned"]) for r in recordings]
        return edits


class CaseEditForm(CaseForm):
    seen = forms.CharField(required=False, widget=forms.HiddenInput)


class PromotionForm(CaseForm):
    golden_set = forms.CharField(
        max_length=80, widget=forms.TextInput({"list": "golden-set-names", "autocomplete": "off"})
    )

    def __init__(self, data: Any, case: GoldenCase | None, **initial: Any) -> None:
        super().__init__(data, case, **initial)
        self.fields["reference"].widget.attrs["autofocus"] = True


def _apply_pin(recording: Any, pinned_tools: list[str]) -> Any:
    if not isinstance(recording, dict):
        return recording
    unpinned = {name: value for name, value in recording.items() if name != "pinned"}
    return unpinned | {"pinned": True} if recording.get("tool") in pinned_tools else unpinned


def format_trajectory(trajectory: Trajectory) -> str:
    return _format_field("trajectory", trajectory.model_dump(exclude_defaults=True))


def _format_json_array(items: list[Any], indent: str = "") -> str:
    """Format `items` as a JSON array with one item per line."""
    lines = ",\n".join(f"{indent}  {to_json(item)}" for item in items)
    return f"[\n{lines}\n{indent}]" if items else "[]"


def _format_field(name: str, value: Any) -> str:
    if value is None or (name not in ("input", "reference") and not value):
        return ""
    if name == "trajectory":
        parts = (
            f'  "{kind}": {_format_json_array(entries, "  ")}' for kind, entries in value.items()
        )
        return "{\n" + ",\n".join(parts) + "\n}"
    if name in OBJECT_FIELDS:
        return _format_json_array(value) if isinstance(value, list) else to_json(value)
    if name in LIST_SEPARATORS:
        joined = (", " if name == "tags" else "\n").join(value)
        round_trips = (
            not joined.startswith(("[", "json:")) and parse_csv_cell(name, joined) == value
        )
        return joined if round_trips and "\0" not in joined else to_json(value)
    return format_csv_cell(name, value)


def _parse_field(name: str, value: Any) -> Any:
    if not value:
        return None
    if name in OBJECT_FIELDS:
        return from_json(value, name)
    return value if name == "universal" else parse_csv_cell(name, value)
