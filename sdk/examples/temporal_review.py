"""The report review on Temporal. Kill it at any point and run it again: it resumes.

One process is both the worker and the client here. Start `temporal server start-dev` first.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from report_review import (
        Review,
        ReviewSettings,
        build_review_steps,
        create_review,
        format_result,
        parse_settings,
    )
    from temporalio.contrib.opentelemetry import TracingInterceptor

    import sluiceway_sdk as sluiceway
    from sluiceway_sdk.guards import EffectError, StepFailed


class StepActivities:
    def __init__(self, settings: ReviewSettings) -> None:
        self.steps_by_id = {step.id: step for step in build_review_steps(settings)}

    @activity.defn
    def run_step(self, step_id: str, review: Review) -> Review:
        # Use the report id, not the run id, as task_id: a new workflow run must not pay again.
        with sluiceway.using(task_id=review["report_id"], resumed=activity.info().attempt > 1):
            try:
                review = self.steps_by_id[step_id].run(review)
            except (EffectError, StepFailed) as error:
                kind = type(error).__name__
                raise ApplicationError(str(error), type=kind, non_retryable=True) from error
        print(f"done: {step_id}", flush=True)
        return review


@workflow.defn
class ReportReview:
    @workflow.run
    async def run(self, review: Review, step_ids: list[str], step_seconds: float) -> Review:
        for step_id in step_ids:
            review = await workflow.execute_activity_method(
                StepActivities.run_step,
                args=[step_id, review],
                start_to_close_timeout=timedelta(seconds=step_seconds),
                retry_policy=RetryPolicy(initial_interval=timedelta(seconds=0.2)),
            )
        return review


async def run_review(settings: ReviewSettings) -> None:
    client = await Client.connect(settings.temporal, interceptors=[TracingInterceptor()])
    activities, timeout = StepActivities(settings), timedelta(seconds=settings.step_seconds)
    task_queue = f"review-{settings.report_id}"

    @sluiceway.agent(name="report-review")
    async def execute_review(request: str) -> str:
        result = await client.execute_workflow(
            ReportReview.run,
            args=[
                create_review(settings.report_id),
                list(activities.steps_by_id),
                settings.step_seconds,
            ],
            id=task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            task_queue=task_queue,
            task_timeout=timeout,
        )
        return format_result(result)

    with ThreadPoolExecutor(4) as executor:
        async with Worker(
            client,
            task_queue=task_queue,
            workflows=[ReportReview],
            activities=[activities.run_step],
            activity_executor=executor,
            max_concurrent_activities=4,
            sticky_queue_schedule_to_start_timeout=timeout,
        ):
            with sluiceway.using(task_id=settings.report_id):
                request = f"Review and pay expense report {settings.report_id}."
                print(await execute_review(request), flush=True)


def main(settings: ReviewSettings) -> None:
    asyncio.run(run_review(settings))


if __name__ == "__main__":
    sluiceway.init(service="report-review")
    main(parse_settings())
