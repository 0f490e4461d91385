"""Seed a project with one row of each kind, and define a valid call for each API operation."""

import json
from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone
from google.protobuf.json_format import MessageToDict

from evals.alerts.models import Delivery
from evals.audit.models import Item
from evals.audit.tasks import advance_replays
from evals.bias.tasks import advance_runs
from goldens.models import Candidate
from tests.builders import build_tool_call, build_trace_request
from tests.evals.audit.scenario import AuditScenario, build_keyword_judge_response
from tests.evals.bias import judges
from tests.failures import load_failure_mode, run_triage, store_tool_error_traces
from tests.goldens.harness import TRAJECTORY_RED_LINE, GateHarness, build_lookup_case, passing_agent
from tests.judging import drain_scoring_queue
from tests.scripted_model import build_passing_judge_response
from traces.queries import load_views

TABLE = {"name": "support", "golden_set": "support", "criteria": [TRAJECTORY_RED_LINE]}
GROUNDED = {
    "name": "grounded",
    "dimension": "quality",
    "tier": "observe",
    "evaluator": "faithfulness",
}
REGEX = {"kind": "regex", "config": {"pattern": "parcel"}}
MASKING = {"kinds": ["email"], "rules": [{"name": "order", "pattern": "A-[0-9]+"}]}
PRICE = {"model": "mini", "input": 1, "output": 2}
INVITATION = {"email": "reviewer@example.com", "role": "reviewer"}
KEY = {"name": "ci", "scope": "gate"}
PAIRS = {"judge": "scripted", "rows": judges.generate_rows(3)}


@dataclass
class ApiExample:
    body: object = None
    query: dict = field(default_factory=dict)
    # Path parameters that override those in `SeedData.path`.
    path: dict = field(default_factory=dict)


@dataclass
class SeedData:
    path: dict = field(default_factory=dict)
    examples: dict = field(default_factory=dict)


def build_any_judge_response(request):
    if '"ranking"' in request.instructions:
        return judges.build_judge_script(rank=judges.rank_in_presented_order)(request)
    if '"done"' in request.instructions:
        return {"done": False, "message": "Order a, please."}
    return (
        build_keyword_judge_response
        if '"verdicts"' in request.instructions
        else build_passing_judge_response
    )(request)


class ApiSeeder:
    """Seeds through `api`, an instance admin's client: only that role may use loopback URLs."""

    def __init__(self, project, api, model, webhook):
        self.project, self.api, self.model, self.webhook = project, api, model, webhook
        self.seeded = SeedData()
        self.path = self.seeded.path

    def add_example(self, operations, body=None, *, query=None, **path):
        for operation in operations.split(", "):
            self.seeded.examples[operation] = ApiExample(body, query or {}, path)

    def post(self, path, body=None):
        reply = self.api.post(f"/api/v1{path}", body)
        assert reply.status_code < 300, (path, reply.content)
        return reply.json() if reply.content else None

    def create_row(self, path, body, overrides=None):
        """POST `body` and return the new id. Register `body | overrides` as the example."""
        self.add_example(f"POST {path}", body | (overrides or {}))
        return self.post(path, body)["id"]

    def seed(self, member):
        scenario = AuditScenario(self.project, self.model)
        self.seed_team(member)
        self.seed_traces(scenario)
        self.seed_triage()
        self.seed_audit(scenario)
        self.seed_bias_lab()
        self.seed_golden_set()
        self.seed_gate()
        self.seed_scoring()
        self.seed_alerts()
        return self.seeded

    def seed_team(self, member):
        self.path["member_id"] = member.user.memberships.get().pk
        self.path["invitation_id"] = self.create_row("/invitations", INVITATION)
        self.path["key_id"] = self.create_row("/keys", KEY)
        self.add_example("PUT /members/{member_id}", {"role": "expert"})

    def seed_traces(self, scenario):
        lookup = build_tool_call("lookup", {"order": "a"})
        trace = scenario.send_traces(
            correct_passes=6,
            false_passes=2,
            false_failures=2,
            correct_failures=4,
            release="1",
            tools=[lookup],
        )[0]
        scenario.send_traces(correct_passes=2, release="2")
        trace_params = {"trace_id": trace.trace_id}
        self.path |= trace_params | {"span_id": load_views([trace])[trace.pk].root.span_id}
        self.path["price_id"] = self.create_row("/prices", PRICE, {"model": "maxi"})
        self.add_example("POST /import", MessageToDict(build_trace_request()))
        self.add_example("POST /feedback", trace_params | {"name": "thumbs", "value": 0})
        self.add_example("POST /erasures", trace_params)
        self.add_example("POST /traces/{trace_id}/reference", {"text": "Within 30 days."})
        self.add_example("PUT /masking", MASKING)
        self.add_example("POST /masking/try", MASKING | {"sample": "Order A-17"})
        self.add_example("PUT /retention", {"days": 30})

    def seed_triage(self):
        [first] = store_tool_error_traces(self.project, "Timed out after 30 s")
        [second] = store_tool_error_traces(
            self.project, "The card was declined", name="charge_card"
        )
        run_triage()
        review = {"action": "confirm"}
        self.path["batch"] = self.post(f"/traces/{second.trace_id}/reviews", review)["batch"]
        self.path["mode_id"] = load_failure_mode(first).pk
        self.path["candidate_id"] = Candidate.objects.get(mode=load_failure_mode(first)).pk
        revisions = [
            {"id": m.pk, "revision": m.revision} for m in map(load_failure_mode, [first, second])
        ]
        self.add_example("PATCH /failure-modes", {"modes": revisions, "state": "resolved"})
        self.add_example("PATCH /failure-modes/{mode_id}", {"revision": revisions[0]["revision"]})
        self.add_example("POST /failure-modes/merge", {"modes": revisions})
        self.add_example("POST /failure-modes/{mode_id}/activity", {"text": "Looking."})
        self.add_example("POST /traces/{trace_id}/reviews", review, trace_id=first.trace_id)
        self.add_example("POST /reviews", review)

    def seed_audit(self, scenario):
        scenario.process_pending_work()
        *labelled, labelled_item, open_item = scenario.items
        scenario.submit_true_labels(labelled)
        self.post("/audit/labels", {"labels": [{"item": labelled_item.pk, "label": "pass"}]})
        self.path["audit_id"] = audit = scenario.audit.pk
        strict = {"config": {"guidance": "Be strict."}}
        self.path["replay_id"] = self.post(f"/audit/reports/{audit}/replays", strict)["id"]
        advance_replays()
        running = self.post(f"/audit/reports/{audit}/replays", {"threshold": 0.7})["id"]
        assert Item.objects.get(pk=open_item.pk).state == "open"
        self.add_example("DELETE /audit/replays/{replay_id}", replay_id=running)
        self.add_example("POST /audit/reports/{audit_id}/replays", strict | {"dry_run": True})
        self.add_example("POST /audit/reports/{audit_id}/threshold", {"threshold": 0.7})
        self.add_example(
            "POST /audit/labels", {"labels": [{"item": str(open_item.pk), "label": "fail"}]}
        )
        self.add_example(
            "POST /audit/import", {"file": f"item,label\n{open_item.pk},fail\n".encode()}
        )
        self.add_example("PUT /audit/plans", {"rate": 0.5})
        self.add_example("DELETE /audit/plans/{name}", name="faithfulness")

    def seed_bias_lab(self):
        bias_run_id = self.create_row("/bias/runs", PAIRS | {"probes": ["position"]})
        self.add_example(
            "GET /bias/runs/{run_id}, POST /bias/runs/{run_id}, DELETE /bias/runs/{run_id}",
            run_id=bias_run_id,
        )
        planned, done = (
            self.create_row("/comparisons", PAIRS),
            self.create_row("/comparisons", PAIRS),
        )
        self.post(f"/comparisons/{done}")
        advance_runs()
        matchups = self.api.get(f"/api/v1/comparisons/{done}/matchups").json()["results"]
        self.path["matchup_id"] = matchups[0]["id"]
        self.add_example("POST /comparisons/{run_id}", run_id=planned)
        self.add_example(
            "GET /comparisons/{run_id}, DELETE /comparisons/{run_id}, "
            "GET /comparisons/{run_id}/matchups",
            run_id=done,
        )
        self.add_example("POST /matchups/{matchup_id}/decision", {"choice": 0})

    def seed_golden_set(self):
        gate, case = (
            GateHarness(self.project),
            build_lookup_case("a", simulated_user={"goal": "Track order a"}),
        )
        gate.publish_cases(case, build_lookup_case("b"))
        self.post("/golden-sets/support/cases", build_lookup_case("c"))
        self.path |= {"name": "support", "case_id": "a", "number": 1}
        trace_params = {"trace_id": self.path["trace_id"]}
        self.add_example("POST /golden-sets", {"name": "billing"})
        self.add_example("POST /golden-sets/{name}/cases", build_lookup_case("d"))
        self.add_example(
            "PUT /golden-sets/{name}/cases/{case_id}", case | {"reference": "Shipped."}
        )
        self.add_example(
            "POST /golden-sets/{name}/import", json.dumps(build_lookup_case("d")).encode()
        )
        self.add_example("POST /golden-sets/{name}/promote", trace_params)
        self.add_example(
            "POST /golden-sets/{name}/redact", {"id": "b", "reason": "It was asked for."}
        )
        self.add_example("POST /trajectories/propose", {"trace_ids": list(trace_params.values())})
        self.add_example("POST /trajectories/try", {"trajectory": case["trajectory"]})
        self.add_example("GET /criteria-starter", query={"golden_set": "support"})

    def seed_gate(self):
        gate = GateHarness(self.project)
        gate.publish_cases(build_lookup_case("a"), name="single")
        gate.freeze_criteria(
            TRAJECTORY_RED_LINE, GROUNDED, name="single", golden_set="single", trials=1
        )
        gate.freeze_criteria(TRAJECTORY_RED_LINE, simulated_user="scripted")
        gate.run_agent(passing_agent, "single")
        self.path["run_id"] = self.api.get("/api/v1/gate/runs").json()["results"][0]["id"]
        running = self.create_row("/gate/runs", {"criteria": "support"})
        trial = {"case": "a", "number": 1, "trace_id": "ab" * 16, "ending": "hung", "agent_ms": 9}
        user_turn = {"case": "a", "messages": [{"role": "user", "content": "Where is it?"}]}
        self.add_example("POST /gate/runs/{run_id}/trials", {"trials": [trial]}, run_id=running)
        self.add_example("POST /gate/runs/{run_id}/user-turn", user_turn, run_id=running)
        self.add_example("POST /gate/runs/{run_id}/close", run_id=running)
        self.add_example("GET /gate/estimate", query={"criteria": "support"})
        table = TABLE | {"name": "other", "simulated_user": "scripted"}
        self.add_example("POST /criteria", {"table": table})
        self.add_example("PUT /criteria/{name}", {"table": TABLE})

    def seed_scoring(self):
        judge = {"name": "spare", "base_url": self.model.url, "model": "m", "allow_private": True}
        self.path["judge_id"] = self.create_row("/judges", judge, {"name": "third"})
        self.post("/evaluators", REGEX | {"name": "support"})
        drain_scoring_queue()
        period = {"evaluator": "support", "start": str(timezone.now() - timedelta(days=1))}
        self.post("/evaluators", REGEX | {"name": "mentions"})
        self.path["backfill_id"] = self.post("/backfills", period | {"evaluator": "mentions"})["id"]
        self.add_example("POST /backfills", period)
        self.add_example("GET /backfill-quote", query=period)
        self.add_example("POST /evaluators", REGEX | {"name": "another"})
        self.add_example("POST /evaluator-trials", REGEX)

    def seed_alerts(self):
        channel = {"kind": "webhook", "address": self.webhook.url, "allow_private": True}
        self.path["channel_id"] = self.create_row("/alert-channels", channel)
        self.webhook.statuses.append(404)
        self.post(f"/alert-channels/{self.path['channel_id']}/test")
        self.path["delivery_id"] = Delivery.objects.get().pk
