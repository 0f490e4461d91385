from django import template

from evals.core.types import Metric
from evals.trends.change_attribution import FailureContributor
from evals.trends.queries import TrafficSelection
from evals.trends.usage import UsageSummary
from frontend.dashboards.links import get_recall_kind
from frontend.dashboards.overview import EvaluatorRate
from frontend.dashboards.time_range import build_traces_url
from frontend.templatetags.ui import MISSING_VALUE, duration, money, percent

register = template.Library()

register.simple_tag(build_traces_url, name="traces_url")


@register.simple_tag
def contributor_url(selection: TrafficSelection, contributor: FailureContributor) -> str:
    if contributor.kind == "cause":
        return build_traces_url(selection, cause=contributor.value)
    return build_traces_url(selection, verdict="fail", **{contributor.kind: contributor.value})


@register.simple_tag
def failures_url(selection: TrafficSelection, rate: EvaluatorRate) -> str:
    """Link to the traces that failed `rate`'s evaluator.

    Context recall has two rates, measured with references and estimated without, so its link also
    filters on which one this is.
    """
    kind = (
        {"recall": get_recall_kind(rate.is_estimate)} if rate.name == Metric.CONTEXT_RECALL else {}
    )
    return build_traces_url(selection, score=f"{rate.name}:fail", **kind)


@register.simple_tag
def usage_url(selection: TrafficSelection, kind: str, usage: UsageSummary) -> str:
    return build_traces_url(selection, **{kind: usage.name})


@register.filter
def in_unit(value: float | None, unit: str) -> str:
    if value is None:
        return MISSING_VALUE
    if unit == "share":
        return percent(value, 1)
    return {"milliseconds": duration, "usd": money}.get(unit, "{:,.0f}".format)(value)


@register.filter
def signed(count: float | None) -> str:
    return MISSING_VALUE if count is None else f"{count:+z,.0f}".replace("-", "−")
