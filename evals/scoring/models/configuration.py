"""Judges, evaluators and their versions."""

from django.db import models
from django.utils import timezone

from evals.judges.revisions import is_current_edition
from sluiceway.accounts.models import ProjectRow
from sluiceway.common.encryption import EncryptedTextField


class Dimension(models.TextChoices):
    COGNITION = "cognition"
    QUALITY = "quality"
    RESPONSIBILITY = "responsibility"
    COST = "cost"
    PERFORMANCE = "performance"


class JudgeKind(models.TextChoices):
    LOCAL = "local", "Local models"
    REMOTE = "remote", "OpenAI-compatible endpoint"


class Judge(ProjectRow):
    """A judge model. `base_url` and `model` are immutable, because versions pin the judge."""

    name = models.CharField(max_length=80)
    kind = models.CharField(max_length=10, choices=JudgeKind, default=JudgeKind.REMOTE)
    base_url = models.CharField(max_length=500, blank=True)
    model = models.CharField(max_length=200, blank=True)
    api_key = EncryptedTextField(blank=True, default="")
    allow_private = models.BooleanField(default=False)
    timeout_seconds = models.FloatField(default=60)
    concurrency = models.PositiveSmallIntegerField(default=8)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)
    # USD per million tokens. Null means the model's list price.
    input_price = models.FloatField(null=True, blank=True)
    output_price = models.FloatField(null=True, blank=True)
    # Request parameters that the endpoint has rejected; later requests omit them.
    refused_parameters = models.JSONField(default=list, blank=True)
    # The result of the last test request; null until the judge has been tested.
    gives_logprobs = models.BooleanField(null=True, blank=True)
    # The earliest start of the next call. Workers share the rate limit through this column.
    next_call_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="judge_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def has_key(self) -> bool:
        return bool(self.api_key)

    @property
    def is_remote(self) -> bool:
        return self.kind == JudgeKind.REMOTE


class Evaluator(ProjectRow):
    """A named measurement, with the filter and sample rate that select its production traces."""

    name = models.SlugField(max_length=60, db_index=False)
    description = models.CharField(max_length=300, blank=True)
    dimension = models.CharField(max_length=20, choices=Dimension, default=Dimension.QUALITY)
    # Applies to production only: a gate can use a disabled evaluator.
    enabled = models.BooleanField(default=True)
    sample_rate = models.FloatField(default=1.0)
    filter = models.JSONField(default=dict, blank=True)
    # Whether a failing score fails the trace. False for limits: a slow answer is not a wrong one.
    decides_verdict = models.BooleanField(default=True)
    current = models.ForeignKey("EvaluatorVersion", models.DO_NOTHING, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="evaluator_name")]

    def __str__(self) -> str:
        return self.name


class EvaluatorVersion(ProjectRow):
    """Every setting that affects a score. A database trigger makes the rows immutable."""

    evaluator = models.ForeignKey(Evaluator, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=100)
    config = models.JSONField(default=dict, blank=True)
    # Null for a deterministic evaluator.
    judge = models.ForeignKey(Judge, models.RESTRICT, null=True, related_name="versions")
    # The revisions of the kind and of each judge's type; see `evals.judges.revisions`.
    edition = models.CharField(max_length=16, blank=True, default="")
    # The worst value that passes.
    threshold = models.FloatField()
    lower_is_better = models.BooleanField(default=False)
    # The cascade: scores within `doubt` of the threshold, and traces that match
    # `critical_filter`, go to the strong judge.
    strong_judge = models.ForeignKey(Judge, models.RESTRICT, null=True, related_name="+")
    strong_threshold = models.FloatField(null=True)
    doubt = models.FloatField(default=0.15)
    critical_filter = models.JSONField(default=dict, blank=True)
    author = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluator", "number"], name="evaluator_version_number")
        ]

    def __str__(self) -> str:
        return f"{self.evaluator.name} v{self.number}"

    @property
    def is_deterministic(self) -> bool:
        return self.judge_id is None

    @property
    def judge_types(self) -> list[str]:
        return [judge.kind for judge in (self.judge, self.strong_judge) if judge]

    @property
    def is_retired(self) -> bool:
        """Whether this version is stored with an edition that an upgrade has replaced."""
        return bool(self.pk) and not is_current_edition(self.edition, self.kind, *self.judge_types)


class JudgeFlag(ProjectRow):
    """A warning that a version's judge is failing, or that its metric alone has collapsed."""

    version = models.ForeignKey(EvaluatorVersion, models.CASCADE, related_name="flags")
    message = models.TextField()
    raised_at = models.DateTimeField(auto_now_add=True)
    cleared_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version"], condition=models.Q(cleared_at=None), name="one_open_judge_flag"
            )
        ]


class JudgingSettings(ProjectRow):
    """A project's judging limits and scheduler state."""

    daily_budget_usd = models.FloatField(null=True, blank=True)
    failure_cost_usd = models.FloatField(null=True, blank=True)
    # The probability that model judges sample a new trace; below 1 only while they lag.
    load_probability = models.FloatField(default=1.0)
    # Throughput: the project's traces judged per second, by all workers, while it has a backlog.
    pace = models.FloatField(default=3.0)
    judged_since_review = models.PositiveIntegerField(default=0)
    reviewed_at = models.DateTimeField(default=timezone.now)
    served_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project"], name="one_judging_settings")]
