"""The SDK encodes generated values to the same bytes as orjson, which the server installs.

Version 0.1.0 of the SDK used orjson, and agents' stores hold digests of its output.
"""

import datetime
import struct

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies

from sluiceway_sdk import spans
from sluiceway_sdk.guards import idempotency
from tests.sdk import json_samples

TIMEZONES = (
    st.none()
    | st.timezones()
    | st.integers(-86_399, 86_399).map(lambda n: datetime.timezone(datetime.timedelta(seconds=n)))
)
KEYS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**65), 2**65),
    st.floats(),
    # Uniform bit patterns cover every exponent.
    st.binary(min_size=8, max_size=8).map(lambda bits: struct.unpack("d", bits)[0]),
    st.text(st.characters(), max_size=80),
    st.text().map(json_samples.Text),
    st.integers().map(json_samples.Integer),
    st.dates(),
    st.times(),
    st.builds(datetime.time, microsecond=st.integers(9_000, 101_000)),
    st.datetimes(timezones=TIMEZONES),
    st.uuids(),
    st.sampled_from([*json_samples.Currency, *json_samples.Priority, *json_samples.Shift]),
)
ARRAYS = numpy_strategies.arrays(
    st.sampled_from(["bool", "int8", "int64", "uint64", "float16", "float32", "float64"]),
    numpy_strategies.array_shapes(max_dims=2, max_side=3),
)
VALUES = st.recursive(
    KEYS | st.binary() | st.decimals() | st.frozensets(KEYS, max_size=4) | ARRAYS,
    lambda children: st.one_of(
        st.lists(children),
        st.lists(children).map(tuple),
        st.dictionaries(KEYS, children),
        st.builds(json_samples.Point, children, children),
        st.builds(json_samples.Account, children, children),
    ),
    max_leaves=8,
)


def encode_value(value):
    """Return `value`'s span value, and its canonical bytes or None if it has none."""
    try:
        canonical = idempotency._to_canonical_json(value)
    except TypeError:
        canonical = None
    return json_samples.pad_time_fractions(
        spans.build_value_attributes("output", value)["output.value"]
    ), canonical


@settings(max_examples=600, derandomize=True, deadline=None)
@given(VALUES, st.text(), st.text())
def test_sdk_encoding_equals_orjson_encoding(value, task_id, step_id):
    actual = encode_value(value), idempotency.idempotency_key(task_id, step_id)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(idempotency, "meteorjson", orjson)
        patch.setattr(idempotency, "_format_times", lambda value: value)
        patch.setattr(spans, "meteorjson", orjson)
        expected = encode_value(value), idempotency.idempotency_key(task_id, step_id)
    assert actual == expected
