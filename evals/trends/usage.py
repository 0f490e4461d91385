"""Cost and latency, by model, tool and release."""

from dataclasses import dataclass

from evals.trends.aggregates import Aggregates, DistributionSummary
from evals.trends.queries import TrafficBreakdown


@dataclass(frozen=True, slots=True)
class UsageSummary:
    """`latency.count` is the number of calls or traces, of which `priced` have a known cost."""

    name: str
    latency: DistributionSummary
    failed: int
    tokens: int
    priced: int
    cost_usd: float | None

    @property
    def mean_cost_usd(self) -> float | None:
        return None if self.cost_usd is None else self.cost_usd / self.priced


@dataclass(frozen=True, slots=True)
class UsageReport:
    total: UsageSummary
    models: list[UsageSummary]
    tools: list[UsageSummary]
    releases: list[UsageSummary]


def compute_trace_usage(name: str, aggregates: Aggregates) -> UsageSummary:
    cost, tokens = aggregates.summarise_distribution("cost"), aggregates.get_count("tokens", "x")
    crashed = aggregates.get_count("traces", "crashed")
    return UsageSummary(
        name, aggregates.summarise_distribution("latency"), crashed, tokens, cost.count, cost.total
    )


def _compute_call_usage(aggregates: Aggregates, kind: str) -> list[UsageSummary]:
    usages = []
    for name in aggregates.list_items(kind):
        group_name = f"{kind}:{name}"
        failed, tokens, priced = (
            aggregates.get_count(group_name, key) for key in ("failed", "tokens", "priced")
        )
        cost = aggregates.get_amount(group_name, "cost") if priced else None
        usages.append(
            UsageSummary(
                name, aggregates.summarise_distribution(group_name), failed, tokens, priced, cost
            )
        )
    return sorted(usages, key=lambda usage: (-(usage.cost_usd or 0), -(usage.latency.total or 0)))


def compute_usage_report(traffic: TrafficBreakdown, releases_in_order: list[str]) -> UsageReport:
    releases = traffic.by["release"]
    return UsageReport(
        total=compute_trace_usage("All traces", traffic.total),
        models=_compute_call_usage(traffic.total, "model"),
        tools=_compute_call_usage(traffic.total, "tool"),
        releases=[
            compute_trace_usage(release, releases[release])
            for release in releases_in_order
            if release in releases
        ],
    )
