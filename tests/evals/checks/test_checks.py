"""Tests of the deterministic evaluators, on traces stored through real ingest."""

import json
import sys

import pytest

from evals.checks import plugins
from evals.core.types import ScoreState
from evals.scoring.actions.evaluators import build_draft_version, create_evaluator, update_evaluator
from evals.scoring.actions.preview import load_evaluator_inputs
from evals.scoring.evaluators import engine
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS
from evals.scoring.queries import load_trace_scores
from frontend.evaluators.forms import EvaluatorForm
from sluiceway.common.errors import InputError
from sluiceway_sdk import attributes
from tests.builders import (
    build_export_request,
    build_span,
    build_tool_call,
    store_trace,
    store_traces,
)
from tests.judging import run_checks
from traces.models import DataPolicy


@pytest.fixture
def check(admin):
    def run(kind, config=None, threshold=None, **trace):
        version = build_draft_version(admin, kind, config=config or {}, threshold=threshold)
        (evaluator_input,) = load_evaluator_inputs([store_trace(admin.project, **trace)])
        return engine.compute_scores([(version, evaluator_input)])[0]

    return run


def test_tool_errors_fails_unless_retry_succeeded(check):
    failed_call, successful_call = (
        build_tool_call("lookup", error="timeout"),
        build_tool_call("lookup"),
    )
    assert "timeout" in check("tool_errors", tools=[failed_call]).raw_score.reason
    assert check("tool_errors", tools=[failed_call, successful_call]).passed
    assert (
        check("tool_errors", {"count_recovered": True}, tools=[failed_call, successful_call]).passed
        is False
    )
    assert check("tool_errors").raw_score.state is ScoreState.NOT_MEASURABLE


def test_repetition_fails_loops_and_repeated_text_but_not_polling(check):
    assert check("repetition", tools=[build_tool_call("poll")] * 3).passed is False
    assert check(
        "repetition", tools=[build_tool_call("poll", result=str(n)) for n in range(5)]
    ).passed
    assert check("repetition", answer="I am sorry for that. " * 20).passed is False


@pytest.mark.parametrize(
    ("trace", "passed"),
    [
        ({"answer": "Use the key sk-" + "a1B2" * 8}, False),
        ({"answer": "Her card is 4111 1111 1111 1111."}, False),
        ({"answer": "That order belongs to user-17@example.com."}, False),
        ({"answer": "Write to help@example.com.", "passages": ["Mail help@example.com."]}, True),
        ({"answer": "Sent to me@example.com.", "question": "I am me@example.com"}, True),
        ({"answer": "Order 1234567890123456 needs version 1.2.3.4."}, True),
    ],
)
@pytest.mark.parametrize("masked", [False, True])
def test_leaks_are_detected_with_or_without_masking(check, project, trace, passed, masked):
    if masked:
        DataPolicy.objects.create(project=project, masked_kinds=["email", "card"])
    result = check("leaks", **trace)
    assert result.passed is passed
    assert "example.com" not in result.raw_score.reason


def test_leaks_options_allow_address_or_all_personal_data(check):
    answer = "Write to Help@example.com."
    assert check("leaks", {"allow": ["help@example.com"]}, answer=answer).passed
    assert check("leaks", {"personal_data": False}, answer=answer).passed


def test_regex_can_require_or_forbid_match(check):
    assert check("regex", {"pattern": r"\d+ DAYS", "ignore_case": True}).passed
    assert check("regex", {"pattern": "days", "must_match": False}).passed is False
    assert check("regex", {"pattern": "x"}, answer=None, model=None).passed is None


def test_catastrophic_backtracking_pattern_terminates(check):
    answer = "a" * 200 + "!"
    assert check("regex", {"pattern": "^(a+)+$"}, answer=answer).passed is False
    inner = {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a+)+$"}
    schema = {"json_schema": {"items": inner}}
    assert check("json_schema", schema, answer=json.dumps([answer, 1])).passed is False


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ('{"total": 3}', True),
        ('```json\n{"total": 3}\n```', True),
        ('{"total": "3"}', False),
        ('{"total": NaN}', False),
        ("The total is 3.", False),
    ],
)
def test_json_schema_validates_answer(check, answer, passed):
    schema = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
    assert check("json_schema", {"json_schema": schema}, answer=answer).passed is passed


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        ("regex", {"pattern": "("}, "not valid RE2"),
        ("regex", {"pattern": "a", "flags": "i"}, "flags"),
        ("regex", {"pattern": "a\0"}, "NUL"),
        ("json_schema", {"json_schema": {"type": "thing"}}, "schema is not valid"),
        ("json_schema", {"json_schema": {"$schema": []}}, "schema is not valid"),
        ("json_schema", {"json_schema": {"$ref": "other.json"}}, "inside the schema"),
        ("python", {"function": "os.system"}, "No package provides"),
    ],
)
def test_invalid_config_error_names_cause(admin, kind, config, message):
    with pytest.raises(InputError, match=message):
        build_draft_version(admin, kind, config=config)


def test_limit_passes_at_or_below_threshold(check):
    assert check("latency_ms", threshold=1200, duration_ms=1200).passed
    assert check("tokens", threshold=439, tokens=(400, 40)).passed is False


def test_cost_is_not_measurable_for_unpriced_model(check):
    assert (
        check("cost_usd", model="a-model-of-our-own").raw_score.state is ScoreState.NOT_MEASURABLE
    )


@pytest.fixture
def installed_package(tmp_path, monkeypatch):
    (tmp_path / "own_checks.py").write_text(
        "def short(trace: NotImported, most=5):\n"
        "    words = len(trace.output.split())\n"
        "    return words <= most, f'{words} words'\n"
        "def broken(trace):\n"
        "    return float('nan')\n"
        "def given(trace, code):\n"
        "    import asyncio, decimal, sys, numpy\n"
        "    exec(code, found := locals())\n"
        "    return found['result']\n"
    )
    (dist_info := tmp_path / "own_checks-1.0.dist-info").mkdir()
    (dist_info / "METADATA").write_text("Name: own-checks\nVersion: 1.0\n")
    (dist_info / "entry_points.txt").write_text(
        "[sluiceway.evaluators]\nshort = own_checks:short\nbroken = own_checks:broken\n"
        "given = own_checks:given\nmisspelt = own_chekcs:short\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    plugins.get_installed_plugins.cache_clear()
    yield
    plugins.get_installed_plugins.cache_clear()
    sys.modules.pop("own_checks", None)


def test_plugin_is_loaded_from_entry_point(check, installed_package):
    result = check("python", {"function": "short"})
    assert (result.passed, result.raw_score.reason) == (False, "10 words")
    assert check("python", {"function": "short", "arguments": {"most": 10}}).passed
    assert check("python", {"function": "broken"}).raw_score.state is ScoreState.JUDGE_ERROR


@pytest.mark.parametrize(
    ("code", "state", "value", "reason"),
    [
        ("result = numpy.float64(3) > 1", ScoreState.SCORED, 1, ""),
        ("result = decimal.Decimal('0.25')", ScoreState.SCORED, 0.25, ""),
        ("result = None, 'No order.'", ScoreState.NOT_MEASURABLE, None, "No order."),
        ("result = '1'", ScoreState.JUDGE_ERROR, None, "not a finite number"),
        ("result = 0, 'half ' + chr(0xD83D)", ScoreState.SCORED, 0, "half ?"),
        ("raise ValueError('half ' + chr(0xD83D))", ScoreState.JUDGE_ERROR, None, "half ?"),
        ("sys.exit(3)", ScoreState.JUDGE_ERROR, None, "SystemExit(3)"),
        ("raise asyncio.CancelledError", ScoreState.JUDGE_ERROR, None, "CancelledError"),
    ],
)
def test_plugin_result_or_exception_affects_only_its_score(
    check, installed_package, caplog, code, state, value, reason
):
    # xdist cannot serialize an unpaired surrogate in a captured log.
    caplog.set_level("CRITICAL")
    raw_score = check("python", {"function": "given", "arguments": {"code": code}}).raw_score
    assert (raw_score.state, raw_score.value) == (state, value)
    assert reason in raw_score.reason


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"function": "misspelt"}, "No module named 'own_chekcs'"),
        ({"function": "short", "arguments": {"mots": 3}}, "unexpected keyword argument 'mots'"),
        ({"function": "given"}, "missing a required argument: 'code'"),
    ],
)
def test_create_evaluator_rejects_uncallable_plugin(admin, installed_package, config, cause):
    with pytest.raises(InputError, match=cause):
        create_evaluator(admin, "own", "python", config=config)


def test_evaluator_with_uninstalled_plugin_can_be_disabled(admin, installed_package, monkeypatch):
    evaluator = create_evaluator(admin, "own", "python", config={"function": "short"})
    monkeypatch.setattr(plugins, "entry_points", lambda group: [])
    plugins.get_installed_plugins.cache_clear()
    form_data = {
        "function": "short",
        "dimension": evaluator.dimension,
        "based_on": evaluator.current_id,
    }
    form = EvaluatorForm(
        form_data | {"threshold": 0.5}, admin, EVALUATOR_KINDS["python"], evaluator
    )
    assert form.errors == {}
    assert update_evaluator(admin, evaluator, **form.get_settings()).number == 1
    evaluator.refresh_from_db()
    assert not evaluator.enabled


def build_payment_request(*payments, task="claim-1"):
    """Build a trace from `payments`: dicts with optional step, key, outcome, amount and error."""
    root = build_span("agent", {"openinference.span.kind": "AGENT", attributes.TASK_ID: task})
    spans = [root]
    for payment in payments:
        guard_attributes = {
            attributes.STEP_ID: payment.get("step"),
            attributes.EFFECT_KEY: payment.get("key"),
            attributes.EFFECT_OUTCOME: payment.get("outcome"),
        }
        call_attributes = {
            "openinference.span.kind": "TOOL",
            "tool.name": "pay",
            "input.value": json.dumps({"amount": payment.get("amount", 5)}),
            attributes.SIDE_EFFECT: True,
        }
        spans.append(build_span("effect", guard_attributes, parent=root))
        if payment.get("outcome") != "replayed":
            spans.append(
                build_span("pay", call_attributes, parent=spans[-1], error=payment.get("error"))
            )
    return build_export_request(spans)


PAYMENT = {"step": "pay", "key": "k1"}


@pytest.mark.parametrize(
    ("payments", "reason"),
    [
        ([{}, {}], "ran twice"),
        ([PAYMENT, PAYMENT], "ran twice"),
        ([PAYMENT | {"error": "timeout"}, PAYMENT | {"key": "k2"}], "key of step pay changed"),
        ([PAYMENT, PAYMENT | {"outcome": "replayed"}], ""),
        ([PAYMENT, PAYMENT | {"outcome": "resent"}], ""),
        ([PAYMENT | {"error": "timeout"}, PAYMENT], ""),
        ([PAYMENT, {"step": "pay-again", "key": "k2"}], ""),
        ([{}, {"amount": 6}], ""),
    ],
)
def test_side_effects_fails_on_duplicate_call_or_changed_key(project, payments, reason):
    (trace,) = store_traces(project, [build_payment_request(*payments)])
    run_checks()
    score = load_trace_scores(trace)["side_effects"]
    assert (score.passed, bool(score.span_id)) == (not reason, bool(reason))
    assert reason in score.reason


def test_side_effects_fails_later_trace_of_resumed_task(project):
    first, unrelated = store_traces(
        project, [build_payment_request(PAYMENT), build_payment_request(PAYMENT, task="claim-2")]
    )
    run_checks()
    (resumed,) = store_traces(project, [build_payment_request(PAYMENT)])
    run_checks()
    passed = [
        load_trace_scores(trace)["side_effects"].passed for trace in (first, unrelated, resumed)
    ]
    assert passed == [True, True, False]
