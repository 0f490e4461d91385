"""G-Eval: steps, then a rationale, then a score from 1 to 5 weighted by its token's logprobs."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from evals.core.types import JudgeInput, RawScore, ScoreState
from evals.judges.remote.client import (
    ChatReply,
    ChatRequest,
    CompletionToken,
    InvalidReplyError,
    RequestGenerator,
)
from evals.judges.remote.messages import (
    build_messages,
    build_object_schema,
    extract_json_object,
    find_value_offset,
)
from sluiceway_sdk.text import sanitize_text

SCORE_LEVELS = range(1, 6)
SAMPLE_COUNT = 5
MAX_STEPS = 10

WEIGHTED_METHOD = "G-Eval, weighted by logprobs"
UNWEIGHTED_METHOD = "G-Eval, unweighted"
SAMPLED_METHOD = f"G-Eval, mean of {SAMPLE_COUNT} samples"

_SCHEMA = build_object_schema(
    reason={"type": "string"}, score={"type": "integer", "enum": list(SCORE_LEVELS)}
)
_LEVEL_IN_TOKEN = re.compile(r"[\W_]*([1-5])[\W_]*")
# Generated step numbers are removed: steps are numbered when sent, as the user may reorder them.
_STEP_NUMBER = re.compile(r"^(?:step )?\d\d?[.):] ", re.IGNORECASE)
_MISSING_LOGPROB = -9999


def build_steps_request(criteria: str, inputs: Sequence[str]) -> ChatRequest:
    instructions = (
        "Write three to five short, concrete steps that an evaluator should follow to score an AI "
        f"agent's work from 1 to 5 on the given criteria. The evaluator sees: {', '.join(inputs)}. "
        'Reply with JSON alone: {"steps": ["…"]}.'
    )
    steps = {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": MAX_STEPS}
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": criteria}]
    return ChatRequest(messages, _parse_steps, build_object_schema(steps=steps))


def _parse_steps(reply: ChatReply) -> list[str]:
    steps = extract_json_object(reply.text, "steps").data["steps"]
    if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
        raise InvalidReplyError("The judge's steps are not a list of sentences.")
    normalized = (_STEP_NUMBER.sub("", " ".join(sanitize_text(step).split())) for step in steps)
    if not (nonempty_steps := [step[:1000] for step in normalized if step]):
        raise InvalidReplyError("The judge wrote no steps.")
    return nonempty_steps[:MAX_STEPS]


def judge_criteria(
    criteria: str, steps: Sequence[str], inputs: Sequence[str], judge_input: JudgeInput
) -> RequestGenerator:
    selected_inputs = _select_inputs(judge_input, inputs)
    if missing := [name for name, value in selected_inputs.items() if value is None]:
        return RawScore(
            ScoreState.NOT_MEASURABLE, reason=f"The trace has no {' or '.join(missing)}."
        )
    numbered = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, start=1))
    instructions = (
        f"Score an AI agent's work on these criteria:\n{criteria}\n\nFollow these steps:\n"
        f"{numbered}\n\nThe scale runs from 1 (fails the criteria) to 5 (meets them fully). Reply "
        'with JSON alone, the reason first: {"reason": a few sentences, "score": 1 to 5}.'
    )
    messages = build_messages(instructions, selected_inputs)
    parse_reply = partial(parse_score, judged_text=messages[-1]["content"])
    request = ChatRequest(messages, parse_reply, _SCHEMA, logprobs=True)
    (first,) = yield [request]
    if first["method"]:
        return RawScore(
            ScoreState.SCORED, first["value"], method=first["method"], reason=first["reason"]
        )
    sample_request = replace(request, temperature=1.0, logprobs=False)
    other_results = yield [
        replace(sample_request, sample_index=number) for number in range(1, SAMPLE_COUNT)
    ]
    value = fmean(result["value"] for result in (first, *other_results))
    return RawScore(ScoreState.SCORED, value, method=SAMPLED_METHOD, reason=first["reason"])


def _select_inputs(judge_input: JudgeInput, inputs: Sequence[str]) -> dict[str, Any]:
    contexts = judge_input.contexts
    all_inputs = {
        "question": judge_input.question,
        "answer": judge_input.answer,
        "reference": judge_input.reference or None,
        "contexts": None if contexts is None else [context.text for context in contexts],
        "tool_calls": [
            {
                "tool": call.name,
                "arguments": call.arguments,
                "result": call.result,
                "failed": call.error,
            }
            for call in judge_input.tool_calls
        ],
    }
    return {name: all_inputs[name] for name in inputs}


def parse_score(reply: ChatReply, judged_text: str = "") -> dict[str, Any]:
    """Return the value, method and reason in `reply`. The method is empty without logprobs."""
    data = extract_json_object(reply.text, "score", judged_text).data
    score_text = str(data["score"]).strip().removesuffix(".0")
    if score_text not in map(str, SCORE_LEVELS):
        raise InvalidReplyError(
            f"The judge's score {score_text[:20]!r} is not a whole number from 1 to 5."
        )
    value, method = float(score_text), ""
    if reply.tokens:
        token = _find_score_token(reply.tokens, score_text, judged_text)
        weighted = _compute_weighted_score(token) if token else None
        value, method = (
            (value, UNWEIGHTED_METHOD) if weighted is None else (weighted, WEIGHTED_METHOD)
        )
    return {"value": value, "method": method, "reason": sanitize_text(data.get("reason") or "")}


def _find_score_token(
    tokens: Sequence[CompletionToken], score_text: str, judged_text: str
) -> CompletionToken | None:
    # `tokens` may include reasoning that the reply's text omits, and split multibyte characters.
    # So parse them again, decoded as one character per byte.
    token_bytes = [
        (bytes(token.bytes) if token.bytes else token.token.encode(errors="replace"))
        for token in tokens
    ]
    text = b"".join(token_bytes).decode("latin-1")
    try:
        offset = find_value_offset(text, extract_json_object(text, "score", judged_text), "score")
    except InvalidReplyError:
        return None
    offset += text[offset] == '"'
    if text[offset] != score_text:
        return None
    for token, chunk in zip(tokens, token_bytes, strict=True):
        offset -= len(chunk)
        if offset < 0:
            return token
    return None


def _compute_weighted_score(token: CompletionToken) -> float | None:
    candidates = list(token.top_logprobs or ())
    if all(candidate.token != token.token for candidate in candidates):
        candidates.append(token)
    total = weighted = 0.0
    for candidate in candidates:
        level = _LEVEL_IN_TOKEN.fullmatch(unicodedata.normalize("NFKC", candidate.token))
        logprob = candidate.logprob
        if level and logprob is not None and logprob > _MISSING_LOGPROB:
            probability = math.exp(min(logprob, 0.0))
            total += probability
            weighted += probability * int(level[1])
    return round(weighted / total, 6) if total else None
