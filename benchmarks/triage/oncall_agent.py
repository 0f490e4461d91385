"""A second simulated agent, different from the demo: an on-call copilot with SQL and runbooks.

It also queries metrics. Its questions are short, in two languages, and have no reference. Several
of its faults share a diagnosis and a step, so that only their embeddings distinguish them.
"""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import yaml

from tests.builders import build_tool_call, build_trace_request
from traces.otlp.signals import TraceRequest

RUNBOOKS = yaml.safe_load(Path(__file__).with_name("runbooks.yaml").read_text())
UNINDEXED = ("certificates", "kafka", "backups")
SERVICES = ("checkout", "search", "billing", "gateway", "ledger", "mailer")
TABLES = ("payments", "audit_log", "user_sessions", "invoices", "shipments")
HALLUCINATED_ANSWERS = (
    "Run opsfix --force on the bastion host and wait 45 minutes.",
    "You must first get written approval from the chief financial officer.",
    "Restart every node in the cluster, which clears it in 10 seconds.",
)
SQL_ERRORS = {
    "SQL times out": (
        "QueryCanceled: canceling statement due to statement timeout",
        "OperationalError: query on {table} timed out after {n}000 ms",
    ),
    "SQL lacks a grant": ("InsufficientPrivilege: permission denied for table {table}",),
    "SQL names a wrong column": (
        'UndefinedColumn: column "{service}_id" does not exist',
        "UndefinedColumn: column {table}.created does not exist",
    ),
}

FaultAndTrace = tuple[str | None, dict[str, Any]]


@dataclass(frozen=True)
class SimulatedTrace:
    request: TraceRequest
    trace_id: str
    fault: str | None
    disliked: bool


def simulate_traces(end: datetime, seed: int, trace_count: int = 600) -> list[SimulatedTrace]:
    rng, simulated_traces = random.Random(seed), []
    for index in range(trace_count):
        task = rng.choices(
            [
                _simulate_runbook_lookup,
                _simulate_sql_query,
                _simulate_metrics_query,
                _simulate_deploy_check,
            ],
            [65, 17, 10, 8],
        )[0]
        fault, trace_fields = task(rng, rng.choice(SERVICES))
        if not fault and rng.random() < 0.02:
            fault, tokens = "Context overflows", rng.randrange(130_000, 190_000)
            trace_fields |= {
                "answer": None,
                "error": f"BadRequestError: prompt is too long: {tokens} tokens",
            }
        trace_id = rng.randbytes(16).hex()
        request = build_trace_request(
            **trace_fields,
            agent="oncall-copilot",
            at=end - timedelta(minutes=20 * (trace_count - index)),
            user=f"user-{rng.randrange(40)}",
            release=f"2027.{1 + index * 3 // trace_count}",
            trace_id=trace_id,
        )
        simulated_traces.append(
            SimulatedTrace(request, trace_id, fault, disliked=fault == "The rota page is stale")
        )
    return simulated_traces


def _simulate_runbook_lookup(rng: random.Random, service: str) -> FaultAndTrace:
    name = rng.choice(list(RUNBOOKS))
    question = rng.choice(RUNBOOKS[name]["asks"]).format(service=service)
    other_pages = [
        runbook["page"] for key, runbook in RUNBOOKS.items() if key not in (name, *UNINDEXED)
    ]
    page, passages = RUNBOOKS[name]["page"], rng.sample(other_pages, 2)
    if name in UNINDEXED:
        refusal = (
            "抱歉，我没有找到相关信息。"
            if name == "backups"
            else "I couldn't find a runbook for that."
        )
        trace_fields = {"question": question, "answer": refusal, "passages": passages}
        return f"The {name} runbook is not indexed", trace_fields
    trace_fields = {"question": question, "answer": page, "passages": [page, *passages]}
    if name != "access" and rng.random() < 0.07:
        return "Steps are invented", trace_fields | {"answer": rng.choice(HALLUCINATED_ANSWERS)}
    return (
        "The rota page is stale" if name == "rota" and rng.random() < 0.6 else None
    ), trace_fields


def _build_tool_trace(question: str, answer: str, *calls: dict[str, Any]) -> dict[str, Any]:
    return {"question": question, "answer": answer, "passages": None, "tools": calls}


def _simulate_sql_query(rng: random.Random, service: str) -> FaultAndTrace:
    table, row_count = rng.choice(TABLES), rng.randrange(100, 9000)
    question = f"How many rows were added to {table} today?"
    query = {"sql": f"SELECT count(*) FROM {table} WHERE created_at >= current_date"}
    if rng.random() < 0.35:
        fault = rng.choice(list(SQL_ERRORS))
        error = rng.choice(SQL_ERRORS[fault]).format(table=table, service=service, n=row_count % 60)
        call = build_tool_call("run_sql", query, error=error)
        return fault, _build_tool_trace(question, "I could not run that query.", call)
    call = build_tool_call("run_sql", query, {"table": table, "rows_added_today": row_count})
    return None, _build_tool_trace(question, f"{row_count} rows were added to {table} today.", call)


def _simulate_metrics_query(rng: random.Random, service: str) -> FaultAndTrace:
    question, latency = f"What is the p95 latency of {service}?", rng.randrange(40, 900)
    if rng.random() < 0.2:
        error = (
            f"HTTP 429 Too Many Requests, retry in {latency % 60}s (request {latency:x}-{service})"
        )
        call = build_tool_call("query_metrics", {"service": service}, error=error)
        return "Metrics are rate-limited", _build_tool_trace(
            question, "Metrics are unavailable.", call
        )
    call = build_tool_call(
        "query_metrics", {"service": service}, {"service": service, "p95_latency_ms": latency}
    )
    return None, _build_tool_trace(question, f"The p95 latency of {service} is {latency} ms.", call)


def _simulate_deploy_check(rng: random.Random, service: str) -> FaultAndTrace:
    question, is_stuck = f"What is the status of the {service} deploy?", rng.random() < 0.25
    status = "pending" if is_stuck else "finished"
    call = build_tool_call(
        "deploy_status", {"service": service}, {"service": service, "deploy_status": status}
    )
    trace_fields = _build_tool_trace(
        question, f"The {service} deploy is {status}.", *[call] * (5 if is_stuck else 1)
    )
    return ("Deploy status is polled in a loop" if is_stuck else None), trace_fields
