"""Simulate the user of a multi-turn case with a remote judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evals.judges.remote.client import ChatReply, ChatRequest, InvalidReplyError
from evals.judges.remote.messages import build_messages, build_object_schema, extract_json_object
from evals.scoring.models import Judge
from evals.scoring.remote.dispatcher import JudgeCall, estimate_request_cost, execute_call
from goldens.gate.runs import record_heartbeat
from goldens.models import GateRun
from goldens.set_queries import load_version_cases
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError

USAGE_PURPOSE = "simulated user"
TYPICAL_CONVERSATION_CHARACTERS = 2000

INSTRUCTIONS = (
    "You play the user in a conversation with an assistant. `goal` says who you are and what you "
    "want, and `conversation` is what has been said. Write the user's next message, briefly and "
    "in the conversation's language. Give only facts that the goal holds, and only when they are "
    "needed. Once the goal is met, or the assistant has made clear that it cannot be, you are "
    'done. Reply with JSON: {"done": false, "message": "..."} or {"done": true, "message": ""}.'
)
RESPONSE_SCHEMA = build_object_schema(done={"type": "boolean"}, message={"type": "string"})


@dataclass(frozen=True)
class SimulatedUserTurn:
    message: str | None
    cost_usd: float | None


def generate_user_turn(
    actor: Actor, run: GateRun, case_id: str, messages: Sequence[Mapping[str, str]]
) -> SimulatedUserTurn:
    record_heartbeat(actor, run)
    case = load_version_cases(run.standard.version, [case_id]).get(case_id)
    if case is None or case.simulated_user is None:
        raise InputError(f"Run {run.pk} has no case {case_id!r} with a simulated user.")
    if len(messages) >= 2 * case.simulated_turns:
        return SimulatedUserTurn(None, 0.0)
    conversation = [*(message.model_dump() for message in case.history), *messages]
    # Not cached, so that the trials of one case vary as real users do.
    call = JudgeCall(
        _build_chat_request(case.simulated_user.goal, conversation), USAGE_PURPOSE, cache=False
    )
    message = execute_call(actor.get(Judge, pk=run.standard.rules.user_judge_id), call)
    return SimulatedUserTurn(message or None, call.cost_usd)


def estimate_turn_cost(judge: Judge) -> float | None:
    return estimate_request_cost(
        judge, _build_chat_request("x" * TYPICAL_CONVERSATION_CHARACTERS, [])
    )


def _build_chat_request(goal: str, conversation: Sequence[Mapping[str, str]]) -> ChatRequest:
    messages = build_messages(INSTRUCTIONS, {"goal": goal, "conversation": conversation})
    return ChatRequest(
        messages, _parse_user_message, RESPONSE_SCHEMA, temperature=0.7, max_tokens=512
    )


def _parse_user_message(reply: ChatReply) -> str:
    data = extract_json_object(reply.text, "done").data
    if data["done"] is True:
        return ""
    message = data.get("message")
    if not isinstance(message, str) or not message.strip():
        raise InvalidReplyError(
            "The simulated user's reply has no `message`, and `done` is not true."
        )
    return message
