"""Publish a new version of each evaluator whose scoring behaviour has a new revision."""

from django.db import transaction

from evals.scoring.actions.backfills import cancel_running_backfills
from evals.scoring.actions.evaluators import publish_version
from evals.scoring.models import Backfill, Evaluator, EvaluatorVersion
from sluiceway.accounts.access import Actor

AUTHOR = "Sluiceway upgrade"


def load_outdated_versions() -> list[EvaluatorVersion]:
    """Return the current versions, in all projects, that name a replaced revision."""
    versions = EvaluatorVersion.objects.filter(pk__in=Evaluator.objects.values("current"))
    related = versions.select_related("evaluator__project", "judge", "strong_judge")
    return [version for version in related.order_by("pk") if version.is_retired]


@transaction.atomic
def upgrade_evaluators() -> None:
    """Copy each outdated version to a new one. The caller holds the migration lock."""
    for version in load_outdated_versions():
        evaluator = version.evaluator
        cancel_running_backfills(Backfill.objects.filter(version=version))
        version.pk, version.author = None, AUTHOR
        publish_version(
            Actor.for_operator(evaluator.project), evaluator, version, version.number + 1
        )
