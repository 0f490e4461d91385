import random

import pytest

from tests.sdk import crash_harness


@pytest.fixture(scope="module")
def temporal_address():
    with crash_harness.start_temporal_server() as address:
        yield address


def run_review(example, database, honours_keys, points, **options):
    with crash_harness.start_bank(honours_keys) as bank:
        report_id = f"report-{honours_keys}"
        settings = crash_harness.ReviewSettings(
            report_id, database, bank.url, honours_keys, **options
        )
        outcome = crash_harness.run_review_with_kills(
            example, settings, bank, points, random.Random(7)
        )
    assert outcome.paid_cents == [outcome.owed_cents]
    assert outcome.answer == f"Paid ${outcome.owed_cents / 100:.2f} as payment-1."
    assert outcome.kills["after the bank pays"] == 1
    return outcome, crash_harness.get_step_ids(settings)


def assert_resumed_from_checkpoints(outcome, step_ids):
    """Assert that each restart repeats at most the one step that was not yet checkpointed."""
    next_index = 0
    for steps in filter(None, outcome.steps_run):
        assert step_ids.index(steps[0]) in (next_index - 1, next_index, next_index + 1)
        next_index = step_ids.index(steps[-1]) + 1
    assert len(list(filter(None, outcome.steps_run))) >= 3


KILL_SEQUENCE = ["between steps", "between steps", "before the bank pays", "after the bank pays"]


def test_langgraph_resumes_and_pays_once(agent_database):
    outcome, step_ids = run_review("langgraph_review", agent_database, True, KILL_SEQUENCE)
    assert_resumed_from_checkpoints(outcome, step_ids)
    assert outcome.resolved == 0


def test_langgraph_raises_in_doubt_when_bank_ignores_keys(agent_database):
    outcome, _ = run_review("langgraph_review", agent_database, False, ["after the bank pays"])
    assert outcome.resolved == 1


@pytest.mark.full
def test_temporal_resumes_and_pays_once(agent_database, temporal_address):
    options = {"temporal": temporal_address, "step_seconds": 3}
    outcome, step_ids = run_review(
        "temporal_review", agent_database, True, KILL_SEQUENCE, **options
    )
    assert_resumed_from_checkpoints(outcome, step_ids)


@pytest.mark.full
def test_new_temporal_run_does_not_pay_again(agent_database, temporal_address):
    options = {"temporal": temporal_address, "step_seconds": 3}
    outcome, _ = run_review(
        "temporal_review", agent_database, False, ["after the bank pays"], **options
    )
    assert outcome.resolved == 1


def test_honours_key_pays_twice_if_bank_ignores_keys(agent_database):
    """Violates the guarantee's precondition, and shows that these tests detect a double payment."""
    with crash_harness.start_bank(honours_keys=False) as bank:
        settings = crash_harness.ReviewSettings(
            "report", agent_database, bank.url, bank_honours_keys=True
        )
        outcome = crash_harness.run_review_with_kills(
            "langgraph_review", settings, bank, ["after the bank pays"], random.Random(7)
        )
    assert outcome.paid_cents == [outcome.owed_cents] * 2
