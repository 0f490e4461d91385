"""Span values, idempotency keys and argument digests equal those of version 0.1.0.

json_vectors.json holds the output of `compute_vector` under that release. Never regenerate it:
if a key changes, a retry repeats its side effect, and if a digest changes, it raises KeyConflict.
"""

import json
from pathlib import Path

import pytest

from tests.sdk.json_samples import SAMPLES, compute_vector, pad_time_fractions

VECTORS = json.loads(Path(__file__).with_name("json_vectors.json").read_bytes())


@pytest.mark.parametrize("name", SAMPLES)
def test_encoding_equals_released_vector(name, tmp_path):
    expected = VECTORS[name] | {"span_value": pad_time_fractions(VECTORS[name]["span_value"])}
    assert compute_vector(name, tmp_path / "effects.db") == expected
