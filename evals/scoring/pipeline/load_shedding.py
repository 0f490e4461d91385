"""Load shedding: sample traces while the judges lag, and stop when they have caught up.

Each trace has a fixed sampling value, and stays queued while that is below the project's
probability. Job order never depends on that value, so each stored probability is accurate.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Min, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from evals.scoring.models import Job, JobPriority, JudgingSettings

MAX_LAG = timedelta(minutes=15)
MIN_BACKLOG_CAPACITY = 100
MIN_PROBABILITY = 2**-20
_THROUGHPUT_SMOOTHING_FACTOR = 0.3


def compute_next_probability(
    probability: float, backlog_size: int, lag: timedelta, throughput: float
) -> float:
    """Halve `probability` until the backlog fits in `MAX_LAG`; double it for a small backlog."""
    capacity = max(MIN_BACKLOG_CAPACITY, throughput * MAX_LAG.total_seconds())
    if probability == 1 and lag <= MAX_LAG:
        return 1.0
    if backlog_size < capacity / 4:
        return min(1.0, 2 * probability)
    expected_backlog = float(backlog_size)
    while expected_backlog > capacity and probability > MIN_PROBABILITY:
        probability, expected_backlog = probability / 2, expected_backlog / 2
    return probability


def get_sheddable_jobs(project_id: int) -> QuerySet[Job]:
    live_jobs = Job.objects.filter(project=project_id, priority=JobPriority.LIVE, due_at__lte=Now())
    return live_jobs.filter(draw__isnull=False, lease=None)


def update_load_probabilities() -> None:
    for settings in JudgingSettings.objects.all():
        now, jobs = timezone.now(), get_sheddable_jobs(settings.project_id)
        oldest = jobs.aggregate(oldest=Min("due_at"))["oldest"] or now
        throughput, judged_count = settings.pace, settings.judged_since_review
        # Throughput can be measured only over an interval that had a backlog throughout.
        if judged_count and oldest < settings.reviewed_at:
            latest_throughput = judged_count / (now - settings.reviewed_at).total_seconds()
            throughput += _THROUGHPUT_SMOOTHING_FACTOR * (latest_throughput - throughput)
        probability = compute_next_probability(
            settings.load_probability, jobs.count(), now - oldest, throughput
        )
        if probability < 1:
            _shed_jobs(jobs, probability)
        JudgingSettings.objects.filter(pk=settings.pk, reviewed_at=settings.reviewed_at).update(
            load_probability=probability,
            pace=throughput,
            judged_since_review=F("judged_since_review") - judged_count,
            reviewed_at=now,
        )


def _shed_jobs(jobs: QuerySet[Job], probability: float) -> None:
    oversampled = jobs.filter(load_probability__gt=probability)
    while True:
        with transaction.atomic():
            locked = oversampled.order_by("due_at").select_for_update(skip_locked=True)
            if not (pks := list(locked.values_list("pk", flat=True)[:5000])):
                return
            Job.objects.filter(pk__in=pks, draw__gte=probability).delete()
            Job.objects.filter(pk__in=pks).update(load_probability=probability)
