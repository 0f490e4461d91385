"""Checks on the answer's format. User patterns run on RE2, which matches in linear time."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

import re2

from evals.checks.scores import NO_ANSWER, PASSED, build_failure
from evals.core.types import RawScore
from sluiceway.common.regexes import compile_regex

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


@lru_cache(maxsize=512)
def compile_pattern(pattern: str, ignore_case: bool = False) -> re2._Regexp[str]:
    return compile_regex(pattern, ignore_case=ignore_case)


def check_regex(
    answer: str | None, pattern: str, *, must_match: bool, ignore_case: bool
) -> RawScore:
    if answer is None:
        return NO_ANSWER
    match = compile_pattern(pattern, ignore_case).search(answer)
    if bool(match) == must_match:
        return PASSED
    return build_failure(
        f"The answer holds {match[0]!r:.80}." if match else "The answer has no match."
    )


def compile_schema(schema: Mapping[str, Any]) -> Validator:
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
    from referencing import Registry

    def validate_pattern(
        _: object, pattern: str, text: object, __: object
    ) -> Iterator[ValidationError]:
        if isinstance(text, str) and not compile_pattern(pattern).search(text):
            yield ValidationError(f"{text[:80]!r} does not match {pattern!r}")

    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("the schema is not valid ($schema must be text)")
    base = validators.validator_for(schema, default=Draft202012Validator)
    try:
        base.check_schema(dict(schema))
    except SchemaError as error:
        raise ValueError(f"the schema is not valid ({error.message[:200]})") from error
    safe_schema = _sanitize_schema(schema)
    # An empty registry prevents remote references from being fetched.
    validator: Validator = validators.extend(base, {"pattern": validate_pattern})(  # type: ignore[no-untyped-call]
        safe_schema, registry=Registry()
    )
    return validator


def _sanitize_schema(node: Any) -> Any:
    """Copy `node` without "$schema", rejecting keywords that could backtrack or fetch a URL."""
    if isinstance(node, list):
        return [_sanitize_schema(item) for item in node]
    if not isinstance(node, Mapping):
        return node
    if "patternProperties" in node:
        raise ValueError("patternProperties is not supported; use propertyNames with a pattern")
    if isinstance(target := node.get("$ref"), str) and not target.startswith("#"):
        raise ValueError("$ref must point inside the schema, starting with #")
    if isinstance(pattern := node.get("pattern"), str):
        compile_pattern(pattern)
    # At a "$schema" key, jsonschema would revert to its own validator, which uses Python's `re`.
    return {key: _sanitize_schema(value) for key, value in node.items() if key != "$schema"}


def check_json_schema(answer: str | None, validator: Validator) -> RawScore:
    if answer is None:
        return NO_ANSWER
    fenced = _CODE_FENCE.fullmatch(answer.strip())
    try:
        value = json.loads(fenced[1] if fenced else answer, parse_constant=_reject_constant)
    except (ValueError, RecursionError) as error:
        return build_failure(f"The answer is not JSON: {error}.")
    first_error = next(iter(validator.iter_errors(value)), None)
    return (
        build_failure(f"At {first_error.json_path}: {first_error.message[:300]}")
        if first_error
        else PASSED
    )


def _reject_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
