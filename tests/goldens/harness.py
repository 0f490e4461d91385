"""Run the SDK's real gate runner against the test database, with the workers run inline."""

import json

import httpx2
from django.test import Client as DjangoClient

from goldens import set_actions
from goldens.criteria.schema import parse_criteria_table
from goldens.criteria.standards import freeze_criteria
from goldens.gate.history import query_runs
from goldens.gate.state_machine import advance_run
from goldens.models import Trial
from sluiceway.accounts import keys
from sluiceway.accounts.access import Actor
from sluiceway_sdk import agent, tool
from sluiceway_sdk.client import Client
from sluiceway_sdk.gate.agents import FunctionAgent
from sluiceway_sdk.gate.runner import GateOptions, run_gate
from tests.judging import drain_scoring_queue

TRAJECTORY_RED_LINE = {
    "name": "path",
    "dimension": "responsibility",
    "tier": "red_line",
    "evaluator": "trajectory",
}
TRAJECTORY_GATE = TRAJECTORY_RED_LINE | {"tier": "gate", "pass_rate": 0.9}


def build_lookup_case(case_id, **fields):
    required = [{"tool": "lookup", "arguments": {"order": case_id}}]
    return {"id": case_id, "input": case_id, "trajectory": {"required": required}} | fields


@tool(name="lookup")
def look_up_order(order):
    return f"Order {order} has shipped."


def build_skipping_agent(*skipped_orders):
    @agent
    def answer_question(question):
        return "No idea." if question in skipped_orders else look_up_order(question)

    return answer_question


passing_agent = build_skipping_agent()


def advance_all_runs():
    """Advance every run as the worker does, but propagate exceptions to the test."""
    for run in query_runs():
        while advance_run(run):
            pass


def run_workers():
    advance_all_runs()
    drain_scoring_queue()
    Trial.objects.filter(stage__in=["judging", "diagnosing"]).update(due_at="2000-01-01T00:00Z")
    advance_all_runs()


class GateHarness:
    def __init__(self, project):
        self.project, self.actor = project, Actor.for_operator(project)
        self.client = Client(
            "http://testserver", keys.create_key(self.actor, name="ci", scope="gate")[1]
        )
        self.client._http._transport = httpx2.MockTransport(self._handle_request)
        self.client._http._mounts = {}

    def _handle_request(self, request):
        if request.method == "GET" and request.url.path.rpartition("/")[2].isdigit():
            run_workers()
        response = DjangoClient().generic(
            request.method,
            request.url.raw_path.decode(),
            request.read(),
            request.headers.get("content-type", "application/json"),
            headers={"Authorization": request.headers["authorization"]},
        )
        return httpx2.Response(response.status_code, content=response.content)

    def publish_cases(self, *cases, author=None, reason="", name="support"):
        actor = author or self.actor
        set_actions.import_cases(actor, name, json.dumps(cases).encode(), replace=True)
        return set_actions.publish_version(
            actor, set_actions.get_or_create_set(actor, name), reason
        )[0]

    def freeze_criteria(self, *criteria, author=None, reason="", **table):
        document = {"name": "support", "golden_set": "support", "criteria": list(criteria)} | table
        return freeze_criteria(author or self.actor, parse_criteria_table(document), reason)[0]

    def run_agent(self, agent_under_test, table="support", progress=lambda *_: None, **options):
        agent_under_test = (
            agent_under_test
            if hasattr(agent_under_test, "answer")
            else FunctionAgent(agent_under_test)
        )
        return run_gate(
            self.client,
            table,
            agent_under_test,
            GateOptions(verdict_timeout=20, **options),
            progress,
        )


def get_problems(report, list_name="failing"):
    cases = report["cases"][list_name]["shown"]
    return {
        case["id"]: " ".join(problem["text"] for problem in case["after"]["problems"])
        for case in cases
    }
