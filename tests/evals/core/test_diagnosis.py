from itertools import product

import pytest

from evals.core.diagnosis import (
    DIAGNOSIS_RULES,
    Diagnosis,
    MetricLevel,
    MetricSignature,
    MetricThresholds,
    diagnose_failure,
    diagnose_signature,
    find_loop,
)
from evals.core.types import JudgeInput, Metric, RawScore, ScoreState
from evals.text.reply_classification import ReplyType
from traces.dialects.types import ToolCall

H, L, UNKNOWN = MetricLevel.HIGH, MetricLevel.LOW, MetricLevel.UNKNOWN
MEASURED = (H, L, UNKNOWN)
SIGNATURES = [
    MetricSignature(*levels) for levels in product(ReplyType, MetricLevel, *[MEASURED] * 3)
]
HIGH_SCORES = {metric: RawScore(ScoreState.SCORED, 0.9) for metric in Metric}


def get_expected_diagnosis(reply_type, recall, faithful, correct, relevant):
    """An independent implementation of `DIAGNOSIS_RULES`, as a decision tree."""
    recall_is_low = recall in (L, MetricLevel.ESTIMATED_LOW)
    if reply_type is ReplyType.DECLINED:
        if correct is H:
            return "healthy"
        return (
            "undetermined"
            if recall is UNKNOWN
            else "retrieval_miss"
            if recall_is_low
            else "refusal"
        )
    if reply_type is ReplyType.CONVERSED and correct is not L:
        return "healthy"
    if correct is H:
        unsupported = faithful is L or (faithful is UNKNOWN and recall is L)
        return "lucky_guess" if unsupported else "healthy"
    return get_expected_diagnosis_if_not_correct(recall, recall_is_low, faithful, correct, relevant)


def get_expected_diagnosis_if_not_correct(recall, recall_is_low, faithful, correct, relevant):
    if (faithful, correct, relevant) == (UNKNOWN,) * 3:
        return "retrieval_miss" if recall is L else "undetermined"
    estimate_is_overridden = (
        recall is not L and faithful is H and correct is UNKNOWN and relevant is not L
    )
    if recall_is_low and not estimate_is_overridden:
        return "retrieval_miss"
    if faithful is L:
        return "hallucination"
    if relevant is L:
        return "off_topic"
    if correct is L:
        return "reasoning_error" if faithful is H and recall is not UNKNOWN else "undetermined"
    return "healthy"


def build_call(name="search", result="nothing", error=False, **arguments):
    return ToolCall(name, arguments, None if error else result, error, span_id=f"span of {name}")


def build_input(*calls, answer="It left on Monday."):
    return JudgeInput("Where is it?", answer, tool_calls=calls)


def test_every_signature_gets_expected_diagnosis():
    actual = {signature: diagnose_signature(signature).diagnosis for signature in SIGNATURES}
    assert actual == {signature: get_expected_diagnosis(*signature) for signature in SIGNATURES}


def test_every_rule_is_reachable():
    matched_rules = {
        next(rule for rule in DIAGNOSIS_RULES if rule.matches(signature))
        for signature in SIGNATURES
    }
    assert matched_rules == set(DIAGNOSIS_RULES)


def test_low_correctness_always_fails():
    assert {
        diagnose_signature(signature).passed
        for signature in SIGNATURES
        if signature.correctness is L
    } == {False}


def test_signature_without_measured_metrics_has_no_verdict():
    assert diagnose_signature(MetricSignature(ReplyType.ANSWERED, *[UNKNOWN] * 4)).passed is None


@pytest.mark.parametrize(
    ("levels", "diagnosis", "not_ruled_out"),
    [
        ("HHHH", "healthy", ()),
        ("LHLH", "retrieval_miss", ()),
        ("hH?H", "healthy", ("retrieval_miss", "reasoning_error")),
        ("hL?H", "hallucination", ("retrieval_miss", "lucky_guess")),
    ],
)
def test_partial_signature_lists_diagnoses_not_ruled_out(levels, diagnosis, not_ruled_out):
    result = diagnose_signature(MetricSignature(ReplyType.ANSWERED, *map(MetricLevel, levels)))
    assert (result.diagnosis, result.not_ruled_out) == (diagnosis, not_ruled_out)


def test_thresholds_determine_failed_metrics():
    result = diagnose_failure(
        build_input(), HIGH_SCORES, MetricThresholds(faithfulness=0.95, correctness=0.9)
    )
    assert (result.diagnosis, result.failed_metrics) == ("lucky_guess", ("faithfulness",))


@pytest.mark.parametrize("state", [state for state in ScoreState if state is not ScoreState.SCORED])
def test_unscored_metric_is_neither_low_nor_high(state):
    result = diagnose_failure(build_input(), dict.fromkeys(Metric, RawScore(state)))
    assert (result.diagnosis, result.passed, result.failed_metrics) == ("undetermined", None, ())


def test_loop_takes_precedence_over_tool_failure_and_both_over_signature():
    failing = build_call("pay", error=True)
    assert (
        diagnose_failure(build_input(failing, *[build_call()] * 3), HIGH_SCORES).diagnosis
        is Diagnosis.LOOP
    )
    result = diagnose_failure(build_input(build_call(), failing), HIGH_SCORES)
    assert (result.diagnosis, result.step) == ("tool_failure", "pay")
    assert result.span_id == "span of pay"


@pytest.mark.parametrize(
    ("calls", "is_loop"),
    [
        ([build_call()] * 2, False),
        ([build_call("plan"), build_call()] * 3, True),
        ([build_call(page=page) for page in range(9)], False),
        ([build_call(result=f"{done}%") for done in range(9)], False),
        ([build_call(item=item) for item in "abacada"], False),
        ([build_call(error=True)] * 3, False),
        ([ToolCall("search")] * 5, False),
    ],
)
def test_find_loop_detects_only_cycles_without_progress(calls, is_loop):
    assert (find_loop(calls) is not None) == is_loop


def test_retry_or_fallback_recovers_from_tool_failure():
    failing = build_call("track", error=True)
    assert diagnose_failure(build_input(failing, build_call("track")), HIGH_SCORES).passed
    assert diagnose_failure(build_input(failing, build_call("ask_carrier")), HIGH_SCORES).passed
    apology = build_input(failing, build_call("log"), answer="Tracking is unavailable right now.")
    assert diagnose_failure(apology, HIGH_SCORES).diagnosis is Diagnosis.TOOL_FAILURE


@pytest.mark.parametrize(
    ("correctness", "expected_caveat"),
    [
        (
            RawScore(ScoreState.NOT_MEASURABLE, reason="There is no reference answer."),
            "Correctness was not checked, because there is no reference answer.",
        ),
        (RawScore(ScoreState.ABSTAINED, reason="Too long."), "Correctness was not checked."),
    ],
)
def test_healthy_reason_says_that_correctness_was_not_checked(correctness, expected_caveat):
    result = diagnose_failure(build_input(), HIGH_SCORES | {Metric.CORRECTNESS: correctness})
    assert result.reason == f"No problem found. {expected_caveat}"
