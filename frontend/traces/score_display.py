"""Arrange one trace's scores, claims and diagnosis for display."""

from dataclasses import dataclass, field

from evals.audit.judge_status import JudgeStatus, load_judge_statuses
from evals.core.diagnosis import Diagnosis
from evals.core.types import Metric
from evals.scoring.evaluators.kinds import get_kind
from evals.scoring.models import Job, JobPriority, ReferenceSource
from evals.scoring.queries import ScoreView, load_trace_reference, load_trace_scores
from frontend.traces.claim_highlighting import AnswerSegment, segment_answer
from frontend.traces.rows import TraceRow
from traces.models import ChangedTrace
from traces.trace_view import TraceView

MAX_DISPLAYED_CHARACTERS = 20_000


@dataclass(frozen=True)
class ScoreRow:
    name: str
    score: ScoreView
    trust: JudgeStatus | None

    @property
    def is_binary(self) -> bool:
        """Whether the value is always 0 or 1. "Tool errors 1.00" would read as one error."""
        return get_kind(self.score.version.kind).is_binary


@dataclass
class ScoreDisplay:
    answer: list[AnswerSegment]
    diagnosis: Diagnosis | None = None
    cannot_rule_out: list[Diagnosis] = field(default_factory=list)
    claims: list[dict[str, object]] = field(default_factory=list)
    metric_rows: list[ScoreRow] = field(default_factory=list)
    failed_rows: list[ScoreRow] = field(default_factory=list)  # excluding the four core metrics
    other_rows: list[ScoreRow] = field(default_factory=list)
    reference: str | None = None
    reference_source: str = ""
    is_pending: bool = False


def build_score_display(row: TraceRow, view: TraceView) -> ScoreDisplay:
    """Build the display data for `row`. A hidden trace gets only its answer.

    Its reference is omitted too: reviewers add references mostly to failures, so one would reveal
    the verdict.
    """
    answer = (view.output or "")[:MAX_DISPLAYED_CHARACTERS]
    if row.hidden:
        return ScoreDisplay(segment_answer(answer, []))
    has_pending_verdict = is_verdict_pending(row)
    scores = load_trace_scores(row.trace)
    trust_by_version = load_judge_statuses([score.version.pk for score in scores.values()])
    score_rows = {
        name: ScoreRow(
            name,
            score,
            None if score.version.is_deterministic else trust_by_version[score.version.pk],
        )
        for name, score in scores.items()
    }
    claims = scores[Metric.FAITHFULNESS].evidence if Metric.FAITHFULNESS in scores else []
    display = ScoreDisplay(
        segment_answer(answer, claims),
        claims=claims,
        metric_rows=[score_rows.pop(metric) for metric in Metric if metric in score_rows],
        failed_rows=[
            score_row for score_row in score_rows.values() if score_row.score.passed is False
        ],
        other_rows=[
            score_row for score_row in score_rows.values() if score_row.score.passed is not False
        ],
        is_pending=has_pending_verdict,
    )
    if row.assessment and row.diagnosis:
        display.diagnosis = Diagnosis(row.diagnosis)
        display.cannot_rule_out = [Diagnosis(name) for name in row.assessment.cannot_rule_out]
    if reference := load_trace_reference(row.trace, view):
        display.reference = reference[0]
        display.reference_source = ReferenceSource(reference[1]).label
    return display


def is_verdict_pending(row: TraceRow) -> bool:
    """Return whether a new verdict is due soon.

    The outbox is queried before the job queue, because work moves from the former to the latter.
    """
    jobs = Job.objects.filter(
        trace=row.trace, priority__lt=JobPriority.BACKFILL, deferred=False, retries=0
    )
    return ChangedTrace.objects.filter(trace=row.trace).exists() or jobs.exists()
