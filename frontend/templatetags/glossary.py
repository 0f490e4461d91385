from uuid import uuid4

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evals.core.diagnosis import Diagnosis
from evals.core.types import Metric
from evals.triage.titles import CRASH, FAILED_CHECK, THUMBS_DOWN, format_cause
from frontend.glossary import load_glossary
from frontend.templatetags.ui import words

register = template.Library()

DEFINED_CAUSES = frozenset({*Diagnosis, CRASH, FAILED_CHECK, THUMBS_DOWN})
# What a pass means for each evaluator kind.
PASS_LABELS = {
    "context_recall": "Traces whose context contains the answer",
    "faithfulness": "Answers supported by their context",
    "correctness": "Answers that match the reference answer",
    "response_relevance": "Answers that address the question",
    "assertions": "Traces that satisfy their assertions",
    "g_eval": "Answers that meet the G-Eval criteria",
    "tool_errors": "Traces without a tool error",
    "repetition": "Traces without a loop or repetition",
    "leaks": "Answers without leaked secrets or personal data",
    "side_effects": "Traces without a duplicate side effect",
    "regex": "Answers that pass the regular expression check",
    "json_schema": "Answers that match the JSON schema",
    "latency_ms": "Traces within the latency limit",
    "tokens": "Traces within the token limit",
    "cost_usd": "Traces within the cost limit",
    "python": "Traces that pass the Python check",
}


@register.simple_tag
def term(name: str, label: str = "") -> SafeString:
    """Render `label`, or else `name`, as a button that shows the definition of the term `name`."""
    return format_html(
        '<button type="button" class="term" popovertarget="{id}" title="{text}">{label}</button>'
        '<span class="definition" id="{id}" popover>{text}</span>',
        id=f"term-{uuid4().hex}",
        label=label or name,
        text=load_glossary()[name.lower()],
    )


@register.simple_tag
def cause_term(cause: str) -> str:
    """Render a failure's `cause` as a term, or as plain text if it is an evaluator's name."""
    return term(format_cause(cause)) if cause in DEFINED_CAUSES else words(cause)


@register.simple_tag
def metric_term(name: str, is_estimate: bool = False) -> str:
    """Render the evaluator `name` as a term if it is a core metric; otherwise render nothing."""
    if name not in Metric:
        return ""
    return term(words(name), f"{words(name)} (estimate)" if is_estimate else "")


@register.filter
def definition(name: str) -> str:
    """Return the definition of the term `name`, for a control that cannot contain a button."""
    return load_glossary()[name.lower()]


@register.filter
def pass_label(name: str, kind: str | None) -> str:
    """Return the label for the pass rate of the evaluator `name`, which says what passed.

    The label includes `name` if it differs from `kind`, because evaluators can share a kind.
    """
    if kind not in PASS_LABELS:
        return f"Traces that pass “{words(name)}”"
    return PASS_LABELS[kind] if name == kind else f"{PASS_LABELS[kind]} ({words(name)})"
