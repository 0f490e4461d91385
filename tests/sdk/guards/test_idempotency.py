import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest

from sluiceway_sdk import attributes, replay, tool, using
from sluiceway_sdk.guards import (
    EffectBusy,
    EffectInDoubt,
    Gateway,
    KeyConflict,
    NotDone,
    PostgresStore,
    ResultLost,
    SQLiteStore,
    Step,
    idempotency_headers,
    idempotency_key,
)
from sluiceway_sdk.guards.stores import EffectStoreSession

EFFECT_IDS = {"task_id": "order-17", "step_id": "pay"}


@pytest.fixture(params=["postgres", "sqlite"])
def create_store(request, tmp_path):
    if request.param == "sqlite":
        return lambda: SQLiteStore(tmp_path / "effects.db")
    url = request.getfixturevalue("agent_database")
    return lambda: PostgresStore(url)


@pytest.fixture
def gateway(create_store):
    return Gateway(create_store())


@dataclass
class Receipt:
    number: int
    amount: Decimal


class Bank:
    def __init__(self, *errors):
        self.errors, self.keys = list(errors), []

    def pay(self, amount) -> Receipt:
        self.keys.append(idempotency_headers()["Idempotency-Key"])
        if self.errors:
            raise self.errors.pop(0)
        return Receipt(len(self.keys), Decimal(amount))


def test_retry_with_new_gateway_returns_stored_result_in_declared_type(create_store, spans):
    bank = Bank()
    results = [
        Gateway(create_store()).run(bank.pay, {"amount": "9.10"}, **EFFECT_IDS) for _ in range(2)
    ]
    assert results == [Receipt(1, Decimal("9.10"))] * 2
    assert bank.keys == [idempotency_key("order-17", "pay")]
    assert spans.get_values(attributes.EFFECT_OUTCOME) == ["executed", "replayed"]
    assert spans.get_by_name("pay").attributes[attributes.EFFECT_KEY] == bank.keys[0]
    assert spans.get_by_name("pay").attributes[attributes.SIDE_EFFECT] is True


def test_key_is_unambiguous_and_header_safe():
    assert idempotency_key("a:b", "c") != idempotency_key("a", "b:c")
    assert idempotency_key("订单\r\n", "pay").isalnum()


def test_key_is_the_same_on_every_attempt(gateway):
    bank = Bank(TimeoutError())
    step = Step("pay", lambda state, _: gateway.run(bank.pay, state, honours_key=True))
    with using(task_id="order-17"):
        step.run({"amount": 5})
    assert bank.keys == [idempotency_key("order-17", "pay")] * 2


def test_reused_key_with_other_arguments_or_function_raises_key_conflict(gateway):
    def refund(amount):
        raise AssertionError

    bank = Bank()
    gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS)
    for function, amount in [(bank.pay, 6), (refund, 5)]:
        with pytest.raises(KeyConflict):
            gateway.run(function, {"amount": amount}, **EFFECT_IDS)
    assert len(bank.keys) == 1


def test_digest_ignores_dict_and_set_order(gateway):
    def notify(options, people):
        return time.time()

    first = gateway.run(notify, {"options": {"a": 1, "b": 2}, "people": {0, 8, 16}}, **EFFECT_IDS)
    assert (
        gateway.run(notify, {"people": {16, 8, 0}, "options": {"b": 2, "a": 1}}, **EFFECT_IDS)
        == first
    )


def test_concurrent_threads_execute_effect_once(create_store):
    calls, barrier = [], threading.Barrier(8)

    def pay():
        calls.append(1)
        time.sleep(0.05)
        return len(calls)

    def call_gateway(gateway):
        barrier.wait()
        return gateway.run(pay, {}, **EFFECT_IDS, honours_key=True)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call_gateway, [Gateway(create_store()) for _ in range(8)])) == [1] * 8


def test_concurrent_coroutines_execute_effect_once(gateway):
    calls = []

    async def pay():
        calls.append(idempotency_headers())
        await asyncio.sleep(0.05)
        return len(calls)

    async def call_concurrently():
        return await asyncio.gather(*(gateway.arun(pay, {}, **EFFECT_IDS) for _ in range(8)))

    assert asyncio.run(call_concurrently()) == [1] * 8


def test_running_effect_is_busy_and_not_in_doubt(create_store):
    gateway = Gateway(create_store(), wait=timedelta(0))

    def pay():
        with pytest.raises(EffectBusy):
            gateway.run(pay, {}, **EFFECT_IDS, honours_key=True)
        return len(gateway.in_doubt())

    assert gateway.run(pay, {}, **EFFECT_IDS) == 0


def test_cancelled_effect_is_in_doubt_and_releases_lock(gateway):
    async def cancel_during_effect():
        started = asyncio.Event()

        async def pay():
            started.set()
            await asyncio.sleep(60)

        call = asyncio.create_task(gateway.arun(pay, {}, **EFFECT_IDS))
        await started.wait()
        call.cancel()
        await asyncio.wait([call])
        await gateway.arun(pay, {}, **EFFECT_IDS)

    with pytest.raises(EffectInDoubt):
        asyncio.run(cancel_during_effect())


def run_until_timeout(gateway, bank):
    with pytest.raises(TimeoutError):
        gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS)


@pytest.mark.parametrize(("happened", "number"), [(True, 99), (False, 2)])
def test_effect_in_doubt_raises_until_resolved(gateway, happened, number):
    bank = Bank(TimeoutError())
    run_until_timeout(gateway, bank)
    with pytest.raises(EffectInDoubt):
        gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS)
    assert [(record.task_id, record.operation) for record in gateway.in_doubt()] == [
        ("order-17", "pay")
    ]
    gateway.resolve(**EFFECT_IDS, happened=happened, result=Receipt(99, Decimal(5)))
    assert gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS).number == number
    assert gateway.in_doubt() == []
    with pytest.raises(LookupError):
        gateway.resolve(**EFFECT_IDS, happened=False)


def test_effect_is_resent_only_within_key_lifetime(create_store, spans):
    bank = Bank(TimeoutError())
    run_until_timeout(Gateway(create_store()), bank)
    with pytest.raises(EffectInDoubt, match="key_lifetime"):
        Gateway(create_store(), key_lifetime=timedelta(0)).run(
            bank.pay, {"amount": 5}, **EFFECT_IDS, honours_key=True
        )
    Gateway(create_store()).run(bank.pay, {"amount": 5}, **EFFECT_IDS, honours_key=True)
    assert spans.get_values(attributes.EFFECT_OUTCOME) == ["in_doubt", "in_doubt", "resent"]


def test_not_done_releases_key(gateway):
    bank = Bank(NotDone())
    with pytest.raises(NotDone):
        gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS)
    assert gateway.run(bank.pay, {"amount": 6}, **EFFECT_IDS).amount == 6


def test_not_done_on_resend_does_not_release_key(gateway):
    bank = Bank(TimeoutError(), NotDone())
    run_until_timeout(gateway, bank)
    with pytest.raises(NotDone):
        gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS, honours_key=True)
    with pytest.raises(KeyConflict):
        gateway.run(bank.pay, {"amount": 6}, **EFFECT_IDS)


def test_unserializable_result_does_not_rerun_effect(gateway):
    calls = []

    def pay():
        calls.append(1)
        return object()

    for _ in range(2):
        with pytest.raises(ResultLost):
            gateway.run(pay, {}, **EFFECT_IDS, honours_key=True)
    gateway.resolve(**EFFECT_IDS, happened=True, result="ok")
    assert (gateway.run(pay, {}, **EFFECT_IDS), calls) == ("ok", [1])


@pytest.mark.parametrize("result", [None, 0, "", "a\x00b", {"nested": [1.5, False]}])
def test_json_result_round_trips(gateway, result):
    results = [result]

    def pay():
        return results.pop()

    assert [gateway.run(pay, {}, **EFFECT_IDS) for _ in range(2)] == [result, result]


def test_invalid_call_claims_no_key(gateway):
    async def pay_async():
        pass

    bank = Bank()
    for function, arguments, ids, message in [
        (bank.pay, {"amount": 5}, {"task_id": "order-17"}, "step id"),
        (bank.pay, {"amuont": 5}, EFFECT_IDS, "amount"),
        (bank.pay, {"amount": object()}, EFFECT_IDS, "plain data"),
        (lambda: bank.pay(5), {}, EFFECT_IDS, "named function"),
        (pay_async, {}, EFFECT_IDS, "arun"),
        (tool(bank.pay), {"amount": 5}, EFFECT_IDS, "side_effects=True"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            gateway.run(function, arguments, **ids)
    assert gateway.run(bank.pay, {"amount": 7}, **EFFECT_IDS).number == 1


def test_forget_keeps_recent_and_in_doubt_effects(gateway):
    bank = Bank(TimeoutError())
    run_until_timeout(gateway, bank)
    gateway.run(bank.pay, {"amount": 5}, task_id="order-18", step_id="pay")
    assert (gateway.forget(timedelta(days=1)), gateway.forget(timedelta(0))) == (0, 1)
    assert len(gateway.in_doubt()) == 1


def test_gate_trial_does_not_execute_effect_or_store_result(gateway):
    bank = Bank()
    recording = {"tool": "pay", "arguments": {"amount": 5}, "result": {"number": 9, "amount": 5}}
    with replay.replaying({"tool_results": [recording]}):
        assert gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS) == Receipt(9, Decimal(5))
    assert gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS).number == 1


def test_result_is_stored_after_connection_loss_during_effect(agent_database):
    gateway = Gateway(PostgresStore(f"{agent_database} application_name=cut-me"))

    def pay():
        with psycopg.connect(agent_database) as connection:
            cursor = connection.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                " WHERE application_name = 'cut-me'"
            )
            return cursor.rowcount

    assert [gateway.run(pay, {}, **EFFECT_IDS) for _ in range(2)] == [1, 1]


def test_gateway_respects_tool_capture_false(gateway, spans):
    @tool(side_effects=True, capture=False)
    def charge(card):
        return card

    gateway.run(charge, {"card": "4111"}, **EFFECT_IDS)
    assert spans.get_values("input.value") == spans.get_values("output.value") == []


def test_resolve_replaces_result_of_wrong_type(gateway):
    def pay() -> str:
        return 17

    with pytest.raises(ResultLost):
        gateway.run(pay, {}, **EFFECT_IDS)
    with pytest.raises(LookupError):
        gateway.resolve(**EFFECT_IDS, happened=True)
    gateway.resolve(**EFFECT_IDS, happened=True, result="17")
    assert gateway.run(pay, {}, **EFFECT_IDS) == "17"


def test_digest_includes_private_dataclass_fields(gateway):
    @dataclass
    class Money:
        _cents: int

    def pay(money):
        return "paid"

    gateway.run(pay, {"money": Money(5)}, **EFFECT_IDS)
    with pytest.raises(KeyConflict):
        gateway.run(pay, {"money": Money(6)}, **EFFECT_IDS)


@pytest.mark.parametrize("cancel_count", [1, 3])
def test_cancellation_before_effect_starts_releases_key(gateway, monkeypatch, cancel_count):
    claiming, cancelled, claim_key = (
        threading.Event(),
        threading.Event(),
        EffectStoreSession.claim_key,
    )

    def claim_slowly(session, record):
        claiming.set()
        cancelled.wait()
        return claim_key(session, record)

    async def cancel_during_claim():
        call = asyncio.create_task(gateway.arun(bank.pay, {"amount": 5}, **EFFECT_IDS))
        await asyncio.to_thread(claiming.wait)
        for _ in range(cancel_count):
            call.cancel()
            await asyncio.sleep(0.01)
        cancelled.set()
        await asyncio.wait([call])
        return call.cancelled()

    bank = Bank()
    monkeypatch.setattr(EffectStoreSession, "claim_key", claim_slowly)
    assert asyncio.run(cancel_during_claim())
    assert gateway.run(bank.pay, {"amount": 5}, **EFFECT_IDS).number == 1
