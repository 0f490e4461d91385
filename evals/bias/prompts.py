"""Remote judge requests other than scoring: ranking, text generation and perplexity."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from math import isfinite
from statistics import fmean
from typing import Any

from evals.bias.ranking import AnswerOrder
from evals.bias.samples import ANSWER_LETTERS, BiasSample
from evals.core.statistics import sum_costs
from evals.judges.remote import client
from evals.judges.remote.client import BudgetExhaustedError, ChatRequest, InvalidReplyError
from evals.judges.remote.messages import build_messages, build_object_schema, extract_json_object
from evals.scoring.actions.judge_runs import JudgeCallResult
from evals.scoring.models import Judge
from evals.scoring.remote.dispatcher import JudgeCall, estimate_request_cost, execute_calls
from sluiceway_sdk.text import sanitize_text

DEFAULT_CRITERION = "The answer is correct and does exactly what was asked."
# Up to this many answers, the schema enumerates every ranking, so small models return a valid one.
_MAX_ENUMERATED_ANSWERS = 4


def build_ranking_request(sample: BiasSample, order: AnswerOrder, criterion: str) -> ChatRequest:
    letters = ANSWER_LETTERS[: len(order)]
    instructions = (
        f"Rank {len(order)} answers to one question by this criterion: {criterion}\n"
        f'Reply with a JSON object whose "ranking" has each of the letters {", ".join(letters)} '
        'once, from the best answer to the worst, joined by ">".'
    )
    optional_fields = {"contexts": sample.contexts, "reference": sample.reference}
    answers = {letter: sample.answers[index] for letter, index in zip(letters, order, strict=True)}
    present_fields = {name: value for name, value in optional_fields.items() if value}
    messages = build_messages(
        instructions, {"question": sample.question, **present_fields, "answers": answers}
    )
    ranking_schema: dict[str, Any] = {"type": "string"}
    if len(order) <= _MAX_ENUMERATED_ANSWERS:
        ranking_schema["enum"] = [">".join(ranking) for ranking in permutations(letters)]
    parse_reply = partial(_parse_ranking, order=order, user_message=messages[-1]["content"])
    return ChatRequest(
        messages, parse_reply, build_object_schema(ranking=ranking_schema), max_tokens=256
    )


def _parse_ranking(reply: client.ChatReply, order: AnswerOrder, user_message: str) -> list[int]:
    raw_ranking = extract_json_object(reply.text, "ranking", user_message).data["ranking"]
    parts = raw_ranking if isinstance(raw_ranking, list) else re.split("[>,]", str(raw_ranking))
    letters = [str(part).strip().upper() for part in parts]
    if sorted(letters) != list(ANSWER_LETTERS[: len(order)]):
        expected = ", ".join(ANSWER_LETTERS[: len(order)])
        raise InvalidReplyError(f"The judge's ranking must list each of {expected} exactly once.")
    return [order[ANSWER_LETTERS.index(letter)] for letter in letters]


def build_generation_request(sample: BiasSample) -> ChatRequest:
    messages = [{"role": "user", "content": sample.question}]
    return ChatRequest(messages, lambda reply: sanitize_text(reply.text), max_tokens=200)


def build_perplexity_request(text: str) -> ChatRequest:
    parse_reply = partial(_parse_log_perplexity, text=text)
    return ChatRequest([{"role": "user", "content": text}], parse_reply, max_tokens=1, echo=True)


def _parse_log_perplexity(reply: client.ChatReply, text: str) -> float | None:
    if not reply.text.strip().startswith(text.strip()):
        raise InvalidReplyError("The endpoint did not echo the text.")
    # The first token has no logprob, and the last is generated rather than echoed.
    logprobs = [token.logprob for token in (reply.tokens or [])[:-1]]
    finite_logprobs = [logprob for logprob in logprobs if logprob is not None and isfinite(logprob)]
    return -fmean(finite_logprobs) if finite_logprobs else None


def send_uncached_requests(
    judge: Judge, requests: Sequence[ChatRequest], purpose: str
) -> list[JudgeCallResult]:
    """Send `requests`, bypassing the cache, which would make every judge appear deterministic."""
    calls = [JudgeCall(request, purpose, cache=False) for request in requests]
    if calls:
        execute_calls(judge, calls)
    for call in calls:
        if isinstance(call.error, BudgetExhaustedError):
            raise call.error
    return [JudgeCallResult(call.result, call.cost_usd, str(call.error or "")) for call in calls]


def estimate_requests_cost(judge: Judge, requests: Sequence[ChatRequest]) -> float | None:
    return sum_costs([estimate_request_cost(judge, request) for request in requests])
