"""Pydantic AI: GenAI attributes, with the run's conversation and result on the agent's span."""

from traces.dialects.base import Dialect, from_json

DIALECT = Dialect(
    input=("tool_arguments", "pydantic_ai.all_messages", "all_messages_events"),
    output=("tool_response", "final_result"),
    reasoning_tokens=("gen_ai.usage.details.reasoning_tokens",),
    session_id=(from_json("metadata", "session_id"),),
    user_id=(from_json("metadata", "user_id"),),
    agent=("agent_name",),
)
