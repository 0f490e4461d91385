"""Fill a running instance through its public interface.

The project `shop` has no pending work, so its API responses are stable. The project `backlog` has
a row in every queue table, for the next release to process.
"""

import os
import shutil
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.instance import wait_until
from tests.platform.released import clients
from tests.platform.released.clients import ANSWER, QUESTION, Browser, make_id, run_query
from tests.scripted_model import build_passing_judge_response, build_score_completion

JUDGE_API_KEY = "key-of-the-scripted-judge"
EXPERT_EMAIL, PASSWORD = "expert@example.com", "password of the upgrade test"
ITEMS = ["jacket", "lamp", "kettle", "tent", "scarf", "chair", "helmet", "blanket", "mirror", "rug"]
CORRECT_ANSWER = ANSWER.format(item="jacket", days=30)
CRITERIA = yaml.safe_load("""
name: returns
golden_set: returns
trials: 1
criteria:
  - {name: grounded, dimension: quality, tier: red_line, evaluator: faithfulness}
  - {name: sourced, dimension: quality, tier: gate, evaluator: sourced, pass_rate: 0.9}
  - {name: tools, dimension: cognition, tier: gate, evaluator: tool_errors}
  - {name: path, dimension: responsibility, tier: red_line, evaluator: trajectory}
""")


def respond_as_judge(request):
    """The script of the remote judges. The model `broken` never returns a usable verdict."""
    if request.body["model"] == "broken":
        return "No verdict."
    if '"ranking"' in request.instructions:
        return {"ranking": ">".join(request.judge_input["answers"])}
    if '"score"' in request.instructions and '"steps"' not in request.instructions:
        return build_score_completion(
            2 if "90 days" in request.body["messages"][-1]["content"] else 5
        )
    return build_passing_judge_response(request)


def run_gate(instance, api_key, function, release, exit_code=0):
    """Run `function` of `shop_agent.py` against the table `returns`; return the JSON report."""
    shutil.copy(Path(__file__).with_name("shop_agent.py"), instance.directory)
    options = (f"--agent=shop_agent:{function}", f"--release={release}", "--format=json")
    return instance.run("gate", "returns", *options, key=api_key, exit_code=exit_code)


class Seeder:
    def __init__(self, instance, browser, model_url, webhook_url):
        self.instance, self.browser = instance, browser
        self.model_url, self.webhook_url = model_url, webhook_url
        self.database_url = instance.get_status()["database_url"]
        self.api_key = instance.create_key("Shop")
        self.call_api = browser.call_api

    def post(self, path, body=None):
        return self.call_api("POST", path, body)

    def post_with_key(self, path, body):
        """Post as an API key. A signed-in user's reference is always stored as a reviewer's."""
        headers = {"Authorization": f"Bearer {self.api_key}"}
        self.browser.post(f"/api/v1/{path}", json=body, headers=headers).raise_for_status()

    def send_trace(self, name, **options):
        return clients.send_trace(self.instance.url, self.api_key, name, **options)

    def wait_for_row(self, source):
        wait_until(lambda: run_query(self.database_url, f"SELECT 1 FROM {source}"), 300)

    def wait_until_done(self, path):
        wait_until(lambda: self.call_api("GET", path)["state"] == "done", 600)

    def list_steps(self):
        return [
            self.add_members,
            self.configure_project,
            self.add_evaluators,
            self.send_traces,
            self.rescore_traces,
            self.label_audit_items,
            self.review_failures,
            self.run_bias_lab,
            self.publish_golden_set,
            self.run_gates,
            self.erase_user,
            self.finish_alerts,
        ]

    def add_members(self):
        for email, role in [(EXPERT_EMAIL, "expert"), ("reviewer@example.com", "reviewer")]:
            link = self.post("invitations", {"email": email, "role": role})["link"]
            with Browser(self.instance.url) as newcomer:
                newcomer.submit_form(link, name=role.title(), password=PASSWORD)
        with Browser(self.instance.url) as expert:
            expert.submit_form("/accounts/login/", login=EXPERT_EMAIL, password=PASSWORD)
        self.post("invitations", {"email": "viewer@example.com", "role": "viewer"})
        self.post("keys", {"name": "collector", "scope": "ingest", "days": 30})
        revoked_key = self.post("keys", {"name": "revoked", "scope": "gate"})
        self.call_api("DELETE", f"keys/{revoked_key['id']}")
        self.instance.run("login-link")

    def configure_project(self):
        rules = [{"name": "customer", "pattern": "CUST-[0-9]{6}"}]
        self.call_api("PUT", "masking", {"kinds": ["email", "card"], "rules": rules})
        self.call_api("PUT", "retention", {"days": 36_500})
        self.post("prices", {"model": "shop-model", "input": 1, "output": 4, "cache_read": 0.1})
        self.call_api("PATCH", "judging/limits", {"daily_budget_usd": 50, "failure_cost_usd": 2})
        self.call_api("PUT", "audit/plans", {"rate": 0.1})
        self.call_api("PUT", "audit/plans", {"evaluator": "faithfulness", "rate": 1, "overlap": 0})
        channel = {"kind": "webhook", "address": self.webhook_url, "allow_private": True}
        self.channel_path = f"alert-channels/{self.post('alert-channels', channel)['id']}"
        self.post(f"{self.channel_path}/test")

    def add_evaluators(self):
        for name in ("scripted", "broken"):
            judge = {"name": name, "model": name, "base_url": self.model_url}
            options = {"api_key": JUDGE_API_KEY, "input_price": 1, "output_price": 5}
            judge_id = self.post("judges", judge | options | {"allow_private": True})["id"]
            self.post(f"judges/{judge_id}/test")
        for evaluator in yaml.safe_load("""
            - {name: tone, kind: g_eval, judge: scripted, config: {criteria: The answer is polite.}}
            - {name: sourced, kind: faithfulness, judge: scripted, sample_rate: 0.5}
            - {name: erratic, kind: faithfulness, judge: broken, decides_verdict: false}
            - {name: period, kind: regex, config: {pattern: 30 days}, decides_verdict: false}
        """):
            self.post("evaluators", evaluator)
        self.call_api("PUT", "audit/plans", {"evaluator": "tone", "rate": 1, "overlap": 0.2})

    def send_traces(self):
        for index, item in enumerate(ITEMS):
            for variant, days in enumerate((30, 30, 90)):
                root = {"user.id": f"user-{index}"}
                release = f"1.{index % 2}"
                self.send_trace(
                    f"{item}-{variant}", item=item, days=days, release=release, root=root
                )
        history = []
        for item in ITEMS[:3]:
            root = {"session.id": "session-1", "user.id": "customer@example.com"}
            self.send_trace(f"session-{item}", item=item, history=history, root=root)
            history += [QUESTION.format(item=item), ANSWER.format(item=item, days=30)]
        self.send_trace("timeout", error="Timed out after 30 s for CUST-123456")
        self.send_trace("with-reference", root={"sluiceway.reference": CORRECT_ANSWER})
        self.send_trace("erased", days=90, root={"user.id": "erased-user"})
        log_record = {
            "traceId": make_id("jacket-0"),
            "spanId": make_id("jacket-0LLM", 16),
            "eventName": "gen_ai.system.message",
            "body": {"stringValue": "Answer from the returns policy."},
        }
        logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [log_record]}]}]}
        clients.post_otlp(self.instance.url, self.api_key, "logs", logs)
        feedback = {"name": "thumbs", "value": 0, "comment": "Write to customer@example.com"}
        self.post("feedback", feedback | {"trace_id": make_id("jacket-2")})
        self.post("feedback", {"trace_id": make_id("lamp-0"), "name": "topic", "label": "returns"})
        self.browser.wait_until_judged()

    def rescore_traces(self):
        """Produce each possible combination of a score's four flags."""
        # (text, by_reviewer) for each reference, in order.
        references = {
            "lamp-0": [("Within 30 days.", True), ("Thirty days from delivery.", True)],
            "tent-0": [("30 days.", False), ("30 days.", True), ("Within 30 days.", False)],
        }
        for name, sequence in references.items():
            for text, by_reviewer in sequence:
                body = {"text": text, "by_reviewer": by_reviewer}
                self.post_with_key(f"traces/{make_id(name)}/reference", body)
                self.browser.wait_until_judged()
        for name, change in {
            "response_relevance": {"threshold": 0.6, "strong_judge": "scripted"},
            "period": {"config": {"pattern": "[0-9]+ days"}},
        }.items():
            self.call_api("PATCH", f"evaluators/{name}", change)
            backfill = self.post("backfills", {"evaluator": name, "start": "2020-01-01T00:00Z"})
            self.wait_until_done(f"backfills/{backfill['id']}")
        self.browser.wait_until_judged()

    def label_audit_items(self):
        """Make `faithfulness` trusted and `tone` not trusted, with disputes on `tone`."""
        for evaluator, labeller, is_truthful in [
            ("faithfulness", "first", True),
            ("tone", "first", False),
            ("tone", "second", True),
        ]:
            items = self.call_api("GET", "audit/items", evaluator=evaluator, labeller=labeller)
            labels = [
                {
                    "item": item["item"],
                    "label": "fail" if ("90 days" in str(item)) == is_truthful else "pass",
                    "note": "Compared with the policy.",
                }
                for item in items["results"]
            ]
            self.post_with_key("audit/labels", {"labels": labels, "labeller": labeller})
        audit_id = self.call_api("GET", "audit/report")["faithfulness"]["id"]
        replay = self.post(f"audit/reports/{audit_id}/replays", {"judge": "scripted"})
        self.wait_until_done(f"audit/replays/{replay['id']}")

    def review_failures(self):
        for name, review in {
            "jacket-2": {"action": "confirm"},
            "lamp-2": {"action": "rediagnose", "diagnosis": "retrieval_miss"},
            "kettle-2": {"action": "dismiss"},
            "tent-2": {"action": "move", "title": "Wrong return period for tents"},
        }.items():
            self.post(f"traces/{make_id(name)}/reviews", review)
        batch = self.post(f"traces/{make_id('scarf-2')}/reviews", {"action": "dismiss"})["batch"]
        self.post(f"reviews/{batch}/undo")
        mode = self.call_api("GET", "failure-modes")["results"][0]
        change = {"revision": mode["revision"], "state": "acknowledged", "title": "Wrong period"}
        self.call_api("PATCH", f"failure-modes/{mode['id']}", change)
        self.post(f"failure-modes/{mode['id']}/activity", {"text": "The prompt is out of date."})

    def run_bias_lab(self):
        rows = [
            {
                "question": QUESTION.format(item=item),
                "answers": [ANSWER.format(item=item, days=days) for days in (30, 90)],
                "better": "a",
            }
            for item in ITEMS[:3]
        ]
        for route, options in {"bias/runs": {"probes": ["position"]}, "comparisons": {}}.items():
            run = self.post(route, {"judge": "scripted", "rows": rows} | options)
            self.post(path := f"{route}/{run['id']}")
            self.wait_until_done(path)
        matchup = self.call_api("GET", f"{path}/matchups")["results"][0]
        self.post(f"matchups/{matchup['id']}/decision", {"choice": 0})

    def publish_golden_set(self):
        case = {
            "input": QUESTION.format(item="jacket"),
            "reference": CORRECT_ANSWER,
            "tags": ["returns"],
            "trajectory": {"required": [{"tool": "search_policy"}]},
        }
        self.post("golden-sets", {"name": "returns"})
        self.post("golden-sets/returns/cases", case | {"id": "jacket"})
        self.post("golden-sets/returns/publish", {"reason": "The first case"})
        universal_case = {"id": "window", "input": "What is the return window for a jacket?"}
        self.post("golden-sets/returns/cases", case | universal_case | {"universal": True})
        self.post("golden-sets/returns/publish", {"reason": "Another wording"})
        self.post("golden-sets", {"name": "regressions"})
        for name in ("jacket-2", "erased"):
            promotion = {"trace_id": make_id(name), "reference": CORRECT_ANSWER}
            self.post("golden-sets/regressions/promote", promotion)
        self.post("golden-sets/regressions/publish", {"reason": "From production"})

    def loosen_criteria(self, table, reason):
        self.post("criteria", {"table": table, "reason": reason})
        [(standard_id,)] = run_query(self.database_url, "SELECT max(id) FROM goldens_standard")
        self.browser.submit_form(f"/p/shop/gate/proposals/{standard_id}", approve="1")

    def run_gates(self):
        """Get a blocked, an inconclusive and a released run. The audit does not trust `tone`."""
        grounded, sourced, *deterministic = CRITERIA["criteria"]
        polite = sourced | {"name": "polite", "evaluator": "tone"}
        table = CRITERIA | {"criteria": [grounded, polite, *deterministic]}
        self.post("criteria", {"table": table | {"trials": 2}})
        run_gate(self.instance, self.api_key, "answer_incorrectly", "1.1", exit_code=1)
        self.loosen_criteria(table, "The agent is deterministic.")
        run_gate(self.instance, self.api_key, "answer_correctly", "1.2", exit_code=3)
        self.loosen_criteria(CRITERIA, "The judge of tone is not trusted.")
        run_gate(self.instance, self.api_key, "answer_correctly", "1.2")
        self.post(f"gate/runs/{self.call_api('GET', 'gate/runs')['results'][0]['id']}/audit")
        draft = CRITERIA | {"name": "draft", "golden_set": "regressions"}
        self.call_api("PUT", "criteria/draft", {"table": draft})

    def erase_user(self):
        self.post("erasures", {"user_id": "erased-user"})
        self.browser.wait_until_judged()

    def finish_alerts(self):
        self.wait_for_row("goldens_candidate")
        self.wait_for_row("alerts_alert WHERE cause = 'judge_drift'")
        pending = "SELECT 1 FROM alerts_delivery WHERE state = 'pending'"
        wait_until(lambda: not run_query(self.database_url, pending))
        # A restored instance must not send to the webhook's port, which is free again by then.
        self.call_api("PATCH", self.channel_path, {"enabled": False})

    def create_backlog(self):
        """Suspend the workers with work pending. Return a context manager that resumes them."""
        self.api_key, self.browser.project = self.instance.create_key("Backlog"), "backlog"
        pids = self.instance.get_status()["pids"]

        with ExitStack() as resumption:

            def suspend_service(name):
                for pid in pids[name]:
                    os.kill(pid, signal.SIGSTOP)
                    resumption.callback(os.kill, pid, signal.SIGCONT)

            suspend_service("worker")
            for index in range(3):
                self.send_trace(f"backlog-{index}", item=ITEMS[index], error="Connection refused")
            deadline = time.monotonic() + 120
            # The judge service deletes this row within a second, so poll without a pause.
            while not run_query(self.database_url, "SELECT 1 FROM triage_ungroupedtrace"):
                assert time.monotonic() < deadline, "triage_ungroupedtrace stayed empty for 120 s."
            suspend_service("judge")
            self.send_trace("backlog-unchecked")
            self.post("rebuild")
            self.post("golden-sets", {"name": "returns"})
            self.post("golden-sets/returns/cases", {"id": "jacket", "input": "A jacket?"})
            self.post("golden-sets/returns/publish")
            self.post("criteria", {"table": CRITERIA | {"criteria": CRITERIA["criteria"][:1]}})
            self.post("gate/runs", {"criteria": "returns"})
            return resumption.pop_all()
