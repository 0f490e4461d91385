"""Criteria tables, and standards: a frozen table paired with a golden version."""

from functools import cached_property

from django.db import models
from django.utils import timezone

from goldens.criteria.pinned_criteria import PinnedCriteria
from goldens.models.sets import GoldenVersion
from sluiceway.accounts.models import ProjectRow


class CriteriaTable(ProjectRow):
    name = models.CharField(max_length=80)
    # Edits that are not frozen yet. Runs do not use them.
    draft = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="criteria_name")]

    def __str__(self) -> str:
        return self.name


class FrozenCriteria(ProjectRow):
    table = models.ForeignKey(CriteriaTable, models.PROTECT, related_name="frozen")
    number = models.PositiveIntegerField()
    document = models.JSONField()
    digest = models.CharField(max_length=64)
    author = models.TextField()
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["table", "number"], name="frozen_criteria_number")
        ]

    def __str__(self) -> str:
        return f"{self.rules.table.name} v{self.number}"

    @cached_property
    def rules(self) -> PinnedCriteria:
        return PinnedCriteria.from_document(self.document)


class Standard(ProjectRow):
    """Frozen criteria with a golden version. If it has `loosenings`, it requires approval."""

    table = models.ForeignKey(CriteriaTable, models.PROTECT, related_name="standards")
    criteria = models.ForeignKey(FrozenCriteria, models.PROTECT, related_name="+")
    version = models.ForeignKey(GoldenVersion, models.PROTECT, related_name="+")
    # The standard that was active when this one was proposed, and the relaxations relative to it.
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    loosenings = models.JSONField(default=list)
    reason = models.TextField(blank=True)
    # The labels of all actors who contributed a change, latest first.
    authors = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.criteria} on {self.version}"

    @property
    def rules(self) -> PinnedCriteria:
        return self.criteria.rules

    @property
    def is_undecided(self) -> bool:
        return bool(self.loosenings) and not hasattr(self, "approval")


class Approval(models.Model):
    """An admin's approval or rejection of a relaxed standard."""

    standard = models.OneToOneField(Standard, models.PROTECT, related_name="approval")
    granted = models.BooleanField()
    admin = models.TextField()
    reason = models.TextField()
    # The impact on blocked runs, as shown to the admin.
    effects = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
