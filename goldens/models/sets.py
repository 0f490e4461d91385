"""Golden sets, each with a mutable draft and immutable published versions."""

import json

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from evals.triage.models import FailureMode
from goldens.case_schema import GoldenCase
from sluiceway.accounts.models import ProjectRow


class GoldenSet(ProjectRow):
    name = models.CharField(max_length=80)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="golden_set_name")]

    def __str__(self) -> str:
        return self.name


class CaseText(models.Model):
    """One revision of a case, keyed by digest. Once published, it can only be redacted."""

    golden_set = models.ForeignKey(GoldenSet, models.PROTECT, db_index=False, related_name="texts")
    digest = models.CharField(max_length=64)
    case_id = models.CharField(max_length=200)
    # JSON stored as text, because jsonb reorders keys and rejects NUL. Empty once redacted.
    body = models.TextField()
    # Denormalized, so that lists and the near-duplicate search never load `body`.
    outline = models.JSONField(default=dict)
    terms = ArrayField(models.TextField(), default=list)
    published = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["golden_set", "digest"], name="one_text_a_digest")
        ]
        indexes = [models.Index(fields=["golden_set", "case_id"], name="case_text_case")]

    def to_case(self) -> GoldenCase | None:
        return GoldenCase.model_validate(json.loads(self.body)) if self.body else None


class DraftCase(models.Model):
    golden_set = models.ForeignKey(GoldenSet, models.CASCADE, db_index=False, related_name="draft")
    case_id = models.CharField(max_length=200)
    text = models.ForeignKey(CaseText, models.DO_NOTHING, related_name="drafts")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["golden_set", "case_id"], name="one_draft_a_case")
        ]


class GoldenVersionManager(models.Manager["GoldenVersion"]):
    def get_queryset(self) -> models.QuerySet[GoldenVersion]:
        return super().get_queryset().defer("manifest")


class GoldenVersion(ProjectRow):
    golden_set = models.ForeignKey(GoldenSet, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    # [case id, digest] pairs. Stored in this immutable row, so that no case can be added later.
    manifest = models.JSONField()
    digest = models.CharField(max_length=64)
    case_count = models.PositiveIntegerField()
    author = models.TextField()
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = GoldenVersionManager()

    class Meta:
        base_manager_name = "objects"
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["golden_set", "number"], name="golden_version_number")
        ]

    def __str__(self) -> str:
        return f"{self.golden_set.name}@{self.number}"


class CaseOrigin(ProjectRow):
    """The source trace, session, user and failure mode of a case. It outlives the trace."""

    golden_set = models.ForeignKey(
        GoldenSet, models.CASCADE, db_index=False, related_name="origins"
    )
    case_id = models.CharField(max_length=200)
    trace_id = models.CharField(max_length=32, db_index=True)
    session_id = models.TextField(blank=True)
    user_id = models.TextField(blank=True)
    mode = models.ForeignKey(FailureMode, models.SET_NULL, null=True, related_name="case_origins")
    # The source trace was erased, and the case awaits redaction.
    erased = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["golden_set", "case_id", "trace_id"], name="one_origin")
        ]


class Candidate(ProjectRow):
    """A case drafted from the most typical trace of a failure mode that no case covers."""

    mode = models.OneToOneField(FailureMode, models.CASCADE, related_name="candidate")
    trace_id = models.CharField(max_length=32)
    session_id = models.TextField(blank=True)
    user_id = models.TextField(blank=True)
    # Empty if no case can be drafted from the trace, for example if its input was not captured.
    body = models.TextField()
    question = models.TextField()
    dismissed = models.BooleanField(default=False)
