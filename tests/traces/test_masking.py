import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluiceway.common.errors import InputError
from tests.builders import build_export_request, build_key_values, build_span, store_trace
from tests.traces.dialects.captures import CAPTURE_DIRECTORIES, load_capture
from tests.traces.ingest.test_pipeline import build_logs_request, build_user_message_log
from traces.export import export_otlp_json
from traces.ingest.pipeline import ingest_request
from traces.masking.otlp import mask_request
from traces.masking.patterns import PERSONAL_KINDS
from traces.masking.text import MARKER, Masker, find_sensitive_data
from traces.masking_policy import set_masking
from traces.models import Trace
from traces.storage import chunks

# Fake values, concatenated so that secret scanners do not flag them.
FAKE_API_KEY = "sk-" + "proj-Zx9Qw8Er7Ty6Ui5Op4As3Df2"
CREDENTIAL_CASES = [
    ("{}", FAKE_API_KEY),
    ("use\n{}", "sk-" + "ant-api03-abcDEF123456_ghiJKL-789"),
    ("密钥{}请保存", "ghp_" + "a1B2" * 9),
    ("id {}.", "AKIA" + "ABCDEFGH23456789"),
    ("?key={}&q=1", "AIza" + "Sy0123456789abcdefghijklmnopqrstuvw"),
    ("{}", "xoxb-" + "1234567890-abcdefABCDEF"),
    ("{}", "slw_" + "0a" * 24),
    ("jwt={};", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJl"),
    ("Authorization: Bearer {}", "opaque-token-value"),
    ("curl -H 'authorization: Basic {}'", "dXNlcjpwYXNz"),
    ("postgres://app:{}@db.internal/orders", "s3cr3t!pw"),
    ("postgres://app:{}@db.internal/orders", "with@sign1"),
    ("{{'api_key': '{}', 'n': 1}}", "plainwords"),
    ('cut off: {{"client_secret": "{}", "n', "two words"),
    ("Server=db;Password={};Port=1", "letmein"),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG+bPxRfi"),
    ("My password is {}.", "hunter22"),
    ("我的密码是{}，请帮我", "abc123456"),
    ("export DEPLOY_BOT_TOKEN={}", "9f8e7d6c5b4a39281706"),
    ('{{"github_token": "{}"}}', "9f8e7d6c5b4a39281706"),
    ('[["accept", "*/*"], ["x-api-key", "{}"]]', "9f8e7d6c5b4a39281706"),
    ('[{{"name": "X-Api-Key", "value": "{}"}}]', "9f8e7d6c5b4a39281706"),
    ("[(b'authorization', b'Basic {}')]", "dXNlcjpwYXNzd29yZA=="),
    ("db_pwd={}", "letmein"),
    ("https://example.com/v1?key={}&q=1", "9f8e7d6c5b4a39281706"),
    ("token: {}", "9f8e7d6c5b4a39281706"),
    ("-----BEGIN RSA PRIVATE " + "KEY-----\n{}\n-----END RSA PRIVATE KEY-----", "MIIBOgIBAAJB/+"),
]
PERSONAL_DATA_CASES = [
    ("email", "user.17+shop@mail.example.co.uk"),
    ("email", "émile.josé@example.com"),
    ("email", "user.o'name@example.com"),
    ("phone", "+44 20 7946 0958"),
    ("phone", "(415) 555-0132"),
    ("phone", "415-555-0132"),
    ("phone", "13800138000"),
    ("phone", "+8613800138000"),
    ("card", "4111 1111 1111 1111"),
    ("card", "378282246310005"),
    ("iban", "GB82 WEST 1234 5698 7654 32"),
    ("iban", "BE68 5390 0754 7034"),
    ("national_id", "078-05-1120"),
    ("national_id", "11010519491231002X"),
    ("ip_address", "203.0.113.9"),
    ("ip_address", "2001:db8::8a2e:370:7334"),
]
NON_SENSITIVE_TEXTS = [
    "To reset your password: open Settings and choose a new one.",
    "Your password is incorrect. The secret is patience.",
    "Each password is 12-character minimum, and the token is valid for 30 days.",
    "See task-management-for-busy-teams-2024 and sk-learn-for-complete-beginners.",
    "The bearer certificates were lost.",
    '{"properties": {"password": {"type": "string"}}, "max_tokens": 100, "token": "Hi"}',
    '{"authorization": "approved", "next_page_token": "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"}',
    "https://example.com:8443/a@b and lodash@4.17.21 at 2027-01-02 11:45:00+08:00",
    "Order 1234567890123456 of 1798848000000 cost 0.4111111111111111, version 1.2.3.",
    '{"required": ["password", "confirmation_code"]}',
    "api_key=None, password=password_field, api_key=os.environ['KEY']",
]
ENCODERS = {
    "plain": lambda text: text,
    "json": lambda text: json.dumps({"content": text}),
    "json in json": lambda text: json.dumps([{"arguments": json.dumps({"q": text})}]),
    "cut-off json": lambda text: json.dumps({"content": text, "more": 1})[:-3],
    "json with NaN": lambda text: json.dumps({"content": text, "x": float("nan")}),
}
ALL_KINDS_MASKER = Masker(PERSONAL_KINDS, salt="salt")


def mask_in_request(text, masker):
    """Mask `text` as a span attribute, which also exercises the serialized request prefilter."""
    request = build_export_request([build_span("step", {"note": text})])
    mask_request(request, masker)
    return request.resource_spans[0].scope_spans[0].spans[0].attributes[0].value.string_value


@pytest.mark.parametrize(
    ("template", "secret"), CREDENTIAL_CASES, ids=[template for template, _ in CREDENTIAL_CASES]
)
def test_credentials_are_masked_by_default_in_every_encoding(template, secret):
    for name, encode in ENCODERS.items():
        masked = mask_in_request(encode(template.format(secret)), Masker())
        assert secret[-5:] not in masked, name
        assert [match.is_credential for match in find_sensitive_data(masked)] == [True], name
        assert Masker().mask_text(masked) == masked
        if name in ("json", "json in json"):
            json.loads(masked)


@pytest.mark.parametrize(("kind", "value"), PERSONAL_DATA_CASES)
@pytest.mark.parametrize("template", ["{}", "Mine is {} OK.", "first\n{}", "号码{}谢谢"])
def test_personal_data_is_masked_only_when_enabled(kind, value, template):
    text = template.format(value)
    assert mask_in_request(text, Masker()) == text
    assert [(match.kind, match.text) for match in find_sensitive_data(text)] == [(kind, value)]
    for name, encode in ENCODERS.items():
        masked = mask_in_request(encode(text), ALL_KINDS_MASKER)
        assert [(match.kind, match.masked) for match in find_sensitive_data(masked)] == [
            (kind, True)
        ], name
    assert MARKER.sub("{}", ALL_KINDS_MASKER.mask_text(text)) == template


@pytest.mark.parametrize("text", NON_SENSITIVE_TEXTS)
def test_non_sensitive_text_is_unchanged(text):
    assert mask_in_request(text, ALL_KINDS_MASKER) == text


def test_default_masking_leaves_captured_requests_unchanged():
    for directory in CAPTURE_DIRECTORIES:
        for trace_spans in load_capture(directory)[0].values():
            request = build_export_request([proto for proto, _, _ in trace_spans])
            assert request.SerializeToString() == mask_request(request, Masker()), directory.name


def test_markers_are_equal_for_equal_value_and_salt():
    mask = ALL_KINDS_MASKER.mask_text
    assert mask("A@example.com") == mask("a@example.com") != mask("b@example.com")
    assert mask("4111 1111 1111 1111") == mask("4111111111111111")
    assert mask("a@example.com") != Masker(["email"], salt="other").mask_text("a@example.com")


def test_json_numbers_and_keys_are_masked_as_valid_json():
    payload = {"phone": 13800138000, "password": 1234, "a@example.com": 1, "tokens": 4111}
    masked = json.loads(ALL_KINDS_MASKER.mask_text(json.dumps(payload)))
    assert [MARKER.sub(r"\1", f"{key}={value}") for key, value in masked.items()] == [
        "phone=phone",
        "password=secret",
        "email=1",
        "tokens=4111",
    ]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text(max_size=30), st.text(max_size=30), st.sampled_from(list(ENCODERS.values())))
def test_values_are_masked_in_any_surrounding_text(before, after, encode):
    masked = mask_in_request(
        encode(f"{before} {FAKE_API_KEY} {after} user-17@example.com"), ALL_KINDS_MASKER
    )
    assert FAKE_API_KEY not in masked
    assert "user-17" not in masked
    assert ALL_KINDS_MASKER.mask_text(masked) == masked


def test_masked_values_never_reach_storage_export_or_index(project, admin):
    set_masking(admin, ["email", "phone"], [{"name": "customer", "pattern": r"客户\d{4}"}])
    text = f"{FAKE_API_KEY} user-17@example.com 客户4821"
    attributes = {
        "input.value": text,
        "llm.prompt_template.variables": json.dumps({"who": text}),
        "third.party": [{"deep": text}, text.encode()],
        "http.request.header.authorization": ["Basic c2hvcnQ="],
        "db.password": "plainwords",
        "contact": 13800138000,
        text: 1,
    }
    sensitive_span = build_span(text, attributes, error=text, trace_state=text)
    sensitive_span.events.add(name=text, attributes=build_key_values(attributes))
    sensitive_span.links.add(attributes=build_key_values(attributes))
    request = build_export_request([sensitive_span], attributes)
    request.resource_spans[0].scope_spans[0].scope.name = text
    ingest_request(project, request)
    ingest_request(project, build_logs_request(build_user_message_log(sensitive_span, text)))

    trace = Trace.objects.get()
    stored = b"".join(chunk.decompress_payload() for chunk in chunks.load_chunks([trace])[trace.pk])
    all_copies = (
        f"{stored.decode(errors='replace')} {export_otlp_json(trace)} "
        f"{Trace.objects.values().get()}"
    )
    for secret in (FAKE_API_KEY[-8:], "user-17", "户4821", "c2hvcnQ", "plainwords", "13800138000"):
        assert secret.lower() not in all_copies.lower()
    assert {match.kind for match in find_sensitive_data(trace.input)} == {
        "api_key",
        "email",
        "customer",
    }


def test_saved_rule_applies_immediately_and_only_to_its_project(project, other_project, admin):
    assert store_trace(project, "a@example.com").input == "a@example.com"
    set_masking(admin, ["email"], [])
    assert store_trace(project, "a@example.com").input.startswith("[masked:email:")
    assert store_trace(other_project, "a@example.com").input == "a@example.com"


def test_custom_rule_preserves_markers_and_token_counts(project, admin):
    set_masking(admin, [], [{"name": "digits", "pattern": r"(?i)\d{3}|mask"}])
    trace = store_trace(project, "[masked:email:123456789012] 555", tokens=(400, 40))
    assert (MARKER.sub(r"\1", trace.input), trace.input_tokens) == ("email digits", 400)


@pytest.mark.parametrize(
    ("name", "pattern", "reason"),
    [
        ("id", r"(?<=x)y", "look-arounds"),
        ("id", r"a)(b", "is invalid"),
        ("id", r"\d*", "empty text"),
        ("Id no", r"\d", "lower-case"),
        ("email", r"\d", "taken"),
    ],
)
def test_invalid_rule_is_rejected_with_reason(admin, name, pattern, reason):
    with pytest.raises(InputError, match=reason):
        set_masking(admin, [], [{"name": name, "pattern": pattern}])
