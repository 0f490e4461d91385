"""Tests of remote judge calls: limits, retries, the cache and the budget."""

import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from evals.judges.remote.client import (
    BudgetExhaustedError,
    ChatRequest,
    JudgeError,
    JudgeTimeoutError,
    JudgeUnavailableError,
)
from evals.scoring.models import DailySpend, Judge, JudgeUsage
from evals.scoring.remote.dispatcher import JudgeCall, execute_calls, send_chat
from evals.scoring.remote.usage import UsageTracker
from evals.trends import cost_report
from tests.scripted_model import ScriptedCompletion, ScriptedFailure, ScriptedHang, ScriptedModel

CALL_COST_USD = (100 * 1.0 + 20 * 5.0) / 1e6


def send_message(judge, text="Hello", **options):
    return send_chat(judge, [{"role": "user", "content": text}], purpose="test", **options)


def build_calls(count):
    return [
        JudgeCall(
            ChatRequest(
                [{"role": "user", "content": str(n)}], lambda reply: reply.text, max_tokens=20
            ),
            "t",
        )
        for n in range(count)
    ]


def build_sequence_script(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


def test_call_sends_api_key_and_records_usage(project, model):
    reply = send_message(model.create_judge(project, api_key="sk-made-up"))
    assert (reply.text, reply.cost_usd) == ("OK", CALL_COST_USD)
    assert model.requests[0].headers["Authorization"] == "Bearer sk-made-up"
    usage = JudgeUsage.objects.get()
    assert (usage.calls, usage.input_tokens, usage.cost_usd) == (1, 100, CALL_COST_USD)


def test_api_key_is_encrypted_at_rest(project, model):
    judge = model.create_judge(project, api_key="sk-made-up")
    with connection.cursor() as cursor:
        cursor.execute("SELECT api_key FROM evals_judge WHERE id = %s", [judge.pk])
        assert "sk-made-up" not in cursor.fetchone()[0]


def test_api_key_is_absent_from_errors(project, model):
    judge = model.create_judge(project, api_key="sk-made-up")
    for status in (401, 404):
        model.script = lambda request, status=status: ScriptedFailure(status, "Bad key sk-made-up")
        with pytest.raises(JudgeError) as raised:
            send_message(judge)
        assert "made-up" not in str(raised.value)


def test_private_address_is_not_called_unless_allowed(project, model):
    judge = model.create_judge(project)
    judge.allow_private = False
    with pytest.raises(JudgeError, match="private network"):
        send_message(judge)
    assert model.requests == []


def test_redirect_is_not_followed(project, model):
    with ScriptedModel() as redirect_target:
        headers = {"Location": f"{redirect_target.url}/chat/completions"}
        model.script = lambda request: ScriptedFailure(307, headers=headers)
        with pytest.raises(JudgeError, match="307"):
            send_message(model.create_judge(project))
    assert redirect_target.requests == []


def test_identical_requests_are_sent_once(project, model):
    judge = model.create_judge(project)
    duplicates = build_calls(1) + build_calls(1)
    execute_calls(judge, duplicates)
    later = build_calls(1)
    execute_calls(judge, later)
    assert [(call.result, call.cost_usd) for call in duplicates + later] == [
        ("OK", CALL_COST_USD),
        ("OK", 0),
        ("OK", 0),
    ]
    assert (len(model.requests), JudgeUsage.objects.get().cached_calls) == (1, 2)


def test_cache_can_be_bypassed_and_is_per_judge(project, other_project, model):
    judge = model.create_judge(project)
    send_message(judge)
    send_message(judge, cache=False)
    send_message(model.create_judge(other_project))
    assert len(model.requests) == 3


def test_calls_run_concurrently_up_to_judge_concurrency(project, model):
    barrier = threading.Barrier(3, timeout=30)
    model.script = lambda request: str(barrier.wait())
    batch = build_calls(9)
    execute_calls(model.create_judge(project, concurrency=3), batch)
    assert [call.error for call in batch] == [None] * 9
    assert model.max_concurrency == 3


def test_rate_limit_is_shared_between_workers(project, model):
    judge = model.create_judge(project, requests_per_minute=1)
    delays = [
        UsageTracker(Judge.objects.get(pk=judge.pk)).reserve_rate_limit_slot() for _ in range(3)
    ]
    assert [round(delay / 60) for delay in delays] == [0, 1, 2]


def test_429_and_503_are_retried_at_no_cost(project, model):
    model.script = build_sequence_script(
        ScriptedFailure(429, headers={"Retry-After": 0}), ScriptedFailure(503), "OK"
    )
    assert send_message(model.create_judge(project)).cost_usd == CALL_COST_USD
    assert JudgeUsage.objects.get().failed_calls == 2


def test_outage_aborts_rest_of_batch(project, model):
    model.script = lambda request: ScriptedFailure(500)
    batch = build_calls(60)
    execute_calls(model.create_judge(project, concurrency=2), batch)
    assert all(isinstance(call.error, JudgeUnavailableError) for call in batch)
    assert len(model.requests) < 60


@pytest.mark.parametrize("trickle", [False, True])
def test_hung_call_times_out_while_others_complete(project, model, trickle):
    model.script = lambda request: ScriptedHang(trickle) if request.instructions == "3" else "OK"
    batch = build_calls(6)
    execute_calls(model.create_judge(project, timeout_seconds=1), batch)
    assert isinstance(batch.pop(3).error, JudgeTimeoutError)
    assert [call.result for call in batch] == ["OK"] * 5


@pytest.mark.parametrize(
    ("parameter", "failure"),
    [
        (
            "temperature",
            ScriptedFailure(400, "Unsupported value: 'temperature' does not support 0"),
        ),
        (
            "logprobs",
            ScriptedFailure(403, "You are not allowed to request logprobs from this model"),
        ),
        ("logprobs", ScriptedFailure(403, "Forbidden")),
        ("response_format", ScriptedFailure(400, "json_schema is not supported")),
        ("max_tokens", ScriptedFailure(400, "Use 'max_completion_tokens' instead")),
    ],
)
def test_rejected_parameter_is_dropped_and_remembered(project, model, parameter, failure):
    model.script = lambda request: failure if parameter in request.body else "OK"
    judge = model.create_judge(project)
    options = {"logprobs": True, "schema": {"type": "object"}}
    assert send_message(judge, **options).text == "OK"
    assert send_message(Judge.objects.get(pk=judge.pk), "Again", **options).text == "OK"
    assert len(model.requests) == 3
    assert Judge.objects.get(pk=judge.pk).refused_parameters == [parameter]


def test_unrelated_rejection_marks_no_parameter_as_rejected(project, model):
    model.script = lambda request: ScriptedFailure(400, "The prompt is longer than the context")
    judge = model.create_judge(project)
    with pytest.raises(JudgeError, match="longer than the context"):
        send_message(judge, logprobs=True)
    assert Judge.objects.get(pk=judge.pk).refused_parameters == []


def test_wrong_base_url_error_includes_status(project, model):
    judge = model.create_judge(project)
    judge.base_url = model.url.removesuffix("/v1")
    with pytest.raises(JudgeError, match="404"):
        send_message(judge)


def test_concurrent_calls_never_exceed_budget(project, admin, model):
    model.script = lambda request: ScriptedCompletion("OK", usage=(20, 20))
    cost_report.set_judging_limits(admin, daily_budget_usd=0.001)
    batch = build_calls(30)
    execute_calls(model.create_judge(project), batch)
    spend = DailySpend.objects.get()
    assert 0.0008 < spend.spent_usd <= 0.001
    assert spend.spent_usd == pytest.approx(len(model.requests) * 0.00012)
    assert spend.exhausted_at
    assert sum(isinstance(call.error, BudgetExhaustedError) for call in batch) == 30 - len(
        model.requests
    )


def test_budget_ignores_previous_day_spend(project, admin, model):
    cost_report.set_judging_limits(admin, daily_budget_usd=1)
    yesterday = timezone.now().date() - timedelta(days=1)
    DailySpend.objects.create(project=project, day=yesterday, spent_usd=1)
    assert send_message(model.create_judge(project)).text == "OK"


def test_unpriced_call_has_cost_none(project, model):
    judge = model.create_judge(project, input_price=None, output_price=None)
    assert send_message(judge).cost_usd is None
    assert JudgeUsage.objects.get().unpriced_calls == 1
