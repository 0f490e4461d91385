import pytest

from sluiceway_sdk.text import sanitize_text, truncate_text


@pytest.mark.parametrize(
    ("value", "expected"),
    [("plain", "plain"), ("a\0b", "a␀b"), ("订单\ud800", "订单?"), (17, "17")],
)
def test_sanitize_text_replaces_nul_and_surrogates(value, expected):
    assert sanitize_text(value) == expected


@pytest.mark.parametrize(("text", "expected"), [("abcd", "abcd"), ("abcde", "abc…")])
def test_truncate_text_counts_ellipsis_in_max_length(text, expected):
    assert truncate_text(text, 4) == expected
