from django.contrib.postgres.fields import ArrayField
from django.db import models

from evals.scoring.models import Evaluator, Judge, JudgeRun
from sluiceway.accounts.models import ProjectRow


class LabRun(JudgeRun):
    """A run of bias probes on one judge. `result` holds the probe results."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="+")
    # The evaluator whose prompt is used for scoring; null for the lab's default prompt.
    evaluator = models.ForeignKey(Evaluator, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=100)
    config = models.JSONField()
    threshold = models.FloatField()
    source = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    probes = ArrayField(models.CharField(max_length=20))
    repeats = models.PositiveSmallIntegerField()
    seed = models.IntegerField()
    # Null until the run has tested the endpoint for perplexity support.
    gives_perplexity = models.BooleanField(null=True)
    warnings = ArrayField(models.TextField(), default=list)
    # Set to null when the run ends.
    specimens = models.JSONField(null=True)
    trace_pks = ArrayField(models.BigIntegerField(), default=list)


class Comparison(JudgeRun):
    """Questions whose candidate answers are ranked in the input, reversed and shuffled orders."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="+")
    source = models.CharField(max_length=200)
    criterion = models.TextField()
    shuffles = models.PositiveSmallIntegerField()
    seed = models.IntegerField()
    warnings = ArrayField(models.TextField(), default=list)


class Matchup(ProjectRow):
    """One question of a comparison. Answers are indexed from 0, in input order."""

    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="matchups")
    specimen = models.JSONField()
    # A `ranking.RankingSummary`; null until the run finishes.
    summary = models.JSONField(null=True)
    tie = models.BooleanField(default=False)
    # Set when a person reviews a tie. `choice` stays null if they rate the answers equal.
    reviewer = models.CharField(max_length=400, blank=True)
    choice = models.PositiveSmallIntegerField(null=True)
