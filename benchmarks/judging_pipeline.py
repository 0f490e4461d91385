"""Measure the overhead of the scoring pipeline, excluding the judges themselves.

python -m benchmarks.judging_pipeline checks [TRACES]   CPU and disk of checking every trace
python -m benchmarks.judging_pipeline workers           a slow remote judge, with 1 and 2 workers
"""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from sluiceway.accounts.models import Project

JUDGE_SECONDS = 1.0
MEASURED_SECONDS = 60


def benchmark_checks(trace_count: int) -> None:
    from sluiceway.commands._options import use_database
    from sluiceway.runtime.data_directory import DataDirectory

    with (
        tempfile.TemporaryDirectory() as directory,
        use_database(DataDirectory.from_path(Path(directory) / "d")),
    ):
        from django.db import connection
        from django.db.models.functions import Now

        from benchmarks.ingest import otlp_load
        from evals.scoring.pipeline.run_checks import check_due_traces
        from sluiceway.accounts.projects import ensure_project
        from traces.ingest.pipeline import ingest_request
        from traces.models import ChangedTrace
        from traces.otlp.signals import TraceRequest

        project, span_count = ensure_project("Benchmark"), 0
        for batch in otlp_load.generate_batches(trace_count):
            ingest_request(project, TraceRequest.FromString(batch[0]))
            span_count += batch[1]
        ChangedTrace.objects.update(settles_at=Now())
        postgres = psutil.Process(connection.connection.info.backend_pid)
        start_times = time.process_time(), sum(postgres.cpu_times()[:2])
        while check_due_traces():
            pass
        python_seconds = time.process_time() - start_times[0]
        postgres_seconds = sum(postgres.cpu_times()[:2]) - start_times[1]
        throughput = trace_count / (python_seconds + postgres_seconds)
        print(f"{trace_count:,} traces, {span_count:,} spans: {throughput:,.0f} a CPU second")
        print(
            f"ms a trace: Python {python_seconds / trace_count * 1e3:.2f}, "
            f"Postgres {postgres_seconds / trace_count * 1e3:.2f}"
        )
        with connection.cursor() as cursor:
            for table in ("evals_assessment", "evals_job", "evals_score"):
                cursor.execute("SELECT pg_total_relation_size(%s)", [table])
                print(f"{table}: {cursor.fetchone()[0] / trace_count:.0f} bytes a trace")
        for name, step in _prepare_backlog_steps(project).items():
            start_seconds = time.process_time() + sum(postgres.cpu_times()[:2])
            step()
            seconds = time.process_time() + sum(postgres.cpu_times()[:2]) - start_seconds
            print(f"{name}: {seconds * 1e3:,.0f} CPU ms")


def _prepare_backlog_steps(project: Project) -> dict[str, Callable[[], object]]:
    from django.db import connection

    from evals.scoring.models import JobPriority
    from evals.scoring.pipeline import job_queue
    from evals.scoring.pipeline.load_shedding import update_load_probabilities
    from evals.scoring.queries import load_judging_progress

    with connection.cursor() as cursor:
        cursor.execute("UPDATE evals_job SET due_at = due_at - interval '1 hour'")
        cursor.execute("VACUUM ANALYZE evals_job")
    return {
        "reading the progress": lambda: load_judging_progress(project),
        "claiming a batch": lambda: (
            job_queue.load_ready_projects(),
            job_queue.lease_jobs(project.pk, JobPriority.LIVE, 8),
        ),
        "shedding the backlog": update_load_probabilities,
    }


def benchmark_workers() -> None:
    import django

    from sluiceway.runtime.data_directory import DataDirectory
    from sluiceway.runtime.instance import configure_django
    from tests import live_judging
    from tests.instance import Instance, wait_until
    from tests.scripted_model import ScriptedModel, build_passing_judge_response

    def respond_slowly(request: object) -> object:
        time.sleep(JUDGE_SECONDS)
        return build_passing_judge_response(request)

    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        instance = stack.enter_context(Instance(directory))
        model = stack.enter_context(ScriptedModel(respond_slowly))
        configure_django(DataDirectory.from_path(instance.data))
        django.setup()
        api = instance.create_client("benchmark")
        live_judging.use_scripted_judge(instance, api, "benchmark", model)
        live_judging.send_parcel_traces(api, range(1500))
        rates = []
        for worker_count in (1, 2):
            if worker_count == 2:
                stack.enter_context(live_judging.run_extra_worker(instance))
            wait_until(
                lambda worker_count=worker_count: model.max_concurrency > 8 * (worker_count - 1)
            )
            initial_count = len(model.requests)
            time.sleep(MEASURED_SECONDS)
            call_count = len(model.requests) - initial_count
            rates.append(call_count / live_judging.CALLS_PER_TRACE / MEASURED_SECONDS)
            print(f"{worker_count} worker(s): {rates[-1]:.2f} traces a second", flush=True)
        print(f"Two workers judge {rates[1] / rates[0]:.2f} times as many")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["checks", *count]:
            benchmark_checks(int(count[0]) if count else 10_000)
        case ["workers"]:
            benchmark_workers()
        case _:
            sys.exit(__doc__)
