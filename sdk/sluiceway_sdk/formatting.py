"""Formats numbers and a gate report's values as text, for the command line and the web pages."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from sluiceway_sdk.text import truncate_text

ReportData = Mapping[str, Any]

CRITERIA_HEADER = ("Criterion", "Tier", "Result", "Pass rate", "95% CI", "pass^k", "Requirement")
CRITERION_STATUS_LABELS = {
    "holds": "passed",
    "fails": "failed",
    "open": "undecided",
    "observed": "observed",
}
CASE_LIST_TITLES = {
    "regressed": "Regressed",
    "fixed": "Fixed",
    "failing": "Failing",
    "unscored": "Unscored",
}
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


def format_percent(rate: float, digits: int = 1) -> str:
    """Format `rate` as a percentage with at most `digits` decimal places.

    A rate strictly between 0 and 1 never reads as 0% or 100%. If `digits` is positive, no rate is
    rounded up to an integer, because 94.99% must not appear to meet a requirement of 95%.
    """
    scale = 10**digits
    units = round(rate * 100 * scale)
    if digits and units % scale == 0 and units > rate * 100 * scale + 1e-6:
        units -= 1
    if rate > 0 and units == 0:
        return f"<{1 / scale:.{digits}f}%"
    if rate < 1 and units == 100 and not digits:
        return ">99%"
    return f"{Decimal(units) / scale:f}%"


def format_number(value: float, significant_digits: int = 4) -> str:
    """Format `value` without an exponent, rounding only its fractional part."""
    if abs(value) >= 10**significant_digits:
        return f"{value:.0f}"
    return f"{Decimal(f'{value:.{significant_digits}g}'):f}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_run_size(standard: ReportData) -> str:
    return (
        f"{standard['golden_set']}@{standard['golden_version']}, "
        f"{format_count(standard['cases'], 'case')} × {format_count(standard['trials'], 'trial')}"
    )


def format_costs(cost: ReportData) -> str:
    return (
        f"agent {format_dollars(cost['agent_usd'])}, judges {format_dollars(cost['judges_usd'])}, "
        f"simulated user {format_dollars(cost['simulated_user_usd'])}"
    )


def format_dollars(amount: float | None) -> str:
    """Format `amount` with two decimal places, or with four if it is below $0.10."""
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def format_single_line(text: str | None, max_length: int = 300) -> str:
    """Collapse whitespace and control characters in untrusted `text`; truncate to `max_length`."""
    return truncate_text(_UNPRINTABLE.sub(" ", text or "").strip(), max_length)


def format_title(report: ReportData) -> str:
    standard = report["standard"]
    release = f" of {report['release']}" if report["release"] else ""
    return (
        f"Run {report['run']}{release}: criteria {standard['criteria']} "
        f"v{standard['criteria_version']} on {format_run_size(standard)}"
    )


def format_pass_rate(row: ReportData) -> str:
    if row["rate"] is None:
        return f"0 of {row['unscored']:,} scored"
    counts = f"{format_percent(row['rate'])} ({row['passed']:,}/{row['passed'] + row['failed']:,})"
    return f"{counts}, {row['unscored']:,} unscored" if row["unscored"] else counts


def format_interval(bounds: list[float] | None) -> str:
    return " to ".join(map(format_percent, bounds)) if bounds else "–"


def format_criterion_row(row: ReportData) -> tuple[str, ...]:
    return (
        row["name"],
        row["tier"].replace("_", " "),
        CRITERION_STATUS_LABELS[row["status"]],
        format_pass_rate(row),
        format_interval(row["interval"]),
        "–" if row["pass_k"] is None else format_percent(row["pass_k"]),
        row["demand"],
    )


def format_criterion_notes(row: ReportData) -> list[str]:
    """Return notes on what the table omits: the mean, the baseline and the audit correction."""
    notes = []
    baseline = row["baseline"]
    if row["tier"] == "observe" and row["mean"] is not None:
        baseline_text = (
            f", previously {format_number(baseline['mean'])}"
            if baseline and baseline["mean"] is not None
            else ""
        )
        notes.append(f"mean {row['evaluator']} {format_number(row['mean'])}{baseline_text}")
    if baseline and baseline["change"] and (baseline["regressed"] or baseline["fixed"]):
        notes.append(f"pass rate {format_paired_change(baseline)}")
    if row["not_applicable"]:
        notes.append(f"does not apply to {format_count(row['not_applicable'], 'case')}")
    if corrected := row.get("corrected"):
        notes.append(
            f"pass rate corrected with {corrected['labels']} audit labels "
            f"to {format_percent(corrected['rate'])} "
            f"(95% CI {format_interval(corrected['interval'])})"
        )
        notes += filter(None, [corrected["caveat"].rstrip(".")])
    return notes


def format_paired_change(comparison: ReportData) -> str:
    value, low, high = (100 * comparison["change"][key] for key in ("value", "low", "high"))
    p_value = comparison["p_value"]
    p_value_text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    significance = "not significant" if p_value >= 0.05 else "statistically significant"
    return (
        f"{value:+.1f} percentage points (95% CI {low:+.1f} to {high:+.1f}; "
        f"sign test {p_value_text}, {significance})"
    )


def format_baseline(report: ReportData) -> str:
    baseline = report["baseline"]
    if baseline is None:
        return "There is no baseline to compare with, because no earlier run was released."
    name = f"released run {baseline['run']}"
    name += f" ({baseline['release']})" if baseline["release"] else ""
    if not baseline["change"]:
        return f"No case was scored in both this run and {name}."
    return (
        f"Compared with {name}, on {format_count(baseline['cases'], 'shared case')}: "
        f"{baseline['regressed']:,} regressed, {baseline['fixed']:,} fixed, "
        f"{format_paired_change(baseline)}."
    )


def format_case_result(run: ReportData | None) -> str:
    if run is None:
        return "–"
    answer = format_single_line(run["answer"]) or "(no answer)"
    unscored = f", {run['unscored']} unscored" if run["unscored"] else ""
    return f"{run['passed']}/{run['trials']} passed{unscored}: {answer}"


def build_case_table(
    report: ReportData, name: str, limit: int | None = None
) -> tuple[str, tuple[str, ...], list[tuple[str, ...]]]:
    """Return the heading, header and up to `limit` rows for the case list `name`."""
    case_list = report["cases"][name]
    cases, count = case_list["shown"][:limit], case_list["count"]
    suffix = f", first {len(cases)}" if count > len(cases) else ""
    rows: list[tuple[str, ...]] = [
        (
            f"{case['id']}: {format_single_line(case['input'], 150)}",
            format_case_result(case["before"]),
            format_case_result(case["after"]),
            " ".join(
                format_single_line(problem["text"])
                for problem in (case["after"] or {}).get("problems", [])
            ),
        )
        for case in cases
    ]
    header: tuple[str, ...] = ("Case", "Last release", "This run", "Reason")
    if report["baseline"] is None:
        header, rows = header[:1] + header[2:], [row[:1] + row[2:] for row in rows]
    return f"{CASE_LIST_TITLES[name]} ({count:,}{suffix})", header, rows


def format_footer(report: ReportData) -> list[str]:
    lines = [f"Cost: {format_costs(report['cost'])}."]
    if report["diagnoses"]:
        counts = ", ".join(f"{row['label']} {row['trials']:,}" for row in report["diagnoses"])
        lines.insert(0, f"Diagnoses of failed trials: {counts}.")
    return lines
