"""Runs one trial, which is a single question or a whole conversation, in one trace."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.trace import StatusCode

from sluiceway_sdk.errors import ApiError
from sluiceway_sdk.gate.agents import (
    MAX_ANSWER_BYTES,
    AgentCrashed,
    AgentTimeout,
    AgentTurn,
    GateAgent,
    to_text,
)
from sluiceway_sdk.gate.collector import TrialSpanCollector
from sluiceway_sdk.text import sanitize_text

Messages = list[dict[str, str]]
# Takes a case id and the messages so far. Returns `cost_usd` and the simulated user's `message`,
# which is None when the user ends the conversation.
UserTurnCallback = Callable[[str, Messages], dict[str, Any]]


@dataclass
class TrialConversation:
    case: dict[str, Any]
    session_id: str
    messages: Messages = field(default_factory=list)
    agent_seconds: float = 0.0
    user_cost_usd: float | None = 0.0

    @property
    def replies(self) -> list[str]:
        return [message["content"] for message in self.messages if message["role"] == "assistant"]


@dataclass(frozen=True)
class TrialRunner:
    agent: GateAgent
    collector: TrialSpanCollector
    request_user_turn: UserTurnCallback
    timeout: float
    allow_side_effects: bool

    def run_trial(self, case: dict[str, Any], number: int) -> dict[str, Any]:
        """Run trial `number` of `case`, and return its result in the API's format."""
        with self.collector.start_trial(f"gate trial {case['id']}") as trace:
            trace_id = f"{trace.trace_id:032x}"
            conversation = TrialConversation(case, session_id=f"gate-{trace_id}")
            trace.root.set_attribute("input.value", sanitize_text(to_text(case["input"])))
            exit_reason, detail = self._run_conversation(conversation)
            if replies := conversation.replies:
                trace.root.set_attribute("output.value", "\n\n".join(replies))
            if exit_reason in ("crashed", "hung"):
                trace.root.set_status(StatusCode.ERROR, detail)
        return {
            "case": case["id"],
            "number": number,
            "trace_id": trace_id,
            "ending": exit_reason,
            "detail": detail or sanitize_text(trace.missing_spans_reason[:2000]),
            "spans": trace.started_span_count if self.agent.in_process else None,
            "spans_missing": bool(trace.missing_spans_reason),
            "agent_ms": conversation.agent_seconds * 1000,
            "user_cost_usd": conversation.user_cost_usd,
        }

    def _run_conversation(self, conversation: TrialConversation) -> tuple[str, str]:
        message = conversation.case["input"]
        try:
            while message is not None:
                self._run_turn(conversation, message)
                message = self._get_next_message(conversation)
        except AgentCrashed as error:
            return "crashed", sanitize_text(str(error)[:2000])
        except AgentTimeout:
            return "hung", f"No answer within {self.timeout:g} seconds."
        except ApiError as error:
            return "not_run", f"The simulated user failed: {error}"[:2000]
        return "answered", ""

    def _run_turn(self, conversation: TrialConversation, message: Any) -> None:
        case = conversation.case
        replay = {
            "tool_results": case["tool_results"],
            "allow_side_effects": self.allow_side_effects,
        }
        history = [*case["history"], *conversation.messages]
        start_time = time.perf_counter()
        try:
            answer = self.agent.run_turn(
                AgentTurn(message, history, conversation.session_id, replay), self.timeout
            )
        finally:
            conversation.agent_seconds += time.perf_counter() - start_time
        conversation.messages += [
            {"role": "user", "content": sanitize_text(to_text(message))},
            {"role": "assistant", "content": _format_answer(answer)},
        ]

    def _get_next_message(self, conversation: TrialConversation) -> str | None:
        case, turn_count = conversation.case, len(conversation.replies)
        if turn_count <= len(case["follow_ups"]):
            return str(case["follow_ups"][turn_count - 1])
        if turn_count >= case["simulated_turns"]:
            return None
        response = self.request_user_turn(case["id"], conversation.messages)
        total_cost, cost = conversation.user_cost_usd, response["cost_usd"]
        conversation.user_cost_usd = (
            None if total_cost is None or cost is None else total_cost + cost
        )
        message: str | None = response["message"]
        return message


def _format_answer(answer: Any) -> str:
    try:
        text = "" if answer is None else to_text(answer)
    except (TypeError, ValueError, RecursionError) as error:
        raise AgentCrashed(f"The answer cannot be written as JSON: {error}") from None
    if len(text) > MAX_ANSWER_BYTES:
        raise AgentCrashed(f"The answer is longer than {MAX_ANSWER_BYTES // 2**20} MiB.")
    return sanitize_text(text)
