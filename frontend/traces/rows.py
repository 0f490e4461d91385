"""Trace list rows, with the verdict hidden where the viewer may not see it."""

from collections.abc import Sequence
from dataclasses import dataclass

from evals.audit.blinding import load_hidden_trace_pks
from evals.scoring.models import Assessment, TraceVerdictValue
from sluiceway.accounts.access import Actor
from traces.models import Trace

HIDDEN, PENDING = "hidden", "pending"
BADGES: dict[str, tuple[str, str]] = {
    TraceVerdictValue.PASS: ("Pass", "good"),
    TraceVerdictValue.FAIL: ("Fail", "bad"),
    TraceVerdictValue.NOT_JUDGED: ("Not evaluated", ""),
    PENDING: ("Evaluating…", ""),
    HIDDEN: ("Hidden for audit", ""),
}
CRASHED_BADGE = ("Crashed", "warn")


@dataclass(frozen=True)
class TraceRow:
    trace: Trace
    hidden: bool
    assessment: Assessment | None  # also None if the verdict is hidden

    @property
    def verdict(self) -> str:
        return self.assessment.verdict if self.assessment else HIDDEN if self.hidden else PENDING

    @property
    def diagnosis(self) -> str | None:
        return (self.assessment and self.assessment.diagnosis) or None

    @property
    def cause(self) -> str | None:
        return (self.assessment and self.assessment.cause) or None

    @property
    def badge(self) -> tuple[str, str]:
        """The label and tone. A crash takes precedence: its fix differs from a wrong answer's."""
        return CRASHED_BADGE if self.trace.error else BADGES[self.verdict]


def build_trace_rows(actor: Actor, traces: Sequence[Trace]) -> list[TraceRow]:
    """Build a row for each of `traces`, which should use `select_related("assessment")`."""
    hidden_pks = load_hidden_trace_pks(actor, [trace.pk for trace in traces])
    return [
        TraceRow(trace, True, None)
        if trace.pk in hidden_pks
        else TraceRow(trace, False, getattr(trace, "assessment", None))
        for trace in traces
    ]


_SUMMARY_COLUMNS = (
    *("name", "start_time", "duration_ms", "span_count", "has_root", "error", "input", "output"),
    *("session_id", "user_id", "task_id", "environment", "release", "agent", "origin", "gate_run"),
    *("models", "tools", "llm_calls", "steps", "input_tokens", "output_tokens", "cost_usd"),
)
_ASSESSMENT_COLUMNS = ("assessment__verdict", "assessment__diagnosis", "assessment__cause")
LISTED_COLUMNS = ("trace_id", *_SUMMARY_COLUMNS, *_ASSESSMENT_COLUMNS)
