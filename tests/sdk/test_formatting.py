import pytest

from sluiceway_sdk.formatting import format_dollars, format_number, format_percent


@pytest.mark.parametrize(
    ("rate", "digits", "expected"),
    [
        (0, 1, "0%"),
        (1, 1, "100%"),
        (0.95, 1, "95%"),
        (0.29, 1, "29%"),
        (2 / 3, 1, "66.7%"),
        (2 / 3, 0, "67%"),
        (0.9499, 1, "94.9%"),
        (0.9999, 1, "99.9%"),
        (0.9999, 0, ">99%"),
        (0.0001, 1, "<0.1%"),
        (0.0001, 0, "<1%"),
        (2.5, 0, "250%"),
    ],
)
def test_format_percent(rate, digits, expected):
    assert format_percent(rate, digits) == expected


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        (None, "unknown"),
        (0, "$0.00"),
        (0.00004, "<$0.0001"),
        (0.0001, "$0.0001"),
        (0.0123, "$0.0123"),
        (0.5, "$0.50"),
        (1234.5, "$1,234.50"),
    ],
)
def test_format_dollars(amount, expected):
    assert format_dollars(amount) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [(2.7e-05, "0.000027"), (0.123456, "0.1235"), (1.0, "1"), (123456.7, "123457"), (0, "0")],
)
def test_format_number_uses_no_exponent(value, expected):
    assert format_number(value) == expected
