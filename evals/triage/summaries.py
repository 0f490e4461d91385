"""Update a failure mode's title and example traces from its occurrences."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.db.models import Q, QuerySet

from evals.scoring.models import Assessment, TraceVerdictValue
from evals.triage import clustering, titles
from evals.triage.models import FailureMode, Occurrence
from traces.models import TraceOrigin

MAX_SAMPLE_SIZE = 200
MAX_EXAMPLES = 5
MAX_PASSING_QUESTIONS = 300


@dataclass(frozen=True)
class OccurrenceSample:
    trace_pks: list[int]
    start_times: list[datetime]
    texts: list[str]
    vectors: clustering.Vector

    def select_rows(self, rows: Sequence[int]) -> OccurrenceSample:
        return OccurrenceSample(
            [self.trace_pks[row] for row in rows],
            [self.start_times[row] for row in rows],
            [self.texts[row] for row in rows],
            self.vectors[np.array(rows, dtype=int)],
        )


def load_newest_sample(occurrences: QuerySet[Occurrence]) -> OccurrenceSample:
    newest = occurrences.filter(dismissed=False).order_by("-start_time")
    rows = list(
        newest.values_list("pk", "start_time", "meaning__text", "meaning__vector")[:MAX_SAMPLE_SIZE]
    )
    return OccurrenceSample(
        [row[0] for row in rows],
        [row[1] for row in rows],
        [row[2] for row in rows],
        np.array([clustering.unpack_vector(row[3]) for row in rows], dtype=np.float32),
    )


def load_passing_questions(project_id: int) -> list[str]:
    """Return the questions of recent passing traces: the baseline for topic detection."""
    passing_assessments = Assessment.objects.filter(
        project=project_id,
        origin=TraceOrigin.PRODUCTION,
        verdict=TraceVerdictValue.PASS,
        trace__occurrence=None,
    )
    questions = passing_assessments.order_by("-start_time").values_list("trace__input", flat=True)
    return [
        clustering.normalize_question(question)
        for question in questions[:MAX_PASSING_QUESTIONS]
        if question
    ]


def update_summary(mode: FailureMode, *, retitle: bool) -> None:
    sample = load_newest_sample(mode.occurrences.all())
    order = clustering.rank_by_centrality(sample.vectors) if sample.trace_pks else []
    example_rows = clustering.select_distinct_rows(sample.vectors, order, MAX_EXAMPLES)
    mode.examples = [sample.trace_pks[row] for row in example_rows]
    mode.typical_trace_id = next(iter(mode.examples), None)
    if retitle and not mode.renamed:
        mode.title = _build_title(mode, [sample.texts[row] for row in order if sample.texts[row]])
        is_general = mode.title == titles.build_general_title(mode.cause, mode.step)
        mode.quoted = [] if is_general else sample.trace_pks
    mode.save(update_fields=["examples", "typical_trace", "title", "quoted"])


def _build_title(mode: FailureMode, texts: list[str]) -> str:
    automatic_patterns = mode.patterns.filter(
        cause=mode.cause, step=mode.step, taught_by=None
    ).order_by("pk")
    patterns = list(automatic_patterns)
    if not (texts and patterns) or any(pattern.centre is None for pattern in patterns):
        return titles.build_general_title(mode.cause, mode.step)
    if patterns[0].is_error:
        return titles.build_error_title(mode.cause, mode.step, texts[0])
    return titles.build_topic_title(
        mode.cause, mode.step, texts, load_passing_questions(mode.project_id)
    )


def refresh_stale_examples(project_id: int, trace_pks: Collection[int]) -> None:
    """Reselect the examples of modes that lost an example in `trace_pks`, or that have none."""
    is_stale = Q(examples__overlap=list(trace_pks)) | Q(examples=[], trace_count__gt=0)
    for mode in FailureMode.objects.filter(is_stale, project=project_id):
        valid_count = mode.occurrences.filter(pk__in=mode.examples, dismissed=False).count()
        if not valid_count or valid_count < len(mode.examples):
            update_summary(mode, retitle=False)
