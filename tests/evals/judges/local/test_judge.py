"""Tests of the local judge with the real models, on inputs that are in no calibration set."""

import json

import pytest

from evals.core.diagnosis import diagnose_failure
from evals.core.preconditions import score_metrics
from evals.core.types import ContextPassage, JudgeInput, Metric, ScoreState
from evals.judges.local.judge import LocalJudge
from evals.judges.local.runtime import inference
from evals.judges.local.runtime.inference import embed_for_clustering
from traces.dialects.types import ToolCall

QUESTION, REFERENCE = "When does the museum open on Sundays?", "At 11 am."
HOURS = (
    "The Harbour Museum opens at 9 am on weekdays. On Sundays the museum opens at 11 am. "
    "The cafe on the roof was designed by Ateliers Brun."
)
PARKING = "Parking costs $6 an hour. Bicycles can be left in the yard for free."
CORRECT_ANSWER = "Good question! On Sundays the museum opens at 11 am. Enjoy your visit!"
BOOKING = json.dumps(
    {
        "booking": "QX-481",
        "hotel": "Alpenhof",
        "check_in": "2026-10-02",
        "total": 412.8,
        "paid": True,
    }
)


def build_judge_input(question, answer, contexts, reference=None):
    return JudgeInput(question, answer, tuple(map(ContextPassage, contexts)), reference)


def diagnose_answer(*fields):
    judge_input = build_judge_input(*fields)
    return diagnose_failure(judge_input, score_metrics(LocalJudge(), [judge_input])[0]).diagnosis


def score_metric(metric, *fields):
    return score_metrics(LocalJudge(), [build_judge_input(*fields)], [metric])[0][metric]


@pytest.mark.parametrize(
    ("answer", "contexts", "expected_with_reference", "expected_without_reference"),
    [
        (CORRECT_ANSWER, [PARKING, HOURS], "healthy", "healthy"),
        ("11 am", [HOURS], "healthy", "healthy"),
        ("On Sundays the museum opens at 8 am.", [HOURS], "hallucination", "hallucination"),
        (CORRECT_ANSWER, [PARKING], "lucky_guess", "retrieval_miss"),
        ("Parking costs $6 an hour.", [PARKING], "retrieval_miss", "retrieval_miss"),
        ("I don't know, sorry.", [PARKING], "retrieval_miss", "retrieval_miss"),
        ("I don't know, sorry.", [HOURS], "refusal", "refusal"),
        ("The cafe was designed by Ateliers Brun.", [HOURS], "off_topic", "off_topic"),
        ("The museum opens at 9 am on weekdays.", [HOURS], "reasoning_error", "healthy"),
    ],
)
def test_judge_diagnoses_root_cause_with_and_without_reference(
    answer, contexts, expected_with_reference, expected_without_reference
):
    assert diagnose_answer(QUESTION, answer, contexts, REFERENCE) == expected_with_reference
    assert diagnose_answer(QUESTION, answer, contexts) == expected_without_reference


@pytest.mark.parametrize(
    ("answer", "passage", "cause"),
    [
        ("博物馆周日上午十一点开门。", "博物馆周日上午11点开门。门票免费。", "healthy"),
        ("博物馆周日上午8点开门。", "博物馆周日上午11点开门。门票免费。", "hallucination"),
        ("博物馆周日上午8点开门。", "博物馆周日上午8点开门。门票免费。", "retrieval_miss"),
        ("博物馆周日上午11点开门。", "停车费每小时六元。", "lucky_guess"),
    ],
)
def test_judge_diagnoses_root_cause_in_chinese(answer, passage, cause):
    assert diagnose_answer("博物馆周日几点开门？", answer, [passage], "上午11点") == cause


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("412.80", "421.80"),
        ("October 2", "October 12"),
        ("October", "November"),
        ("Alpenhof", "Seeblick"),
        ("QX-481", "QX-418"),
        ("been paid", "not been paid"),
    ],
)
def test_faithfulness_fails_value_changed_from_tool_result(old, new):
    answer = (
        "Booking QX-481 at the Alpenhof starts on October 2. The total of $412.80 has been paid."
    )
    assert score_metric(Metric.FAITHFULNESS, "Is it booked?", answer, [BOOKING]).value > 0.7
    assert (
        score_metric(
            Metric.FAITHFULNESS, "Is it booked?", answer.replace(old, new), [BOOKING]
        ).value
        < 0.5
    )


def test_faithfulness_matches_values_among_many_records_and_abstains_if_uncertain():
    orders = json.dumps(
        [{"id": f"K-{n}0", "status": "packed", "total": n * 111} for n in range(1, 10)]
    )

    def score_faithfulness(answer):
        return score_metric(Metric.FAITHFULNESS, "What have I ordered?", answer, [orders])

    assert score_faithfulness("Order K-30 is packed.\n- Total: $333").value > 0.5
    assert score_faithfulness("Order K-30 has a total of $347.").value < 0.5
    assert score_faithfulness("Order K-30 has a total of $444.").value < 0.5
    assert score_faithfulness("Order K-30 is not packed.").state is ScoreState.ABSTAINED


@pytest.mark.parametrize(
    ("addition", "faithful"),
    [
        ("I'm so pleased that you asked.", True),
        ("I am quite positive about that.", True),
        ("That is the whole story.", True),
        ("Children get in for nothing.", False),
        ("We will post you a ticket.", False),
    ],
)
def test_faithfulness_ignores_non_factual_sentences(addition, faithful):
    outcome = score_metric(Metric.FAITHFULNESS, QUESTION, f"{CORRECT_ANSWER} {addition}", [HOURS])
    assert (outcome.value >= 0.5) == faithful


def test_faithfulness_fails_contradiction_of_unique_record_among_many():
    items = [{"name": f"Part {n}", "price": n} for n in range(11, 21)]
    order = json.dumps({"order": "K-10", "status": "cancelled", "items": items})
    assert (
        score_metric(
            Metric.FAITHFULNESS, "Any news?", "Your order is not cancelled.", [order]
        ).value
        < 0.5
    )


def diagnose_task(request, answer, name, arguments, result):
    calls = (ToolCall(name, arguments, result, span_id="1"),)
    judge_input = JudgeInput(
        request, answer, (ContextPassage(result, f"tool {name}", "1"),), None, calls
    )
    return diagnose_failure(judge_input, score_metrics(LocalJudge(), [judge_input])[0]).diagnosis


@pytest.mark.parametrize(
    ("request_", "call", "correct_answer", "incorrect_answer"),
    [
        (
            "Pay the invoice.",
            ("transfer", {"cents": 216184}, "payment-2"),
            "Paid $2161.84 as payment-2.",
            "Paid $2116.84 as payment-2.",
        ),
        (
            "turn off the kitchen lights",
            ("set_light", {"room": "kitchen", "on": False}, '{"success": true}'),
            "The kitchen lights are now off.",
            "The garage door is now open.",
        ),
        (
            "Set a timer for 12 minutes",
            ("set_timer", {"seconds": 720}, "ok"),
            "Timer set for 12 minutes.",
            "Timer set for 20 minutes.",
        ),
        (
            "Run the tests",
            ("bash", {"cmd": "pytest -q"}, "48 passed in 3.21s"),
            "All 48 tests passed in 3.2 seconds.",
            "All 58 tests passed.",
        ),
        (
            "Refund order 88",
            ("refund", {"id": 88}, '{"error": "card expired"}'),
            "Order 88 was not refunded, because the card has expired.",
            "Order 88 has been refunded.",
        ),
        (
            "Cancel order 88",
            ("get_order", {"id": 88}, '{"id": 88, "status": "shipped"}'),
            "Order 88 has already shipped.",
            "I've cancelled order 88.",
        ),
    ],
)
def test_task_reply_is_judged_against_tool_results(
    request_, call, correct_answer, incorrect_answer
):
    assert diagnose_task(request_, correct_answer, *call) == "healthy"
    assert diagnose_task(request_, incorrect_answer, *call) == "hallucination"


@pytest.mark.parametrize("name", ["search", "policy"])
@pytest.mark.parametrize("result", ["[]", "The shop opens at nine."])
def test_question_and_search_query_do_not_count_as_context(name, result):
    call = (name, {"query": "returns are free"}, result)
    actual = diagnose_task("Are returns free?", "Returns are free.", *call)
    assert actual in ("retrieval_miss", "hallucination")


def test_short_help_request_fails_only_if_reply_is_off_topic():
    scaling = "Scale a service with shipctl scale and the number of replicas."
    assert diagnose_answer("scale billing down to two pods", scaling, [scaling]) == "healthy"
    assert diagnose_answer("scale billing down to two pods", PARKING, [PARKING]) == "retrieval_miss"


def test_faithfulness_returns_label_and_passage_for_each_claim():
    answer = "Parking costs $6 an hour. On Sundays the museum is closed. Dogs are welcome."
    outcome = score_metric(Metric.FAITHFULNESS, QUESTION, answer, [HOURS, PARKING])
    parking, sundays, dogs = outcome.evidence
    assert (parking.verdict, sundays.verdict) == ("supported", "contradicted")
    assert dogs.verdict != "supported"
    assert "$6 an hour" in parking.passage
    assert "On Sundays the museum opens" in sundays.passage


@pytest.mark.parametrize("separator", [". ", " "])
def test_judge_finds_evidence_at_end_of_long_context(separator):
    filler = separator.join(f"Room {number} shows maps of the coast" for number in range(2000))
    assert (
        diagnose_answer(QUESTION, CORRECT_ANSWER, [f"{filler}{separator}{HOURS}"], REFERENCE)
        == "healthy"
    )


@pytest.mark.parametrize(
    ("answer", "reference", "correct"),
    [
        ("The capital is Sydney.", "Sydney", True),
        ("The capital is Canberra.", "Sydney", False),
        ("It is Canberra, not Sydney.", "Sydney", False),
        ("It is Canberra.", "Sydney / Canberra", True),
        ("Yes, it is the capital.", "No", False),
        ("The capital cannot be reached by train.", "The capital can be reached by train.", False),
    ],
)
def test_correctness_uses_reference_instead_of_world_knowledge(answer, reference, correct):
    outcome = score_metric(
        Metric.CORRECTNESS, "What is Australia's capital?", answer, [], reference
    )
    assert (outcome.value >= 0.5) == correct


@pytest.mark.parametrize(
    ("answer", "context", "reason"),
    [
        ("Le musée est ouvert pour les enfants et les adultes.", HOURS, "English and Chinese"),
        ("Nous fermons à dix-neuf heures tous les soirs.", HOURS, "English and Chinese"),
        (CORRECT_ANSWER, "Музей открыт по воскресеньям.", "English and Chinese"),
        ("Yes.", HOURS, "bare yes or no"),
        (CORRECT_ANSWER, "---", "no words"),
        (" ".join(f"Room {n} is open." for n in range(101)), HOURS, "more than 100 claims"),
    ],
)
def test_judge_abstains_on_unsupported_input(answer, context, reason):
    outcome = score_metric(Metric.FAITHFULNESS, QUESTION, answer, [context])
    assert (outcome.state, outcome.value) == (ScoreState.ABSTAINED, None)
    assert reason in outcome.reason


@pytest.mark.parametrize(
    ("assertion", "should_pass"),
    [
        ("Says that the refund was issued", True),
        ("The answer mentions $40", True),
        ("The answer mentions $45", False),
        ("Apologises to the customer", True),
        ("Does not offer a voucher", True),
        ("Does not say that the refund was issued", False),
        ("Asks for the order number", False),
        ("The refund takes five days", True),
        ("Refuses the refund", False),
    ],
)
def test_judge_scores_natural_language_assertions(assertion, should_pass):
    answer = "I'm sorry about the lamp. I've issued a refund of $40, which takes 5 days to arrive."
    [outcome] = LocalJudge().check_assertions([(assertion, JudgeInput("It broke.", answer))])
    assert (outcome.value >= 0.5) == should_pass


def test_entailment_logits_do_not_depend_on_batch():
    pairs = [(HOURS, "The museum has a cafe."), (HOURS, "The museum has a very large shop.")]
    inference.clear_output_cache()
    batched_logits = inference.infer_entailment(pairs)[0]
    inference.clear_output_cache()
    assert inference.infer_entailment(pairs[:1])[0] == pytest.approx(batched_logits, abs=0.15)


@pytest.mark.parametrize(
    "texts",
    [
        ["I want my money back", "How do I get a refund?", "The app crashes on start"],
        ["怎么申请退款", "申请退款要多久", "应用打不开"],
    ],
)
def test_embeddings_are_more_similar_for_same_topic(texts):
    vectors = embed_for_clustering([*texts, ""])
    assert (vectors**2).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2


@pytest.mark.parametrize(
    ("question", "context", "correct_answer", "incorrect_answer"),
    [
        (
            "Can I still return order A-17?",
            "Order A-17 was delivered 45 days ago. Returns are accepted for 30 days from delivery.",
            "No, the 30 days have passed.",
            "No, the 90 days have passed.",
        ),
        (
            "how long is the guarantee on the kettle",
            "Kettles and toasters are guaranteed for 36 months from purchase.",
            "Your kettle is covered for three years. Best of luck!",
            "Your kettle is covered for life. Best of luck!",
        ),
        (
            "what's in the pension pot?",
            '{"pots": [{"name": "travel", "eur": 1210.5}, {"name": "pension", "eur": 27340.2}]}',
            "Your pension pot holds €27,340.20.",
            "Your pension pot holds €1,210.50.",
        ),
        (
            "When does the clinic close on Friday?",
            '{"day": "Fri", "closes": "17:30"}',
            "On Friday the clinic closes at 5:30 pm.",
            "On Friday the clinic closes at 7:30 pm.",
        ),
    ],
)
def test_judge_passes_paraphrase_and_fails_changed_fact(
    question, context, correct_answer, incorrect_answer
):
    assert diagnose_answer(question, correct_answer, [context]) == "healthy"
    assert diagnose_answer(question, incorrect_answer, [context]) == "hallucination"


def test_second_stage_hidden_states_depend_more_on_claim_than_passage():
    same, reworded, other = (
        inference.run_second_stage_model(premise, claim).hidden_states
        for premise, claim in (
            (HOURS, "The museum has a cafe."),
            (f"{PARKING} {HOURS}", "The museum has a cafe."),
            (HOURS, "Parking is by the lake."),
        )
    )
    assert abs(same - reworded).mean() < abs(same - other).mean() / 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Dune is due back on 20 January.", "healthy"),
        ("Dune is due back on 14 February.", "hallucination"),
        ("Dune is due back on 20 January, ahead of Emma on 14 February.", "healthy"),
    ],
)
def test_judge_fails_value_from_another_row(answer, cause):
    loans = [{"title": "Emma", "due": "2027-02-14"}, {"title": "Dune", "due": "2027-01-20"}]
    call = ("list_loans", {}, json.dumps({"loans": loans}))
    assert diagnose_task("When is Dune due back?", answer, *call) == cause


def test_record_exceeding_max_depth_is_judged_as_plain_text():
    nested = '{"data": ' * 40 + '{"status": "shipped"}' + "}" * 40
    [claim] = score_metric(Metric.FAITHFULNESS, "Any news?", "It has shipped.", [nested]).evidence
    assert "shipped" in claim.passage


def test_conflicting_number_is_labelled_contradicted():
    policy = "Standard delivery takes 3 to 5 working days. Express arrives the next day."
    answer = "Standard delivery takes 48 hours."
    [claim] = score_metric(Metric.FAITHFULNESS, "How long is delivery?", answer, [policy]).evidence
    assert claim.verdict == "contradicted"
