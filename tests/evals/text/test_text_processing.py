import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.text import entities, questions
from evals.text.json_to_text import describe_record
from evals.text.reply_classification import classify_reply, extract_statements
from evals.text.tokenization import detect_language, split_clauses, split_sentences

fast_settings = settings(max_examples=100, derandomize=True, deadline=None)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Lee paid $4.99. It works.", ["Dr. Lee paid $4.99.", "It works."]),
        ("Steps:\n1. Open **Settings**\n- Save", ["Steps:", "Open Settings", "Save"]),
        ("已发货。明天到！", ["已发货。", "明天到！"]),
        ("Wash at 30 °C. Dry flat.", ["Wash at 30 °C.", "Dry flat."]),
    ],
)
def test_split_sentences_handles_abbreviations_lists_and_chinese(text, expected):
    assert split_sentences(text) == expected


def test_split_clauses_splits_independent_clauses_but_not_lists():
    assert len(split_clauses("It left on Monday, and you have 30 days.")) == 2
    assert len(split_clauses("We ship to Spain, to Italy, and to all of France.")) == 1


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Your order has left Köln.", "en"),
        ("A-17", "en"),
        ("Beijing (北京) is the capital of China.", "en"),
        ("您的iPhone已发货。", "zh"),
        ("Votre commande est dans le camion.", "other"),
        ("ご注文は発送されました。", "other"),
        ("Ваш заказ отправлен.", "other"),
    ],
)
def test_detect_language_distinguishes_english_chinese_and_other(text, language):
    assert detect_language(text) == language


@pytest.mark.parametrize(
    ("answer", "reply_type"),
    [
        ("I'm sorry, I couldn't find that. Please contact our team.", "declined"),
        ("The documents don't mention it. They only cover returns.", "declined"),
        ("抱歉，我无法回答这个问题。", "declined"),
        ("", "declined"),
        ("Could you give me your order number?", "conversed"),
        ("We can't accept returns after 30 days.", "answered"),
        ("I can't confirm the date, but it left on Monday.", "answered"),
        ("I can't help with a refund because the 30 days have passed.", "answered"),
        ("Happy to help! Is there anything else?", "answered"),
    ],
)
def test_classify_reply_returns_reply_type(answer, reply_type):
    assert classify_reply("When will it come?", answer) == reply_type


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Hi Sam! Thanks for asking, it ships today. Let me know if not.", ["it ships today."]),
        ("I'm afraid not. Codes can't be combined.", ["Codes can't be combined."]),
        ("Here are the steps:\nAccording to the documents, it is free [1].", ["it is free."]),
        ("Sorry for the $5 fee.", ["Sorry for the $5 fee."]),
        ("## Fees\n| Kind | Fee |\n| --- | --- |\n| Bag | $5 |", ["| Bag | $5 |"]),
        ("Run this:\n```\nrm x\n```", []),
        ("您好！运费是5元。如有其他问题，请随时联系我们。", ["运费是5元。"]),
    ],
)
def test_extract_statements_returns_only_factual_parts(answer, expected):
    assert extract_statements(answer) == expected


@pytest.mark.parametrize(
    ("stated_text", "source_text"),
    [
        ("$1,200.50", "1200.5"),
        ("twenty-five days", "25 days"),
        ("1.2 million", "1,200,000"),
        ("三十五天", "35天"),
        ("March 4, 2026", "2026-03-04"),
        ("Wednesday", "2026-03-04"),
        ("2:30 PM", "14:30"),
        ("order A17", "a-17"),
        ("250k rows", "250,000 rows"),
        ("in July", "2026-07"),
        ("Friday", "Mon-Fri"),
        ("1 hour 20 minutes", "the delay min is 80"),
        ("two years", "24 months"),
    ],
)
def test_implied_values_include_other_formats(stated_text, source_text):
    stated = entities.extract_values(entities.normalize_values(stated_text))
    assert stated
    assert stated <= entities.extract_implied_values(entities.normalize_values(source_text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$8,650.40 or 80.0", "$8650.4 or 80"),
        ("Python 3.10 at 10.30 am", "Python 3.10 at 10.30 am"),
        ("v2.0, 1.20.0 and 3,4", "v2.0, 1.20.0 and 3,4"),
        ("the 2011-12 season", "the 2011-12 season"),
    ],
)
def test_normalize_values_rewrites_amounts_but_not_other_numbers(text, expected):
    assert entities.normalize_values(text) == expected


@fast_settings
@given(st.integers(100, 10**14))
def test_normalize_values_preserves_amount(cents):
    amount = Decimal(cents) / 100
    assert entities.extract_numbers(entities.normalize_values(f"It is ${amount:,.2f}.")) == {amount}


def test_extract_numbers_does_not_parse_unit_prefix_k_as_thousand():
    assert entities.extract_numbers("5 km and 3kg") == {5, 3}


def test_find_unsupported_values_allows_sums_and_rounded_numbers():
    passage = "It costs $40, plus $12 for delivery."
    known_values = entities.extract_implied_values(passage)
    assert (
        entities.find_unsupported_values("That is $52, or about 50.", known_values, passage)
        == set()
    )
    assert entities.find_unsupported_values("That is $53.", known_values, passage) == {Decimal(53)}


@fast_settings
@given(st.integers(2, 10**12))
def test_extract_numbers_parses_integer_with_or_without_separators(number):
    assert entities.extract_numbers(f"{number:,} or {number}") == {number}


@pytest.mark.parametrize(
    ("question", "phrase", "statement"),
    [
        ("Who wrote Emma?", "Austen", "Austen wrote Emma."),
        ("When was the bridge opened?", "1932", "the bridge was opened in 1932."),
        ("Hi! What's the fee?", "$5", "the fee is $5."),
        ("运费是多少？", "5元", "运费是5元。"),
    ],
)
def test_build_statement_combines_question_and_short_answer(question, phrase, statement):
    assert questions.build_statement(question, phrase) == statement


def test_describe_record_converts_json_and_python_literals_to_sentences():
    record = {"orderId": "A-17", "refundable": False, "items": [{"name": "Lamp"}], "note": None}
    assert describe_record(json.dumps(record)) == describe_record(repr(record))
    assert describe_record(json.dumps(record)).sentences == [
        "the order id is A-17, it is not refundable, there is no note.",
        "The number of items of A-17 is 1.",
        "items of A-17: the name is Lamp.",
    ]
    assert describe_record("[1] A footnote") is None


@fast_settings
@given(st.lists(JSON, max_size=3))
def test_describe_record_returns_sentences_for_any_json_array(record):
    assert describe_record(json.dumps(record)).sentences


@fast_settings
@given(st.text(max_size=60))
def test_extract_statements_never_returns_blank_text(answer):
    assert all(text.strip() for text in extract_statements(answer))


@fast_settings
@given(st.text(max_size=60))
def test_build_statement_contains_phrase_for_any_question(question):
    assert "X" in questions.build_statement(question, "X")


@fast_settings
@given(st.text(max_size=60))
def test_implied_values_include_stated_values_for_any_text(answer):
    assert entities.extract_values(answer) <= entities.extract_implied_values(answer)
