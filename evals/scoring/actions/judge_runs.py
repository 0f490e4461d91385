"""Execute a `JudgeRun` in time slices, so that it survives restarts and starves no other task."""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple, Protocol

from django.db import OperationalError, transaction

from evals.core.statistics import sum_costs
from evals.core.types import RawScore, ScoreState
from evals.scoring.models import JudgeRun, JudgeRunState
from evals.scoring.pipeline.leases import lock_unleased_rows, set_lease
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError

CALLS_PER_BATCH = 24
TIME_SLICE_SECONDS = 10
LEASE_DURATION = timedelta(minutes=5)

logger = logging.getLogger(__name__)


class JudgeCallResult(NamedTuple):
    value: Any
    cost_usd: float | None = 0.0
    error: str = ""

    @classmethod
    def from_raw_score(cls, raw_score: RawScore) -> JudgeCallResult:
        if raw_score.state is ScoreState.PENDING:
            raise InputError(raw_score.reason)
        failed = raw_score.state is ScoreState.JUDGE_ERROR
        return cls(raw_score.value, raw_score.cost_usd, raw_score.reason if failed else "")


class JudgeRunExecutor(Protocol):
    def execute_calls(self, start: int, stop: int) -> Sequence[JudgeCallResult]:
        """Execute calls `start:stop`. An `InputError` (such as a budget error) fails the run."""

    def build_result(self, results: Sequence[Any]) -> Any:
        """Return the run's result as JSON data."""


def advance_next_run[Run: JudgeRun](
    model: type[Run], create_executor: Callable[[Run], JudgeRunExecutor]
) -> bool:
    """Run one time slice of the longest-waiting run. Return False if no run is available."""
    running = model._default_manager.filter(state=JudgeRunState.RUNNING)
    with transaction.atomic():
        if not (runs := lock_unleased_rows(running.order_by("leased_until"), 1)):
            return False
        [run] = runs
        set_lease(running.filter(pk=run.pk), LEASE_DURATION)
    try:
        _run_time_slice(run, create_executor(run))
    except InputError as error:
        running.filter(pk=run.pk).update(state=JudgeRunState.FAILED, last_error=str(error))
    except OperationalError:
        raise
    except Exception:
        # Fail the run, or its paid calls would be repeated each time the lease expires.
        logger.exception("%s %s failed with an unexpected error", model.__name__, run.pk)
        message = "The run failed with an internal error. See the server log for the cause."
        running.filter(pk=run.pk).update(state=JudgeRunState.FAILED, last_error=message)
    return True


def _run_time_slice(run: JudgeRun, executor: JudgeRunExecutor) -> None:
    deadline = time.monotonic() + TIME_SLICE_SECONDS
    running = type(run)._default_manager.filter(pk=run.pk, state=JudgeRunState.RUNNING)
    while run.done < run.total:
        results = executor.execute_calls(run.done, min(run.total, run.done + CALLS_PER_BATCH))
        errors = [result.error for result in results if result.error]
        unchanged = running.filter(done=run.done)
        run.replies += [result.value for result in results]
        run.done, run.failed_calls = len(run.replies), run.failed_calls + len(errors)
        run.cost_usd = sum_costs([run.cost_usd, *(result.cost_usd for result in results)])
        run.last_error = errors[-1] if errors else run.last_error
        fields = ("replies", "done", "failed_calls", "cost_usd", "last_error")
        if not set_lease(
            unchanged, LEASE_DURATION, **{field: getattr(run, field) for field in fields}
        ):
            return
        if run.failed_calls == run.done and run.done >= min(run.total, 2 * CALLS_PER_BATCH):
            raise InputError(f"Every call failed. {run.last_error}")
        if run.done < run.total and time.monotonic() > deadline:
            set_lease(running, timedelta(0))  # Release it, behind the runs that are waiting.
            return
    running.update(state=JudgeRunState.DONE, result=executor.build_result(run.replies))


def start_run(actor: Actor, run: JudgeRun) -> None:
    """Start a planned run. Planning is a separate step so that the user sees the cost first."""
    _transition_state(actor, run, JudgeRunState.PLANNED, JudgeRunState.RUNNING)


def cancel_run(actor: Actor, run: JudgeRun) -> None:
    _transition_state(actor, run, JudgeRunState.RUNNING, JudgeRunState.CANCELLED)


def _transition_state(
    actor: Actor, run: JudgeRun, expected_state: JudgeRunState, new_state: JudgeRunState
) -> None:
    actor.require(Permission.ADMIN)
    if (
        not type(run)
        ._default_manager.filter(pk=run.pk, state=expected_state)
        .update(state=new_state)
    ):
        raise Conflict(f"Run {run.pk} is not in the state {expected_state}.")
    run.state = new_state
