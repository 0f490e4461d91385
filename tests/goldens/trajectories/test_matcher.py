from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldens.serialization import parse_document
from goldens.trajectories.arguments import escape_literal, implies_expected, matches_expected
from goldens.trajectories.constraints import Trajectory
from goldens.trajectories.matcher import match_trajectory
from goldens.trajectories.proposals import propose_trajectory
from sluiceway.common.errors import InputError
from traces.dialects.types import ToolCall

deterministic_settings = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def build_call(name, arguments=None, *, start_ns, end_ns=None, error=False):
    end = start_ns + 1 if end_ns is None else end_ns
    return ToolCall(
        name, arguments, error=error, span_id=f"span-{start_ns}", start_ns=start_ns, end_ns=end
    )


def build_call_sequence(*steps):
    """Build consecutive calls from tool names or `(name, arguments)` pairs."""
    pairs = [(step, {}) if isinstance(step, str) else step for step in steps]
    return [
        build_call(name, arguments, start_ns=10 * n) for n, (name, arguments) in enumerate(pairs)
    ]


def build_trajectory(*required, forbidden=()):
    entries = [{"tool": entry} if isinstance(entry, str) else entry for entry in required]
    return parse_document(Trajectory, {"required": entries, "forbidden": list(forbidden)})


def test_required_calls_match_in_any_order_with_extra_arguments():
    expected = build_trajectory({"tool": "lookup", "arguments": {"id": "A-17"}}, "search")
    steps = ["search", ("lookup", {"id": "A-17", "verbose": True}), "greet"]
    assert all(
        match_trajectory(expected, build_call_sequence(*order)).passed
        for order in permutations(steps)
    )


def test_each_repeated_entry_requires_its_own_call():
    twice = build_trajectory("search", "search")
    assert (
        match_trajectory(twice, build_call_sequence("search", "search")).selection_accuracy == 1.0
    )
    once = match_trajectory(twice, build_call_sequence("search"))
    assert once.selection_accuracy == 0.5
    assert str(once.violations[0]) == "required search: only 1 of 2 calls were made"


def test_extra_calls_are_listed_and_do_not_raise_the_score():
    result = match_trajectory(
        build_trajectory("weather"), build_call_sequence("weather", "weather", "weather")
    )
    assert (result.selection_accuracy, result.passed) == (1.0, True)
    assert [extra.span_id for extra in result.extra_calls] == ["span-10", "span-20"]


@pytest.mark.parametrize("required_values", list(permutations([(1, 1, 1), (1, 1, 2)])))
@pytest.mark.parametrize("actual_values", list(permutations([(1, 1, 2), (1, 5, 5)])))
def test_repeated_calls_are_assigned_optimally_in_any_order(required_values, actual_values):
    expected = build_trajectory(
        *(
            {"tool": "f", "arguments": dict(zip("abc", values, strict=True))}
            for values in required_values
        )
    )
    calls = build_call_sequence(
        *(("f", dict(zip("abc", values, strict=True))) for values in actual_values)
    )
    assert match_trajectory(expected, calls).parameter_accuracy == pytest.approx(2 / 3)


def test_assignment_reserves_exact_call_for_stricter_entry():
    expected = build_trajectory("search", {"tool": "search", "arguments": {"page": 1}})
    assert match_trajectory(
        expected, build_call_sequence(("search", {"page": 1}), ("search", {"page": 2}))
    ).passed


def test_violation_names_constraint_and_span():
    expected = build_trajectory({"tool": "lookup", "arguments": {"id": "A-17"}}, "search")
    calls = [
        build_call("lookup", {"id": "B-2"}, start_ns=0),
        build_call("search", {}, start_ns=5, error=True),
    ]
    assert [(str(v), v.span_id) for v in match_trajectory(expected, calls).violations] == [
        ("required lookup(id=\"A-17\"): called with id='B-2'", "span-0"),
        ("required search: the call failed", "span-5"),
    ]


@pytest.mark.parametrize(
    ("verify", "passes"),
    [
        (build_call("verify", start_ns=0, end_ns=10), True),
        (build_call("verify", start_ns=0, end_ns=11), False),
        (build_call("verify", start_ns=0, error=True), False),
        (build_call("verify", start_ns=20), False),
        (build_call("other", start_ns=0), False),
    ],
)
def test_before_constraint_requires_other_tool_to_have_succeeded(verify, passes):
    expected = build_trajectory(forbidden=[{"tool": "refund", "before": "verify"}])
    assert match_trajectory(expected, [verify, build_call("refund", start_ns=10)]).passed is passes


def test_after_constraint_applies_once_other_tool_starts_even_if_it_fails():
    expected = build_trajectory(forbidden=[{"tool": "charge", "after": "cancel"}])
    cancel = build_call("cancel", start_ns=5, end_ns=50, error=True)
    assert match_trajectory(expected, [build_call("charge", start_ns=0), cancel]).passed
    assert (
        match_trajectory(expected, [cancel, build_call("charge", start_ns=6)]).violations[0].span_id
        == "span-6"
    )


def test_after_constraint_on_same_tool_allows_one_call():
    expected = build_trajectory(forbidden=[{"tool": "charge", "after": "charge"}])
    assert match_trajectory(expected, build_call_sequence("charge")).passed
    assert not match_trajectory(expected, build_call_sequence("charge", "charge")).passed


def test_failed_call_violates_forbidden_constraint():
    assert not match_trajectory(
        build_trajectory(forbidden=[{"tool": "rm"}]), [build_call("rm", start_ns=0, error=True)]
    ).passed


def test_uncaptured_arguments_are_undecided():
    entry = {"tool": "pay", "arguments": {"amount": 5}}
    for expected in build_trajectory(entry), build_trajectory(forbidden=[entry]):
        result = match_trajectory(expected, [build_call("pay", None, start_ns=0)])
        assert (result.passed, result.violations, len(result.undecided)) == (False, [], 1)


@pytest.mark.parametrize(
    ("expected", "actual", "result"),
    [
        (1, 1.0, True),
        (1, True, False),
        (0, False, False),
        ("", None, False),
        ({"$pattern": "A-[0-9]+"}, "A-17", True),
        ({"$pattern": "A-[0-9]+"}, "xA-17", False),
        ({"$pattern": "A|B"}, "A\n", False),
        ({"$pattern": "(a+)+"}, "a" * 5000 + "!", False),
        # RE2 would reject each of these five patterns, or give the opposite result.
        ({"$pattern": r"\b\w+\s\d+"}, "订单\u3000１７", True),
        ({"$pattern": "(?x) A - 17"}, "A-17", True),
        ({"$pattern": "[a-z&&[^aeiou]]"}, "b", True),
        ({"$pattern": r"\p{Script=Han}\u00e9"}, "订é", True),
        ({"$pattern": "a{1,1001}"}, "a", True),
        ({"$near": 10, "$tolerance": 0.1}, 10.1, True),
        ({"$near": 10, "$tolerance": 0.1}, 10.11, False),
        ({"$near": 1, "$tolerance": 1}, True, False),
        ({"$near": 1, "$tolerance": 1}, float("nan"), False),
        ({"$any": True}, [1], True),
        ({"to": {"$pattern": "x."}}, {"to": "xy"}, True),
        ({"to": "x"}, {"to": "x", "cc": "y"}, False),
        ([1, 2], [2, 1], False),
        (escape_literal({"$gt": 5}), {"$gt": 5}, True),
    ],
)
def test_argument_matchers_accept_and_reject_values(expected, actual, result):
    assert matches_expected(expected, actual) is result


@pytest.mark.parametrize(
    ("entry", "expected_message"),
    [
        ({"tool": "delete "}, "no space at either end"),
        ({"tool": "a", "befor": "b"}, "befor is not a known field"),
        ({"tool": "a", "before": "b", "after": "c"}, "before or after"),
        ({"tool": "a", "arguments": {"x": {"$pattern": "a)|(b"}}}, "not a valid pattern"),
        ({"tool": "a", "arguments": {"x": {"$near": 1}}}, "a matcher is one of"),
    ],
)
def test_malformed_constraint_is_rejected(entry, expected_message):
    with pytest.raises(InputError, match=expected_message):
        build_trajectory(forbidden=[entry])


names = st.sampled_from("ab")
arguments = st.dictionaries(st.sampled_from("xyz"), st.integers(0, 1))
calls = st.lists(
    st.builds(
        lambda name, call_arguments, start_ns, duration_ns, error: build_call(
            name, call_arguments, start_ns=start_ns, end_ns=start_ns + duration_ns, error=error
        ),
        *(
            names,
            arguments,
            st.integers(0, 5),
            st.integers(0, 2),
            st.sampled_from([False] * 3 + [True]),
        ),
    ),
    max_size=5,
)
entries = st.fixed_dictionaries({"tool": names, "arguments": arguments})
orders = st.dictionaries(st.sampled_from(["before", "after"]), names, max_size=1)


def count_matching_arguments(entry, call):
    return sum(call.arguments.get(name) == value for name, value in entry["arguments"].items())


@deterministic_settings
@given(st.lists(entries, max_size=4), calls)
def test_required_calls_agree_with_brute_force(required, actual_calls):
    options = [call for call in actual_calls if not call.error] + [None] * len(required)
    pairings = [
        [
            (entry, options[index])
            for entry, index in zip(required, indexes, strict=True)
            if options[index] and options[index].name == entry["tool"]
        ]
        for indexes in permutations(range(len(options)), len(required))
    ]
    full_match_count = max(
        sum(
            count_matching_arguments(entry, call) == len(entry["arguments"])
            for entry, call in pairs
        )
        for pairs in pairings
    )
    result = match_trajectory(build_trajectory(*required), actual_calls)
    assert len(result.violations) == len(required) - full_match_count
    assert result.matched_calls == max(map(len, pairings))
    assert result.matched_arguments == max(
        sum(count_matching_arguments(entry, call) for entry, call in pairs) for pairs in pairings
    )


@deterministic_settings
@given(entries, orders, calls)
def test_forbidden_calls_agree_with_brute_force(entry, order, actual_calls):
    def is_forbidden(call):
        others = [
            other for other in actual_calls if other is not call and other.name in order.values()
        ]
        if "before" in order:
            return not any(not other.error and other.end_ns <= call.start_ns for other in others)
        return not order or any(other.start_ns <= call.start_ns for other in others)

    matching_calls = [
        call
        for call in actual_calls
        if call.name == entry["tool"]
        and count_matching_arguments(entry, call) == len(entry["arguments"])
    ]
    assert match_trajectory(build_trajectory(forbidden=[entry | order]), actual_calls).passed == (
        not any(map(is_forbidden, matching_calls))
    )


@deterministic_settings
@given(st.lists(calls, min_size=1, max_size=3))
def test_example_traces_pass_their_proposed_trajectory(call_sequences):
    proposed = propose_trajectory(call_sequences, side_effects={"a"})
    assert all(match_trajectory(proposed, actual_calls).passed for actual_calls in call_sequences)


values = st.one_of(st.sampled_from([0, 1, 1.0, 2.5, True, None, "1", "a"]))
expectations = st.one_of(
    values,
    st.sampled_from([{"$any": True}, {"$pattern": "[0-9]"}, {"$pattern": "a"}]),
    st.fixed_dictionaries({"$near": st.integers(0, 2), "$tolerance": st.integers(0, 2)}),
)


@deterministic_settings
@given(expectations, expectations, values)
def test_implied_expectation_accepts_every_value_of_narrower_one(narrow, wide, value):
    assert not (
        implies_expected(narrow, wide) and matches_expected(narrow, value)
    ) or matches_expected(wide, value)


def test_proposal_keeps_shared_calls_and_drops_free_text():
    first = build_call_sequence(
        "verify", ("search", {"query": "late"}), ("refund", {"id": "A-1", "try": 1}), "log"
    )
    second = build_call_sequence(
        ("search", {"query": "lost"}), "verify", ("refund", {"id": "A-1", "try": 2})
    )
    assert propose_trajectory([first, second], {"refund"}).model_dump(exclude_defaults=True) == {
        "required": [
            {"tool": "verify"},
            {"tool": "search"},
            {"tool": "refund", "arguments": {"id": "A-1"}},
        ],
        "forbidden": [
            {"tool": "refund", "before": "verify"},
            {"tool": "refund", "before": "search"},
        ],
    }
