import pytest

from goldens.criteria.schema import build_starter_table, parse_criteria_table
from sluiceway.common.errors import InputError

HEADER = "name: t\ngolden_set: s\ncriteria:\n"
ROW = "  - {name: a, dimension: cost, tier: gate, evaluator: e"


def test_starter_table_round_trips_through_yaml():
    table = build_starter_table("no", "2024")
    assert parse_criteria_table(table.to_yaml()) == table


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (
            f"{HEADER}{ROW}, pass_rate: 90}}",
            "criteria.1.pass_rate: Input should be less than or equal to 1",
        ),
        (f"{HEADER}{ROW}, passrate: 0.9}}", "passrate is not a known field"),
        (f"{HEADER}{ROW}, min: 0.9, min: 0.1}}", "Line 4: min is given twice"),
        (f"{HEADER}{ROW}, min: .nan}}", "finite number"),
        (f"{HEADER}{ROW}}}\n{ROW}}}", "two criteria are named a"),
        (f"{HEADER}{ROW.replace('gate', 'red_line')}, pass_rate: 0.9}}", "every trial must pass"),
        (f"{HEADER}{ROW}", "Line 4"),
        ("a: &x [1]\nb: *x", "alias"),
        ("[" * 5000, "cannot be parsed"),
        ("", "expected an object"),
    ],
)
def test_invalid_table_error_names_the_cause(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_criteria_table(text)


def test_threshold_accepts_exponent_notation():
    criterion = "{name: '1e3', dimension: cost, tier: gate, evaluator: cost_usd, max: 5e-3}"
    table = parse_criteria_table(f"{{name: a, golden_set: a, criteria: [{criterion}]}}")
    assert (table.criteria[0].max, parse_criteria_table(table.to_yaml())) == (0.005, table)
