"""Lock and load the scores of a batch of traces, add new results, and save the changes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from operator import attrgetter

from django.db import connection

from evals.core.score_status import ScoreUse, Visibility, compute_next_status
from evals.core.types import ScoreState
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.evaluators.filters import compute_digest
from evals.scoring.evaluators.inputs import EvaluatorInput, ThresholdedScore
from evals.scoring.models import Assessment, EvaluatorVersion, Score
from evals.scoring.signals import traces_assessed
from sluiceway.common.bulk_upsert import bulk_upsert
from sluiceway.common.locks import acquire_project_lock
from sluiceway_sdk.text import sanitize_text
from traces.models import Trace
from traces.trace_view import TraceView

_MAX_REASON_CHARACTERS = 4000
_MUTABLE_FIELDS = ("visibility", "sample_role", "probability", "start_time")
_get_mutable_values = attrgetter(*_MUTABLE_FIELDS)


@dataclass
class TraceScoringState:
    """One trace with its assessment and scores, as loaded and then modified in memory."""

    trace: Trace
    view: TraceView
    assessment: Assessment
    # Whether `assessment` has never been saved.
    is_new: bool
    scores: list[Score] = field(default_factory=list)


@dataclass(slots=True)
class ScoreRequest:
    """A request for the score that `version` gives to the input with `fingerprint`."""

    version: EvaluatorVersion
    fingerprint: int
    uses: ScoreUse = ScoreUse.DISPLAY
    probability: float = 1.0
    reference_source: str = ""
    # The input to evaluate; None if nothing needs computing, as when a stored score is reused.
    evaluator_input: EvaluatorInput | None = None
    result: ThresholdedScore | None = None

    def find_reusable_score(self, scores: Iterable[Score]) -> Score | None:
        """Return the one of `scores` that this version has already given to the same input."""
        for score in scores:
            if (
                (score.version_id, score.fingerprint) == (self.version.pk, self.fingerprint)
                and score.visibility != Visibility.SUPERSEDED
                and score.state != ScoreState.JUDGE_ERROR
            ):
                return score
        return None


class ScoreWriter:
    """Use it inside a transaction: add results, call `assess_traces`, and then `save`.

    `read_at` is when `views` were loaded. `trace_states` omits the traces erased since then.
    """

    def __init__(
        self,
        catalog: EvaluatorCatalog,
        traces: Sequence[Trace],
        views: dict[int, TraceView],
        read_at: datetime,
    ) -> None:
        self.catalog, self.read_at = catalog, read_at
        existing_pks = self._lock_traces(list(views))
        assessments = Assessment.objects.in_bulk(existing_pks)
        if assessments:  # Their scores may be of versions that were created after `catalog`.
            self.catalog = EvaluatorCatalog(catalog.project_id)
        self.trace_states = {
            trace.pk: TraceScoringState(
                trace,
                views[trace.pk],
                assessments.get(trace.pk)
                or Assessment(project_id=trace.project_id, trace_id=trace.pk),
                is_new=trace.pk not in assessments,
            )
            for trace in traces
            if trace.pk in existing_pks
        }
        self._stored_values: dict[int, tuple[object, ...]] = {}
        stored_scores = Score.objects.not_superseded().filter(trace__in=list(assessments))
        for score in stored_scores.defer("evidence").order_by("pk"):
            self.trace_states[score.trace_id].scores.append(score)
            self._stored_values[score.pk] = _get_mutable_values(score)

    def _lock_traces(self, trace_pks: list[int]) -> set[int]:
        """Lock `trace_pks` against erasure and other writers, and return those that still exist."""
        with connection.cursor() as cursor:
            # Erasure has either finished or waits for this lock, so no score outlives its trace.
            cursor.execute(
                "SELECT id FROM traces_trace WHERE id = ANY(%s) ORDER BY trace_id FOR KEY SHARE",
                [trace_pks],
            )
            existing_pks = {pk for (pk,) in cursor.fetchall()}
        acquire_project_lock("saving scores", self.catalog.project_id)
        return existing_pks

    def add_check(
        self, state: TraceScoringState, version: EvaluatorVersion, result: ThresholdedScore
    ) -> None:
        """Add a production trace's deterministic result. Only a failure or error gets a `Score`."""
        if not state.is_new:
            self._remove_check(state, version.evaluator_id)
        raw_score = result.raw_score
        if result.passed is False or raw_score.state is ScoreState.JUDGE_ERROR:
            fingerprint = compute_digest(raw_score.reason, str(raw_score.value))
            self.add_score(state, ScoreRequest(version, fingerprint, result=result))
        else:
            state.assessment.checks[str(version.pk)] = raw_score.value

    def _remove_check(self, state: TraceScoringState, evaluator_id: int) -> None:
        """Stop displaying the previous result. Its `Score` is reused if the failure recurs."""
        checks = state.assessment.checks
        for version_id in list(checks):
            if self.catalog.versions[int(version_id)].evaluator_id == evaluator_id:
                del checks[version_id]
        for score in state.scores:
            if score.evaluator_id == evaluator_id:
                score.status = compute_next_status(
                    score.status, ScoreUse.DISPLAY, is_selected=False, is_same_version=False
                )

    def add_score(self, state: TraceScoringState, request: ScoreRequest) -> None:
        """Select a score for `request.uses`: a reusable one, or else one from `request.result`."""
        version = request.version
        scores = [score for score in state.scores if score.evaluator_id == version.evaluator_id]
        if any(
            score.visibility == Visibility.DISPLAYED and score.created_at > self.read_at
            for score in scores
        ):
            return  # Another worker has since scored a newer input.
        selected = request.find_reusable_score(scores)
        if selected is None:
            if request.result is None:
                return
            selected = self._build_score(state.trace, request, request.result)
            scores.append(selected)
            state.scores.append(selected)
            state.assessment.judging_cost_usd += selected.cost_usd or 0.0
        for score in scores:
            score.status = compute_next_status(
                score.status,
                request.uses,
                is_selected=score is selected,
                is_same_version=score.version_id == version.pk,
            )
        if ScoreUse.RATES in request.uses:
            selected.probability = request.probability

    def _build_score(self, trace: Trace, request: ScoreRequest, result: ThresholdedScore) -> Score:
        version, raw_score = request.version, result.raw_score
        evidence = [
            {
                key: sanitize_text(value) if isinstance(value, str) else value
                for key, value in asdict(claim).items()
            }
            for claim in raw_score.evidence
        ]
        span_id = raw_score.evidence[0].span_id if version.is_deterministic and evidence else ""
        return Score(
            project_id=self.catalog.project_id,
            trace_id=trace.pk,
            evaluator_id=version.evaluator_id,
            version=version,
            judge=result.judge,
            origin=trace.origin,
            state=raw_score.state,
            value=raw_score.value,
            passed=result.passed,
            threshold=result.threshold,
            estimate=raw_score.estimate,
            method=raw_score.method[:200],
            reason=sanitize_text(raw_score.reason[:_MAX_REASON_CHARACTERS]),
            evidence=evidence,
            span_id=span_id or "",
            cost_usd=raw_score.cost_usd,
            reference_source=request.reference_source,
            fingerprint=request.fingerprint,
            created_at=self.read_at,
        )

    def save(self) -> None:
        """Write the new and changed scores and all assessments, and send `traces_assessed`."""
        states = self.trace_states.values()
        new_scores: list[Score] = []
        changed_scores: list[Score] = []
        for state in states:
            for score in state.scores:
                score.start_time = state.trace.start_time  # A late span can change it.
                if score.pk is None:
                    new_scores.append(score)
                elif _get_mutable_values(score) != self._stored_values[score.pk]:
                    changed_scores.append(score)
        Score.objects.bulk_update(changed_scores, _MUTABLE_FIELDS, batch_size=100)
        bulk_upsert(new_scores)
        bulk_upsert([state.assessment for state in states])
        if states:
            traces_assessed.send(
                Assessment, project_id=self.catalog.project_id, trace_pks=list(self.trace_states)
            )
