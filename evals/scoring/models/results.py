"""Scores, each trace's assessment, and the references that answers are compared with."""

from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from evals.core.score_status import SampleRole, ScoreStatus, Visibility
from evals.scoring.models.configuration import Evaluator, EvaluatorVersion, Judge
from sluiceway.accounts.models import Project, ProjectRow
from traces.models import Trace, TraceOrigin


def build_unconstrained_project_field() -> models.ForeignKey[Project, Project]:
    """Return a project key with no constraint, which would lock the project's row on each insert.

    It is for tables that are written at the ingest rate.
    """
    return models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )


class TraceVerdictValue(models.TextChoices):
    PASS = "pass"
    FAIL = "fail"
    NOT_JUDGED = "not_judged", "Not judged"


class ReferenceSource(models.TextChoices):
    SPAN = "span", "Span attribute"
    API = "api", "API"
    REVIEWER = "reviewer", "Reviewer"
    GOLDEN = "golden", "Golden case"


class ScoreQuerySet(models.QuerySet["Score"]):
    def displayed(self) -> Self:
        """Filter to the scores that trace pages display: one per trace and evaluator."""
        return self.filter(visibility=Visibility.DISPLAYED)

    def population(self) -> Self:
        """Filter to one production score per trace and evaluator, to weight by 1 / probability."""
        return self.filter(sample_role=SampleRole.COUNTED)

    def not_superseded(self) -> Self:
        return self.exclude(visibility=Visibility.SUPERSEDED)


class Score(ProjectRow):
    """One evaluator version's result on one trace.

    A model judge's result always has a row. In production, a deterministic evaluator has one only
    if it fails or raises; `Assessment` stores its passes. Pending and not sampled have no row.
    """

    project = build_unconstrained_project_field()
    trace = models.ForeignKey(Trace, models.DO_NOTHING, db_constraint=False, related_name="scores")
    evaluator = models.ForeignKey(Evaluator, models.CASCADE, db_index=False, related_name="scores")
    version = models.ForeignKey(
        EvaluatorVersion, models.CASCADE, db_index=False, related_name="scores"
    )
    # The judge that produced the score; in a cascade, either of the two.
    judge = models.ForeignKey(Judge, models.RESTRICT, null=True, db_index=False, related_name="+")
    start_time = models.DateTimeField()
    origin = models.CharField(max_length=12, choices=TraceOrigin, default=TraceOrigin.PRODUCTION)
    # An `evals.core.types.ScoreState`. Only "scored" has `value` and `passed`.
    state = models.CharField(max_length=20)
    value = models.FloatField(null=True)
    passed = models.BooleanField(null=True)
    threshold = models.FloatField()
    estimate = models.BooleanField(default=False)
    method = models.CharField(max_length=200, blank=True)
    reason = models.TextField(blank=True)
    evidence = models.JSONField(default=list)
    span_id = models.CharField(max_length=16, blank=True)
    cost_usd = models.FloatField(null=True, default=0.0)
    # The probability that this trace was sampled for this evaluator.
    probability = models.FloatField(default=1.0)
    reference_source = models.CharField(max_length=10, choices=ReferenceSource, blank=True)
    # A hash of the judge's input, so that the same input is never judged twice.
    fingerprint = models.BigIntegerField(default=0)
    # See `evals.core.score_status` for the values of these two, and their transitions.
    visibility = models.CharField(max_length=10, default=Visibility.HIDDEN.value)
    sample_role = models.CharField(max_length=10, default=SampleRole.UNSAMPLED.value)
    # When the judge's input was read.
    created_at = models.DateTimeField(default=timezone.now)

    objects = ScoreQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["evaluator", "start_time"], name="score_evaluator_time"),
            models.Index(fields=["version", "id"], name="score_version"),
        ]

    @property
    def status(self) -> ScoreStatus:
        return ScoreStatus(self.visibility, self.sample_role)

    @status.setter
    def status(self, status: ScoreStatus) -> None:
        self.visibility, self.sample_role = status


class Assessment(ProjectRow):
    """A compact summary of one trace's scores, for lists and dashboards.

    Display `verdict`, `diagnosis` and the metrics. For rates use the `population_` fields, weighted
    by 1 / `probability`: they are set only on the random sample, and ignore reviewers' references.
    """

    project = build_unconstrained_project_field()
    trace = models.OneToOneField(
        Trace, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="assessment"
    )
    start_time = models.DateTimeField()
    origin = models.CharField(max_length=12, choices=TraceOrigin, default=TraceOrigin.PRODUCTION)
    verdict = models.CharField(
        max_length=12, choices=TraceVerdictValue, default=TraceVerdictValue.NOT_JUDGED
    )
    # An `evals.core.diagnosis.Diagnosis`, or empty until there is one.
    diagnosis = models.CharField(max_length=20, blank=True)
    cannot_rule_out = ArrayField(models.CharField(max_length=20), default=list)
    # Why the trace failed: the diagnosis, or else the name of the evaluator that failed it.
    cause = models.CharField(max_length=60, blank=True)
    reason = models.CharField(max_length=300, blank=True)
    failing_step = models.CharField(max_length=200, blank=True)
    failing_span = models.CharField(max_length=16, blank=True)
    context_recall = models.FloatField(null=True)
    faithfulness = models.FloatField(null=True)
    correctness = models.FloatField(null=True)
    response_relevance = models.FloatField(null=True)
    recall_is_estimate = models.BooleanField(default=False)
    # Evaluator ids. Deterministic evaluators see every trace, so count their rates from these.
    passed = ArrayField(models.IntegerField(), default=list)
    failed = ArrayField(models.IntegerField(), default=list)
    # Deterministic results that have no `Score` row: version id -> value, null if not measurable.
    checks = models.JSONField(default=dict)
    # Whether the sampling decision has been made, so that a late span cannot repeat it.
    drawn = models.BooleanField(default=False)
    probability = models.FloatField(default=1.0)
    reviewer_reference = models.BooleanField(default=False)
    population_verdict = models.CharField(
        max_length=12, choices=TraceVerdictValue, default=TraceVerdictValue.NOT_JUDGED
    )
    population_diagnosis = models.CharField(max_length=20, blank=True)
    population_recall = models.FloatField(null=True)
    population_correctness = models.FloatField(null=True)
    question_digest = models.BigIntegerField(null=True)
    judging_cost_usd = models.FloatField(default=0.0)

    class Meta:
        indexes = [
            models.Index(fields=["project", "start_time"], name="assessment_time"),
            models.Index(
                fields=["project", "cause"],
                condition=models.Q(verdict="fail"),
                name="assessment_failures",
            ),
        ]


class Reference(ProjectRow):
    """A trace's reference answer, from the API or a reviewer. Each source's newest is used."""

    trace = models.ForeignKey(
        Trace, models.DO_NOTHING, db_constraint=False, related_name="references"
    )
    text = models.TextField()
    source = models.CharField(max_length=10, choices=ReferenceSource)
    author = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)


class KnownAnswer(ProjectRow):
    """A reference answer that is valid for every user who asks this question."""

    # The owner of the row, such as a golden set. Each supplier replaces only its own rows.
    supplier = models.CharField(max_length=200)
    question_digest = models.BigIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "question_digest", "supplier"], name="one_known_answer"
            )
        ]
