"""Load a trace's scores for pages and the API, deriving a state for those without a `Score`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from django.db import connection
from django.db.models import (
    Count,
    Exists,
    FloatField,
    Func,
    Min,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
)
from django.db.models.functions import Cast, Now
from django.utils import timezone

from evals.checks.scores import DETERMINISTIC_METHOD
from evals.core.types import METRIC_NAMES, ScoreState
from evals.scoring.evaluators import filters
from evals.scoring.evaluators.catalog import EvaluatorCatalog
from evals.scoring.models import (
    Assessment,
    Evaluator,
    EvaluatorVersion,
    Job,
    JobPriority,
    Judge,
    JudgingSettings,
    Score,
)
from evals.scoring.pipeline.references import ResolvedReference, load_references
from sluiceway.accounts.models import Project
from sluiceway.common.errors import InputError
from traces.models import ChangedTrace, Trace, TraceOrigin
from traces.trace_view import TraceView

_SCORE_FILTER_PATTERN = re.compile(
    r"\s*(?P<name>[\w-]+)\s*(?::\s*(?P<state>\w+)|(?P<sign>[<>]=?|=)\s*(?P<number>-?\d*\.?\d+))\s*"
)
_LOOKUPS = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte", "=": "exact"}
_STORED_STATES = (
    ScoreState.SCORED,
    ScoreState.NOT_MEASURABLE,
    ScoreState.ABSTAINED,
    ScoreState.JUDGE_ERROR,
)


@dataclass(frozen=True)
class ScoreView:
    evaluator: Evaluator
    version: EvaluatorVersion
    state: ScoreState
    threshold: float
    value: float | None = None
    passed: bool | None = None
    estimate: bool = False
    method: str = ""
    reason: str = ""
    evidence: list[dict[str, Any]] = field(default_factory=list)
    span_id: str = ""
    cost_usd: float | None = 0.0
    judge: Judge | None = None
    reference_source: str = ""


# One statement reads one snapshot, so it misses no work that moves between these tables. It is
# also much faster than several ORM queries.
_TRACE_SCORES_SQL = """
SELECT (SELECT md5(string_agg(e::text, '' ORDER BY id)) FROM evals_evaluator e
        WHERE project_id = %(project)s)
       || (SELECT md5(string_agg(name, '' ORDER BY id)) FROM evals_judge
           WHERE project_id = %(project)s),
       EXISTS (SELECT FROM traces_changedtrace WHERE trace_id = %(trace)s),
       (SELECT json_object_agg(key, deferred) FROM evals_job, jsonb_object_keys(wanted) key
        WHERE trace_id = %(trace)s),
       (SELECT checks::json FROM evals_assessment WHERE trace_id = %(trace)s),
       (SELECT json_agg(s) FROM evals_score s
        WHERE trace_id = %(trace)s AND visibility = 'displayed')
"""


@lru_cache(maxsize=64)
def _load_cached_catalog(project_id: int, config_digest: str) -> EvaluatorCatalog:
    """Load the catalog. Versions are immutable, so a hash of evaluators and judges is its key."""
    return EvaluatorCatalog(project_id)


def load_trace_scores(trace: Trace) -> dict[str, ScoreView]:
    """Return, by name, the score of each evaluator that scored `trace` or is enabled for it."""
    with connection.cursor() as cursor:
        cursor.execute(_TRACE_SCORES_SQL, {"project": trace.project_id, "trace": trace.pk})
        config_digest, has_pending_checks, queued_versions, checks, scores = cursor.fetchone()
    catalog = _load_cached_catalog(trace.project_id, config_digest)
    versions = catalog.versions
    # Evaluator id -> whether its job is deferred until the next day's budget.
    pending = {
        versions[int(key)].evaluator_id: deferred
        for key, deferred in (queued_versions or {}).items()
    }
    stored_views = [
        _build_check_view(versions[int(key)], value) for key, value in (checks or {}).items()
    ]
    stored_views += [_build_stored_view(score, catalog) for score in scores or ()]
    by_evaluator = {view.evaluator.pk: view for view in stored_views}
    views = {}
    for pk, version in catalog.current_versions.items():
        evaluator = version.evaluator
        if pk in by_evaluator:
            views[evaluator.name] = by_evaluator[pk]
        elif pk in pending or (evaluator.enabled and trace.origin == TraceOrigin.PRODUCTION):
            views[evaluator.name] = _build_unscored_view(
                version, trace, pending, has_pending_checks
            )
    return views


def _build_check_view(version: EvaluatorVersion, value: float | None) -> ScoreView:
    state, passed = (
        (ScoreState.NOT_MEASURABLE, None) if value is None else (ScoreState.SCORED, True)
    )
    return ScoreView(
        version.evaluator,
        version,
        state,
        version.threshold,
        value,
        passed,
        method=DETERMINISTIC_METHOD,
    )


def _build_stored_view(score: dict[str, Any], catalog: EvaluatorCatalog) -> ScoreView:
    version = catalog.versions[score["version_id"]]
    copied_fields = (
        "passed",
        "estimate",
        "method",
        "reason",
        "evidence",
        "span_id",
        "reference_source",
    )
    numbers: dict[str, Any] = {  # Postgres serializes 1.0 as 1 in JSON.
        name: None if score[name] is None else float(score[name])
        for name in ("threshold", "value", "cost_usd")
    }
    return ScoreView(
        version.evaluator,
        version,
        ScoreState(score["state"]),
        judge=catalog.judges.get(score["judge_id"]),
        **{name: score[name] for name in copied_fields},
        **numbers,
    )


def _build_unscored_view(
    version: EvaluatorVersion, trace: Trace, pending: Mapping[int, bool], has_pending_checks: bool
) -> ScoreView:
    evaluator = version.evaluator
    if evaluator.pk in pending or (
        has_pending_checks and filters.matches_filter(evaluator.filter, trace)
    ):
        state = ScoreState.PENDING
        reason = (
            "Queued until tomorrow, because today's judging budget is spent."
            if pending.get(evaluator.pk)
            else ""
        )
    elif not filters.matches_filter(evaluator.filter, trace):
        state, reason = ScoreState.NOT_SAMPLED, "The trace does not match this evaluator's filter."
    else:
        state, reason = ScoreState.NOT_SAMPLED, "The trace was not sampled for this evaluator."
    return ScoreView(evaluator, version, state, version.threshold, reason=reason)


def load_trace_reference(trace: Trace, view: TraceView) -> ResolvedReference | None:
    """Return the text and source of the reference that the answer of `trace` is compared with."""
    return next(iter(load_references(trace.project_id, {trace.pk: view})[trace.pk]), None)


def parse_score_filter(project: Project, text: str) -> Q:
    """Parse `NAME:pass`, `NAME:fail`, `NAME:STATE` or `NAME<0.5` into a condition on `Trace`."""
    if not (parsed := _SCORE_FILTER_PATTERN.fullmatch(text)):
        raise InputError("Write a score filter like faithfulness:fail or faithfulness<0.5.")
    name, state = parsed["name"], parsed["state"]
    evaluator = Evaluator.objects.filter(project=project, name=name).first()
    if evaluator is None:
        raise InputError(f"There is no evaluator named {name!r:.80}.")
    if state in ("pass", "fail"):
        return Q(**{f"assessment__{state}ed__contains": [evaluator.pk]})
    scores = Score.objects.displayed().filter(trace=OuterRef("pk"), evaluator=evaluator)
    if state in _STORED_STATES:
        stored = Q(Exists(scores.filter(state=state)))
        if state == ScoreState.SCORED:
            return stored | Q(assessment__passed__contains=[evaluator.pk])
        return stored
    if state:
        raise InputError(
            f"After the colon, write pass, fail or {', '.join(_STORED_STATES)}; got {state!r:.60}."
        )
    lookup, number = _LOOKUPS[parsed["sign"]], float(parsed["number"])
    if name in METRIC_NAMES:
        return Q(**{f"assessment__{name}__{lookup}": number})
    condition = Q(Exists(scores.filter(**{f"value__{lookup}": number})))
    for pk in evaluator.versions.filter(judge=None).values_list("pk", flat=True):
        # Django's key lookup would treat a numeric key as an array index.
        value = Func(
            "checks", Value(str(pk)), function="jsonb_extract_path_text", output_field=TextField()
        )
        assessments = Assessment.objects.filter(trace=OuterRef("pk"))
        assessments = assessments.alias(value=Cast(value, FloatField()))
        condition |= Q(Exists(assessments.filter(**{f"value__{lookup}": number})))
    return condition


_POSTPONED = Q(due_at__gt=Now())
_RETRYING = _POSTPONED & Q(deferred=False, retries__gt=0)


@dataclass(frozen=True)
class JudgingProgress:
    project: Project
    # Traces with pending checks or judge jobs, including deferred ones and excluding backfills.
    pending: int
    # Traces deferred until the next day's budget.
    deferred: int
    # Traces whose judge was unavailable; they show an error until the retry.
    retrying: int
    lag_seconds: float
    # The probability that a new trace is sampled for model judges.
    probability: float

    @cached_property
    def total(self) -> int:
        return max(self.pending, Trace.objects.filter(project=self.project).count())

    @property
    def judged(self) -> int:
        """The number of traces with no pending work, whether or not they were sampled."""
        return self.total - self.pending


def get_pending_trace_pks(project: Project) -> QuerySet[Any]:
    """Return the distinct primary keys of the traces that `JudgingProgress.pending` counts."""
    jobs = Job.objects.filter(~_RETRYING, project=project, priority__lt=JobPriority.BACKFILL)
    return ChangedTrace.objects.filter(project=project).values("trace").union(jobs.values("trace"))


def load_judging_progress(project: Project) -> JudgingProgress:
    changed = ChangedTrace.objects.filter(project=project).aggregate(oldest=Min("settles_at"))
    jobs = Job.objects.filter(project=project, priority__lt=JobPriority.BACKFILL).aggregate(
        oldest=Min("due_at"),
        waiting_for_budget=Count("trace", distinct=True, filter=_POSTPONED & Q(deferred=True)),
        retrying=Count("trace", distinct=True, filter=_RETRYING),
    )
    now = timezone.now()
    oldest = min(now, changed["oldest"] or now, jobs["oldest"] or now)
    return JudgingProgress(
        project,
        pending=get_pending_trace_pks(project).count(),
        deferred=jobs["waiting_for_budget"],
        retrying=jobs["retrying"],
        lag_seconds=(now - oldest).total_seconds(),
        probability=JudgingSettings.objects.get(project=project).load_probability,
    )
