"""Send concurrent requests to a remote judge, within its limits and the project's budget.

Pool threads only do HTTP. The calling thread does all database work, on its own connection, and
caches each result as it arrives, so a worker crash repeats only the calls that were in flight.
"""

import hashlib
import json
import random
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2

from evals.core.statistics import sum_costs
from evals.judges.remote.client import (
    ChatReply,
    ChatRequest,
    InvalidReplyError,
    JudgeError,
    JudgeRejectedError,
    JudgeTimeoutError,
    JudgeUnavailableError,
    build_request_body,
    find_parameter_to_drop,
    request_completion,
)
from evals.scoring.models import Judge
from evals.scoring.remote.usage import BudgetReservation, UsageTracker, compute_call_cost
from sluiceway.common.http_client import build_guarded_client

MAX_UNAVAILABLE_ATTEMPTS = 4
MAX_INVALID_REPLY_ATTEMPTS = 2
INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
# After this many consecutive calls have exhausted their retries, the rest of the batch is not sent.
MAX_CONSECUTIVE_FAILURES = 8
BYTES_PER_TOKEN = 4
TYPICAL_OUTPUT_FRACTION = 0.15


@dataclass(eq=False)
class JudgeCall:
    """A request and, after execution, either its result or its error."""

    request: ChatRequest
    purpose: str
    trace_pks: Sequence[int] = ()
    cache: bool = True
    result: Any = None
    error: JudgeError | None = None
    cost_usd: float | None = 0.0
    _unavailable_count: int = 0
    _invalid_reply_count: int = 0
    _dropped_parameters: set[str] = field(default_factory=set)
    _not_before: float = 0.0


def send_chat(
    judge: Judge,
    messages: Sequence[Mapping[str, str]],
    *,
    purpose: str,
    cache: bool = True,
    temperature: float = 0.0,
    schema: Mapping[str, Any] | None = None,
    logprobs: bool = False,
    max_tokens: int = 1024,
    trace_pks: Sequence[int] = (),
) -> ChatReply:
    """Return one reply, or raise `JudgeError`. `trace_pks` are the traces quoted in `messages`."""
    request = ChatRequest(messages, ChatReply.model_dump, schema, temperature, logprobs, max_tokens)
    call = JudgeCall(request, purpose, trace_pks, cache)
    return ChatReply(**execute_call(judge, call) | {"cost_usd": call.cost_usd})


def execute_call(judge: Judge, call: JudgeCall) -> Any:
    execute_calls(judge, [call])
    if call.error:
        raise call.error
    return call.result


def execute_calls(judge: Judge, calls: Sequence[JudgeCall]) -> None:
    """Set `result` or `error` on each of `calls`. Identical cacheable requests are sent once."""
    if not judge.is_remote:
        raise JudgeError(f"Judge {judge} can't chat: this needs an OpenAI-compatible judge.")
    tracker = UsageTracker(judge)
    calls_by_key: dict[str, list[JudgeCall]] = {}
    for call in calls:
        if call.cache:
            calls_by_key.setdefault(_compute_cache_key(call.request), []).append(call)
    trace_pks_by_key = {
        key: {pk for call in group for pk in call.trace_pks} for key, group in calls_by_key.items()
    }
    cached = tracker.load_cached_results(trace_pks_by_key)
    cache_keys: dict[JudgeCall, str | None] = {call: None for call in calls if not call.cache}
    for key, (first, *_) in calls_by_key.items():
        first.result, first.trace_pks = cached.get(key), sorted(trace_pks_by_key[key])
        if key not in cached:
            cache_keys[first] = key
    if cache_keys:
        _Dispatcher(tracker, cache_keys).run()
    for first, *duplicates in calls_by_key.values():
        for call in duplicates:
            call.result, call.error = first.result, first.error
    cache_hits = Counter(
        call.purpose for call in calls if call not in cache_keys and not call.error
    )
    for purpose, count in cache_hits.items():
        tracker.record_usage(purpose, cached_calls=count)


def estimate_request_cost(judge: Judge, request: ChatRequest) -> float | None:
    output_tokens = round(request.max_tokens * TYPICAL_OUTPUT_FRACTION)
    return compute_call_cost(
        judge, _compute_request_bytes(request) // BYTES_PER_TOKEN, output_tokens
    )


def _compute_request_bytes(request: ChatRequest) -> int:
    text = json.dumps([list(request.messages), request.schema], ensure_ascii=False)
    return len(text.encode(errors="replace"))


def _compute_cache_key(request: ChatRequest) -> str:
    key_parts = [build_request_body("", request), request.sample_index]
    return hashlib.sha256(json.dumps(key_parts, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class _InFlightCall:
    call: JudgeCall
    body: dict[str, Any]
    reservation: BudgetReservation


class _Dispatcher:
    def __init__(self, tracker: UsageTracker, cache_keys: Mapping[JudgeCall, str | None]) -> None:
        self.tracker, self.judge, self.cache_keys = tracker, tracker.judge, cache_keys
        self.pending = deque(cache_keys)
        self.in_flight: dict[Future[ChatReply], _InFlightCall] = {}
        self.consecutive_failures: list[JudgeUnavailableError] = []
        self.paused_until = 0.0

    def run(self) -> None:
        judge = self.judge
        client = build_guarded_client(
            allow_private=judge.allow_private, timeout=judge.timeout_seconds
        )
        with client, ThreadPoolExecutor(judge.concurrency) as pool:
            while self.pending or self.in_flight:
                self._submit_calls(pool, client)
                for future in wait(self.in_flight, return_when=FIRST_COMPLETED).done:
                    self._handle_response(self.in_flight.pop(future), future)

    def _submit_calls(self, pool: ThreadPoolExecutor, client: httpx2.Client) -> None:
        while self.pending and len(self.in_flight) < self.judge.concurrency:
            call = self.pending[0]
            # The byte count is an upper bound on the token count, for any tokenizer.
            max_cost_usd = compute_call_cost(
                self.judge, _compute_request_bytes(call.request), call.request.max_tokens
            )
            if len(self.consecutive_failures) >= MAX_CONSECUTIVE_FAILURES:
                call.error = self.consecutive_failures[-1]
            elif reservation := self.tracker.reserve_budget(max_cost_usd):
                rejected_parameters = {*self.judge.refused_parameters, *call._dropped_parameters}
                body = build_request_body(self.judge.model, call.request, rejected_parameters)
                backoff_seconds = max(call._not_before, self.paused_until) - time.monotonic()
                delay = max(backoff_seconds, self.tracker.reserve_rate_limit_slot())
                future = pool.submit(self._send_request, client, body, delay)
                self.in_flight[future] = _InFlightCall(call, body, reservation)
            elif self.in_flight:
                return  # In-flight calls will release the unused part of their reservations.
            else:
                call.error = self.tracker.mark_budget_exhausted()
            self.pending.popleft()

    def _send_request(
        self, client: httpx2.Client, body: Mapping[str, Any], delay: float
    ) -> ChatReply:
        time.sleep(delay)
        judge = self.judge
        return request_completion(
            client, judge.base_url, judge.api_key, body, judge.timeout_seconds
        )

    def _handle_response(self, sent: _InFlightCall, future: Future[ChatReply]) -> None:
        call = sent.call
        try:
            reply = future.result()
        except JudgeError as error:
            # The provider may bill a call that timed out.
            billed_usd = (
                estimate_request_cost(self.judge, call.request)
                if isinstance(error, JudgeTimeoutError)
                else 0
            )
            self._record_usage(sent, billed_usd, failed_calls=1)
            self._retry_or_fail(sent, error)
            return
        self.consecutive_failures.clear()
        self.tracker.save_rejected_parameters(call._dropped_parameters)
        parse_error = self._parse_and_cache(call, reply)
        input_tokens = reply.input_tokens or _compute_request_bytes(call.request) // BYTES_PER_TOKEN
        output_tokens = reply.output_tokens or len(reply.text) // BYTES_PER_TOKEN
        self._record_usage(
            sent,
            compute_call_cost(self.judge, input_tokens, output_tokens),
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            failed_calls=int(parse_error is not None),
        )
        if parse_error:
            self._retry_invalid_reply(call, reply, parse_error)

    def _parse_and_cache(self, call: JudgeCall, reply: ChatReply) -> InvalidReplyError | None:
        try:
            call.result = call.request.parse_reply(reply)
        except InvalidReplyError as parse_error:
            return parse_error
        if key := self.cache_keys[call]:
            self.tracker.cache_result(key, call.result, call.trace_pks)
        return None

    def _record_usage(self, sent: _InFlightCall, cost_usd: float | None, **amounts: int) -> None:
        call = sent.call
        self.tracker.reconcile_reservation(sent.reservation, cost_usd)
        unpriced = int(cost_usd is None)
        self.tracker.record_usage(
            call.purpose, calls=1, unpriced_calls=unpriced, cost_usd=cost_usd or 0.0, **amounts
        )
        call.cost_usd = sum_costs([call.cost_usd, cost_usd])

    def _retry_or_fail(self, sent: _InFlightCall, error: JudgeError) -> None:
        call = sent.call
        if isinstance(error, JudgeRejectedError) and (
            parameter := find_parameter_to_drop(sent.body, str(error))
        ):
            call._dropped_parameters.add(parameter)
            self.pending.appendleft(call)
        elif isinstance(error, JudgeUnavailableError) and self._schedule_retry(call, error):
            self.pending.appendleft(call)
        else:
            call.error = error
            if isinstance(error, JudgeUnavailableError):
                self.consecutive_failures.append(error)

    def _schedule_retry(self, call: JudgeCall, error: JudgeUnavailableError) -> bool:
        delay = INITIAL_BACKOFF_SECONDS * 2**call._unavailable_count * random.uniform(0.75, 1.25)
        call._unavailable_count += 1
        if (
            isinstance(error, JudgeTimeoutError)
            or call._unavailable_count >= MAX_UNAVAILABLE_ATTEMPTS
        ):
            return False
        if error.retry_after is not None:
            if error.retry_after > MAX_BACKOFF_SECONDS:
                return False
            self.paused_until = max(self.paused_until, time.monotonic() + error.retry_after)
        call._not_before = time.monotonic() + delay
        return True

    def _retry_invalid_reply(
        self, call: JudgeCall, reply: ChatReply, parse_error: InvalidReplyError
    ) -> None:
        call._invalid_reply_count += 1
        request = call.request
        if call._invalid_reply_count >= MAX_INVALID_REPLY_ATTEMPTS:
            message = f"The judge's reply was cut off at {request.max_tokens} tokens."
            call.error = InvalidReplyError(message) if reply.truncated else parse_error
            return
        if reply.truncated:  # Reasoning models can use up `max_tokens` before they answer.
            call.request = replace(request, max_tokens=4 * request.max_tokens)
        else:
            # At temperature 0 the same messages would only get the same reply.
            first, *rest = request.messages
            reminder = "\n\nYour last reply could not be read. Keep exactly to the format."
            messages = [{**first, "content": first["content"] + reminder}, *rest]
            call.request = replace(request, messages=messages)
        self.pending.appendleft(call)
