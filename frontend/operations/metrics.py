from prometheus_client import CollectorRegistry, Gauge, generate_latest

from frontend.operations.status import ServiceStatus

GAUGES = {
    "spans_a_second": "Spans stored per second, over the last five minutes.",
    "queued_requests": "Export requests that were queued in the last hour.",
    "pending_traces": "Traces that are waiting to be judged.",
    "deferred_traces": "Traces deferred until the daily budget resets.",
    "retrying_traces": "Traces whose judge was unavailable.",
    "lag_seconds": "How long the oldest pending trace has waited.",
    "sampling_probability": "The fraction of new traces that model judges sample.",
    "judge_errors": "Judge errors on the last day's traces.",
    "database_bytes": "The size of the instance's database.",
    "disk_free_bytes": "Free space on the embedded Postgres server's disk.",
}


def render_metrics(project_slug: str, status: ServiceStatus) -> bytes:
    registry = CollectorRegistry()

    def register_gauge(name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"sluiceway_{name}", description, ["project", *labels], registry=registry)

    for name, description in GAUGES.items():
        if (value := getattr(status, name)) is not None:
            register_gauge(name, description).labels(project_slug).set(value)
    rejected_gauge = register_gauge(
        "rejected", "Items that ingest rejected in the last hour.", "reason", "unit"
    )
    for rejection in status.rejections:
        rejected_gauge.labels(project_slug, rejection.outcome, rejection.unit).set(rejection.count)
    service_up_gauge = register_gauge(
        "service_up", "Whether the service ran a task in the last two minutes.", "service"
    )
    for heartbeat in status.heartbeats:
        service_up_gauge.labels(project_slug, heartbeat.service).set(heartbeat.is_alive)
    return generate_latest(registry)
