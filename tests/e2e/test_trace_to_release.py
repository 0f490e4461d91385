"""From a first trace to a release decision, in a browser, against `sluiceway up`."""

import json
import re
import subprocess
import sys

from playwright.sync_api import expect

from sluiceway_sdk.client import Client
from tests.instance import wait_until

QUESTION = "How many days do I have to return a jacket?"
CORRECT_ANSWER = "You can return a jacket within 30 days of delivery."

# An agent with plain OpenTelemetry spans in OpenInference's names, and none of our SDK.
AGENT = f"""
from opentelemetry import trace

POLICY = "A jacket can be returned within 30 days of delivery."
KIND = "openinference.span.kind"


def reply(question, answer):
    start = trace.get_tracer("shop").start_as_current_span
    turn = {{KIND: "AGENT", "input.value": question, "output.value": answer}}
    with start("support", attributes=turn):
        retrieved = {{KIND: "RETRIEVER", "retrieval.documents.0.document.content": POLICY}}
        with start("search_policy", attributes=retrieved):
            return answer


def broken(question):
    return reply(question, "You can return a jacket within 90 days of delivery.")


def fixed(question):
    return reply(question, {CORRECT_ANSWER!r})


if __name__ == "__main__":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

    # The audit samples by trace id, so fixed ids give the same sample every time.
    ids = RandomIdGenerator()
    ids.generate_trace_id = iter(range(301, 341)).__next__
    provider = TracerProvider(id_generator=ids)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    broken({QUESTION!r})
    for _ in range(39):
        fixed({QUESTION!r})
"""

CRITERIA = """
name: returns
golden_set: returns
trials: 2
criteria:
  - {name: right, dimension: quality, tier: gate, evaluator: correctness, pass_rate: 0.9}
  - {name: grounded, dimension: quality, tier: red_line, evaluator: faithfulness}
"""


def test_failed_trace_becomes_golden_case_that_gates_release(instance, page, tmp_path):
    page.set_default_timeout(60_000)
    (tmp_path / "shop.py").write_text(AGENT)
    (tmp_path / "criteria.yaml").write_text(CRITERIA)
    key = instance.create_key("The loop")
    api, home = Client(instance.url, key), f"{instance.url}/p/the-loop/"

    def click_nav_link(name):
        page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()

    # 1. The onboarding snippet sends the first traces, and the page detects them.
    instance.sign_in(page)
    page.goto(home)
    page.get_by_role("button", name="Create API key").click()
    expect(page.get_by_text("contain your new API key")).to_be_visible()
    exports = page.locator(".snippet code").first.inner_text()
    script = f"{exports}\n{sys.executable} shop.py"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=instance.env, check=True)
    page.get_by_text("Your first trace has arrived").wait_for()

    # 2. Workers judge the traces and diagnose the one that failed.
    wait_until(lambda: api.get("stats") == {"traces": 40, "spans": 80, "pending_evaluations": 0})

    # 3. The overview leads to the failure's evidence.
    click_nav_link("Overview")
    expect(page.get_by_label("Key figures")).to_contain_text("39/40")
    page.locator("[data-chart] .point").first.wait_for()
    page.locator("#failure-modes a").click()
    expect(page.locator("main")).to_contain_text("Hallucination")
    expect(page.locator("main")).to_contain_text("A jacket can be returned within 30 days")
    click_nav_link("Traces")
    page.get_by_role("searchbox").fill("90 days")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("q=90"))
    [failure] = api.get("traces", q="90 days")["results"]
    page.goto(page.locator(f"a[href*='{failure['trace_id']}']").first.evaluate("link => link.href"))
    expect(page.locator("main")).to_contain_text("search_policy")

    # 4. A reviewer promotes it, corrects the answer and publishes a version.
    page.keyboard.press("g")
    expect(page.get_by_label("Reference answer")).to_be_empty()
    page.get_by_label("Reference answer").fill(CORRECT_ANSWER)
    page.get_by_label("Golden set").fill("returns")
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_role("button", name="Add to draft").click()
    page.goto(f"{home}goldens/sets/returns")
    page.get_by_label("Reason").fill("The return window was made up")
    page.get_by_role("button", name="Publish version 1").click()
    expect(page.locator("main")).to_contain_text("returns@1")
    assert CORRECT_ANSWER in instance.run("goldens", "export", "returns@1", key=key)

    # 5. An expert labels the sample blind, and the labels fill the matrices.
    wait_until(lambda: api.get("audit/report")["faithfulness"]["verdicts"] == 40, 30)
    page.goto(f"{home}audit/queue/")
    while page.locator("[data-key=p]").count():
        assert "allucination" not in page.locator("#label-form .card").last.inner_text()
        is_wrong = "90 days" in page.locator("#label-form").inner_text()
        item = page.locator("[name=item]").input_value()
        page.keyboard.press("f" if is_wrong else "p")
        expect(page.locator(f"[name=item][value='{item}']")).to_have_count(0)
    report = json.loads(instance.run("audit", "report", "--json", key=key))
    assert 0 < report["faithfulness"]["labelled"] == report["faithfulness"]["sampled"] < 40
    click_nav_link("Audit")
    page.get_by_role("link", name="Faithfulness").first.click()
    expect(page.locator(".matrix").first).to_be_visible()

    # 6. The gate blocks the agent that still makes the mistake, and releases its fix.
    gate_key = instance.create_key("The loop", "gate")
    instance.run("criteria", "freeze", tmp_path / "criteria.yaml", key=key)
    for agent, exit_code, verdict in (("broken", 1, "Blocked"), ("fixed", 0, "Release")):
        arguments = ("gate", "returns", "--agent", f"shop:{agent}")
        output = instance.run(*arguments, key=gate_key, cwd=tmp_path, exit_code=exit_code)
        page.goto(re.search(r"http\S+/gate/runs/\d+", output)[0])
        expect(page.locator("main")).to_contain_text(verdict)
