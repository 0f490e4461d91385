"""Schemathesis on every API operation. Each call is rolled back, so the seeded rows stay.

test_api_schema.py runs this in a network namespace, because judges and webhooks accept URLs.
"""

import json
import os
import traceback
from dataclasses import replace
from io import BytesIO
from itertools import product
from urllib.parse import quote

import schemathesis
from django.db import connection, transaction
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from rest_framework.test import APIClient
from schemathesis import GenerationMode

from sluiceway.accounts.models import User
from tests.platform.api_examples import ApiExample, ApiSeeder, build_any_judge_response
from tests.receivers import run_webhook_receiver
from tests.scripted_model import ScriptedModel

CALLS_PER_OPERATION = int(os.environ.get("FUZZ_CALLS", 10))
URL_FIELDS = ("address", "base_url")
JSON = "application/json"
# Edge cases that generated values rarely include.
EDGE_CASE_VALUES = (
    "a\0b",
    "é" * 3000,
    "NaN",
    "0001-01-01",
    -1,
    2**63,
    1e308,
    None,
    [[]],
    {"a": {}},
)


def encode_body(body, media_type):
    if media_type == JSON:
        return json.dumps(body, default=repr), JSON
    if media_type == "multipart/form-data" and isinstance(body, dict):
        parts = {name: encode_multipart_value(value) for name, value in body.items()}
        return encode_multipart(BOUNDARY, parts), MULTIPART_CONTENT
    return body if isinstance(body, bytes) else repr(body), "application/octet-stream"


def encode_multipart_value(value):
    return (
        BytesIO(value) if isinstance(value, bytes) else json.dumps(value, default=repr).strip('"')
    )


def call_operation(client, operation, example):
    """Return the status and, for a server error, its traceback."""
    url = operation.path.format(**{k: quote(str(v), safe="") for k, v in example.path.items()})
    media_types = [body.media_type for body in operation.body]
    body = encode_body(example.body, media_types[0]) if media_types else ()
    query = {name: value for name, value in example.query.items() if value is not None}
    with transaction.atomic():
        try:
            response = client.generic(operation.method, url, *body, query_params=query)
            text = b"".join(response) if response.streaming else response.content
            if response.status_code < 300:
                connection.check_constraints()
            return response.status_code, text[:300]
        except Exception:
            return 500, traceback.format_exc(limit=-4)
        finally:
            transaction.set_rollback(True)


@st.composite
def mix_fields(draw, valid, generated):
    """Mix `valid` fields with `generated` ones, which alone rarely pass validation."""
    if not isinstance(valid, dict) or not isinstance(generated, dict):
        return generated
    names = sorted(valid.keys() | generated.keys())
    generated_names = draw(st.sets(st.sampled_from(names), max_size=3)) if names else ()
    fields = {n: (generated if n in generated_names else valid).get(n, ...) for n in names}
    # URL fields always point to the test's own server.
    fields |= {name: valid.get(name, ...) for name in URL_FIELDS}
    return {name: value for name, value in fields.items() if value is not ...}


@st.composite
def generate_variations(draw, operation, example):
    case = draw(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    path = example.path
    if draw(st.integers(0, 5)) == 5:
        path = path | case.path_parameters
    query = draw(mix_fields(example.query, case.query or {}))
    return ApiExample(draw(mix_fields(example.body, case.body)), query, path)


def iter_edge_case_mutations(value, names=()):
    """Yield copies of `value` with one part replaced, or one of the fields `names` added."""
    if isinstance(value, dict):
        for name in sorted({*value, *names} - {*URL_FIELDS}):
            for part in (*EDGE_CASE_VALUES, *iter_edge_case_mutations(value.get(name))):
                yield value | {name: part}
    elif isinstance(value, list) and value:
        for part in (*EDGE_CASE_VALUES, *iter_edge_case_mutations(value[0])):
            yield [part, *value[1:]]


def iter_edge_case_variations(operation, example):
    for body in iter_edge_case_mutations(example.body, get_body_field_names(operation)):
        yield replace(example, body=body)
    for part, parameters in (("query", operation.query), ("path", operation.path_parameters)):
        for name, value in product(
            sorted({p.name for p in parameters} - {"project"}), EDGE_CASE_VALUES
        ):
            if isinstance(value, str | int | float):
                yield replace(example, **{part: getattr(example, part) | {name: value}})


def get_body_field_names(operation):
    """Return the field names of the operation's request body, including optional ones."""
    contents = operation.definition.raw.get("requestBody", {}).get("content", {})
    schemas = operation.schema.raw_schema["components"]["schemas"]
    references = [each["schema"]["$ref"] for each in contents.values() if "$ref" in each["schema"]]
    return [name for each in references for name in schemas[each.rpartition("/")[2]]["properties"]]


def fuzz_operation(clients, operation, example):
    """Yield a message for each problem found in `operation`."""
    status, text = call_operation(clients[0], operation, example)
    if not 200 <= status < 300:
        yield f"its example in api_examples.py gets {status}: {text}"
    errors = {}

    def try_variation(client, variation):
        status, text = call_operation(client, operation, variation)
        if status >= 500:
            errors[text] = variation

    @settings(
        max_examples=CALLS_PER_OPERATION,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.sampled_from(clients), generate_variations(operation, example))
    def try_generated_variations(client, variation):
        try_variation(client, variation)

    try_generated_variations()
    for variation in iter_edge_case_variations(operation, example):
        try_variation(clients[0], variation)
    for text, variation in errors.items():
        yield f"a server error for {variation!a:.400}:\n{text}"


def test_every_operation_accepts_its_example_and_returns_no_server_error(project, member, api):
    admin = APIClient()
    admin.force_login(User.objects.create_superuser("admin@example.com"))
    with ScriptedModel(build_any_judge_response) as model, run_webhook_receiver() as webhook:
        seeded = ApiSeeder(project, admin, model, webhook).seed(member("viewer"))
        document = admin.get("/api/v1/schema", headers={"Accept": JSON}).json()
        schema = schemathesis.openapi.from_dict(document)
        problems = []
        for result in schema.get_all_operations():
            operation = result.ok()
            label = operation.label.replace("/api/v1", "")
            example = seeded.examples.pop(label, ApiExample())
            names = [parameter.name for parameter in operation.path_parameters]
            path = {name: (seeded.path | example.path)[name] for name in names}
            valid = ApiExample({} if example.body is None else example.body, example.query, path)
            problems += [
                f"{label}: {each}" for each in fuzz_operation([admin, api], operation, valid)
            ]
    assert not problems, "\n\n".join(problems)
    assert not seeded.examples, "These examples name no operation."
