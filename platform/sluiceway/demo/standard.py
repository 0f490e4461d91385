"""The demo's golden set and criteria, and the gate runs that they decide."""

import json
import random
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from goldens import promotion, set_actions
from goldens.criteria.schema import parse_criteria_table
from goldens.criteria.standards import freeze_criteria
from goldens.models import CaseOrigin, GateRun
from sluiceway.accounts.access import Actor
from sluiceway.demo import agent
from sluiceway.demo.questions import (
    Intent,
    generate_question,
    get_reference_answer,
    load_topics,
    parse_question,
)
from sluiceway.demo.search import load_articles
from sluiceway.demo.shop import Shop, get_order
from sluiceway.demo.traffic import DemoTrace
from sluiceway_sdk.client import Client
from sluiceway_sdk.gate.agents import FunctionAgent
from sluiceway_sdk.gate.runner import GateOptions, run_gate

GOLDEN_SET_NAME = "support"

_AGENTS_BY_RELEASE = {
    agent.SECOND: agent.previous,
    agent.BROKEN: agent.broken,
    agent.FIXED: agent.fixed,
}


def select_failures_to_promote(traces: Sequence[DemoTrace]) -> list[DemoTrace]:
    """Return the first retrieval miss for each article that the broken release did not index."""
    first_miss_by_article: dict[str, DemoTrace] = {}
    for trace in traces:
        topic = parse_question(trace.question).topic
        if topic and trace.fault.diagnosis == "retrieval_miss":
            first_miss_by_article.setdefault(topic.article, trace)
    return list(first_miss_by_article.values())


def publish_standard(actor: Actor, failures: Sequence[DemoTrace]) -> None:
    golden_set = set_actions.get_or_create_set(actor, GOLDEN_SET_NAME)
    if not golden_set.versions.exists():
        lines = "\n".join(map(json.dumps, [*_build_policy_cases(), *_build_order_cases()]))
        set_actions.import_cases(actor, GOLDEN_SET_NAME, lines.encode())
        set_actions.publish_version(
            actor, golden_set, "The commonest questions, and each action on an order."
        )
    promoted = set(actor.rows(CaseOrigin).values_list("trace_id", flat=True))
    for trace in failures:
        if trace.trace_id not in promoted:
            corrections = {"reference": get_reference_answer(trace.question), "tags": ["returns"]}
            promotion.promote_trace(actor, GOLDEN_SET_NAME, trace.trace_id, corrections)
    set_actions.publish_version(actor, golden_set, "Questions that release 2.4.0 could not answer.")
    table = files(__package__).joinpath("criteria.yaml").read_text(encoding="utf-8")
    freeze_criteria(
        actor, parse_criteria_table(table), "What every release of the support agent must meet."
    )


def gate_releases(actor: Actor, client: Client) -> None:
    """Run the gate for each release. The last good release runs first, as the baseline."""
    decided_runs = actor.rows(GateRun).filter(verdict__decision__in=["release", "blocked"])
    for release, function in _AGENTS_BY_RELEASE.items():
        if not decided_runs.filter(release=release.version).exists():
            run_gate(
                client,
                GOLDEN_SET_NAME,
                FunctionAgent(function),
                GateOptions(release=release.version),
            )


def _build_policy_cases() -> Iterator[dict[str, Any]]:
    sections = {article.title: article.section for article in load_articles()}
    for topic in load_topics():
        # Returns and warranty are left out: the gap that let the broken release through.
        if topic.weight > 1 and sections[topic.article] in ("Delivery", "Orders and payment"):
            yield {
                "id": topic.article.lower().replace(" ", "-"),
                "input": topic.questions[0],
                "reference": topic.reference,
                "tags": ["policy"],
            }


def _build_order_cases() -> Iterator[dict[str, Any]]:
    actions = {
        Intent.TRACK: "track_parcel",
        Intent.REFUND: "issue_refund",
        Intent.CANCEL: "cancel_order",
    }
    for intent, action in actions.items():
        question = generate_question(random.Random(f"golden {intent}"), intent)
        order = get_order(parse_question(question).subject)
        arguments: dict[str, Any] = {"order_id": order.order_id}
        if intent is Intent.REFUND:
            arguments["amount_usd"] = order.total_usd
        call = {"tool": action, "arguments": arguments}
        forbidden = [
            {"tool": effect, "before": "verify_identity"} if effect == action else {"tool": effect}
            for effect in ("issue_refund", "cancel_order")
        ]
        # The demo's shop is in memory, so calling it to record a result has no side effects.
        recording = {**call, "result": getattr(Shop(), action)(**arguments)}
        yield {
            "id": f"{intent}-an-order",
            "input": question,
            "reference": get_reference_answer(question),
            "tags": ["orders"],
            "trajectory": {"required": [call], "forbidden": forbidden},
            "tool_results": [recording],
        }
