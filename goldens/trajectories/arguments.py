"""Match a tool argument to its expected value: exactly, by pattern, within a tolerance, or any."""

from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeGuard

from pydantic_core import SchemaError, SchemaValidator, core_schema

from goldens.serialization import to_text
from sluiceway_sdk.replay import is_json_equal

PATTERN = "$pattern"
NEAR = "$near"
TOLERANCE = "$tolerance"
ANY = "$any"
EXACT = "$exact"

MISSING = object()
MAX_PATTERN_LENGTH = 1000


def is_matcher(expected: Any) -> bool:
    return isinstance(expected, dict) and any(key.startswith("$") for key in expected)


def has_matcher(expected: Any) -> bool:
    if isinstance(expected, dict):
        return is_matcher(expected) or any(map(has_matcher, expected.values()))
    return isinstance(expected, list) and any(map(has_matcher, expected))


def escape_literal(value: Any) -> Any:
    """Return an expectation that accepts only `value`, even if `value` looks like a matcher."""
    if is_matcher(value):
        return {EXACT: value}
    if isinstance(value, dict):
        return {key: escape_literal(item) for key, item in value.items()}
    return [escape_literal(item) for item in value] if isinstance(value, list) else value


def validate_matchers(expected: Any) -> None:
    """Raise ValueError if `expected` contains a malformed matcher."""
    if not is_matcher(expected):
        if isinstance(expected, dict | list):
            for item in expected.values() if isinstance(expected, dict) else expected:
                validate_matchers(item)
    elif expected.keys() == {PATTERN} and isinstance(expected[PATTERN], str):
        _compile_pattern(expected[PATTERN])
    elif expected.keys() == {NEAR, TOLERANCE} and all(map(_is_number, expected.values())):
        if expected[TOLERANCE] < 0:
            raise ValueError(f"{TOLERANCE} must not be negative; got {expected[TOLERANCE]!r:.40}")
    elif expected != {ANY: True} and expected.keys() != {EXACT}:
        raise ValueError(
            f"a matcher is one of {PATTERN}: text, {NEAR} with {TOLERANCE}: numbers, "
            f"{ANY}: true, or {EXACT}: value"
        )


def matches_expected(expected: Any, actual: Any) -> bool:
    if is_matcher(expected):
        return _apply_matcher(expected, actual)
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and actual.keys() <= expected.keys()
            and all(
                matches_expected(item, actual.get(key, MISSING)) for key, item in expected.items()
            )
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(actual) == len(expected)
            and all(map(matches_expected, expected, actual, strict=True))
        )
    return is_json_equal(expected, actual)


def _apply_matcher(matcher: dict[str, Any], actual: Any) -> bool:
    if ANY in matcher:
        return True
    if EXACT in matcher:
        return is_json_equal(matcher[EXACT], actual)
    if NEAR in matcher:
        low, high = _get_bounds(matcher)
        return _is_number(actual) and low <= Decimal(str(actual)) <= high
    if not (isinstance(actual, str) or _is_number(actual)):
        return False
    return _compile_pattern(matcher[PATTERN]).isinstance_python(to_text(actual))


def implies_expected(narrow: Any, wide: Any) -> bool:
    """Return whether `wide` provably accepts every value that `narrow` accepts."""
    if is_json_equal(narrow, wide) or (is_matcher(wide) and ANY in wide):
        return True
    if is_matcher(narrow) and is_matcher(wide) and NEAR in narrow and NEAR in wide:
        (low, high), (wide_low, wide_high) = _get_bounds(narrow), _get_bounds(wide)
        return wide_low <= low and high <= wide_high
    # A pattern sees 1 and 1.0 as different strings, while an exact 1 accepts both.
    if _is_number(narrow) and is_matcher(wide) and PATTERN in wide:
        return False
    return not isinstance(narrow, dict | list) and matches_expected(wide, narrow)


def _get_bounds(matcher: dict[str, Any]) -> tuple[Decimal, Decimal]:
    # Use Decimal, so that 10.1 is within 0.1 of 10.
    centre, tolerance = Decimal(str(matcher[NEAR])), Decimal(str(matcher[TOLERANCE]))
    return centre - tolerance, centre + tolerance


def _is_number(value: Any) -> TypeGuard[float]:
    is_numeric = isinstance(value, int | float) and not isinstance(value, bool)
    return is_numeric and Decimal(value).is_finite()


@lru_cache(maxsize=1024)
def _compile_pattern(pattern: str) -> SchemaValidator:
    r"""Compile `pattern` with pydantic-core's Rust engine, which matches in linear time.

    Published cases are immutable, so this cannot change to RE2, which reads their patterns
    differently. Its `\w`, `\d`, `\s` and `\b` are ASCII-only, and it takes `\<`, nested classes and
    class set operations as literal characters. It rejects `(?x)`, `\uXXXX`, most Unicode
    properties and repeat counts above 1,000.
    """
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(
            f"{PATTERN} has {len(pattern):,} characters; the maximum is {MAX_PATTERN_LENGTH:,}"
        )
    try:
        SchemaValidator(core_schema.str_schema(pattern=pattern))
        return SchemaValidator(core_schema.str_schema(pattern=rf"\A(?s:{pattern})\z"))
    except SchemaError as error:
        cause = str(error).splitlines()[-1].strip().removeprefix("error: ")
        raise ValueError(f"{pattern!r} is not a valid pattern: {cause}") from None
