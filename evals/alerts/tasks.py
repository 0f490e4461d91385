import time

from evals.alerts.delivery import attempt_next_delivery
from evals.alerts.monitoring import check_alert_conditions
from sluiceway.accounts.models import Project
from sluiceway.common.periodic_tasks import isolate_project_errors, periodic_task

TASK_TIME_LIMIT_SECONDS = 20


@periodic_task(60)
def monitor_projects() -> None:
    for project in Project.objects.all():
        with isolate_project_errors("Checking alert conditions", project.pk):
            check_alert_conditions(project)


@periodic_task(5)
def deliver_alerts() -> None:
    deadline = time.monotonic() + TASK_TIME_LIMIT_SECONDS
    while time.monotonic() < deadline and attempt_next_delivery():
        pass
