"""Add, change, test and remove OpenAI-compatible judges."""

import json
import time
from dataclasses import dataclass
from typing import Any

import httpx2
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError, RestrictedError

from evals.judges.remote.client import JudgeError
from evals.judges.remote.messages import build_object_schema, extract_json_object
from evals.scoring.models import Judge, JudgingSettings
from evals.scoring.pipeline.job_queue import resume_postponed_jobs
from evals.scoring.remote.dispatcher import send_chat
from evals.scoring.remote.usage import compute_call_cost
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import Conflict, InputError
from sluiceway.common.http_client import check_address

MAX_JUDGES = 50
FIELD_RANGES = {
    "timeout_seconds": (0.1, 600),
    "concurrency": (1, 128),
    "requests_per_minute": (1, 1_000_000),
    "input_price": (0, 100_000),
    "output_price": (0, 100_000),
}
EDITABLE_FIELDS = ("name", "api_key", *FIELD_RANGES)


@dataclass(frozen=True)
class JudgeProbeResult:
    works: bool
    message: str
    seconds: float | None = None
    structured_output: bool | None = None
    logprobs: bool | None = None


def add_judge(actor: Actor, **fields: Any) -> Judge:
    """Create a remote judge from `base_url`, `model`, `allow_private` and `EDITABLE_FIELDS`."""
    actor.require(Permission.ADMIN)
    judge = Judge(project=actor.project, **fields)
    if judge.allow_private and not actor.is_instance_admin:
        raise InputError("Only a signed-in instance admin can allow a private address.")
    if actor.rows(Judge).count() >= MAX_JUDGES:
        raise InputError(f"A project can have at most {MAX_JUDGES} judges.")
    if not judge.model.strip():
        raise InputError("model is required: use the name that the endpoint gives the model.")
    judge.base_url = judge.base_url.strip().rstrip("/").removesuffix("/chat/completions")
    check_address(judge.base_url, allow_private=judge.allow_private)
    url = httpx2.URL(judge.base_url)
    if not 0 <= (url.port or 0) < 2**16:
        raise InputError(f"The port in base_url must be from 1 to 65535; got {url.port!s:.20}.")
    if url.userinfo or b"key=" in url.query.lower():
        raise InputError(
            "base_url must not contain credentials. Put the key in api_key, which is encrypted."
        )
    with transaction.atomic():
        _validate_and_save(judge)
        log_change(actor, "added judge", judge, address=judge.base_url, model=judge.model)
    return judge


@transaction.atomic
def update_judge(actor: Actor, judge: Judge, **fields: Any) -> Judge:
    actor.require(Permission.ADMIN)
    _require_remote(judge)
    changed = {name: value for name, value in fields.items() if value != getattr(judge, name)}
    if changed.keys() - EDITABLE_FIELDS:
        raise InputError("A judge's base_url and model cannot be changed. Add another judge.")
    for name, value in changed.items():
        setattr(judge, name, value)
    _validate_and_save(judge)
    if changed:
        log_change(actor, "changed judge", judge, fields=sorted(changed))
        resume_postponed_jobs(judge.project_id)
    return judge


def _require_remote(judge: Judge) -> None:
    if not judge.is_remote:
        raise InputError("The local judge is built in, and has no settings.")


def _validate_and_save(judge: Judge) -> None:
    for name, (low, high) in FIELD_RANGES.items():
        value = getattr(judge, name)
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must be from {low:,} to {high:,}; got {value!s:.20}.")
    if (judge.input_price is None) != (judge.output_price is None):
        raise InputError("Set both prices (input_price and output_price), or neither.")
    judge.api_key = judge.api_key.strip()
    if not (judge.api_key.isascii() and judge.api_key.isprintable()):
        raise InputError("api_key must contain only printable ASCII characters. Copy it again.")
    budgeted = JudgingSettings.objects.filter(project=judge.project, daily_budget_usd__isnull=False)
    if budgeted.exists():
        require_price(judge)
    try:
        judge.clean_fields()
        with transaction.atomic():
            judge.save(update_fields=EDITABLE_FIELDS if judge.pk else None)
    except ValidationError as error:
        name, (message, *_) = next(iter(error.message_dict.items()))
        raise InputError(f"{name}: {message}") from None
    except IntegrityError:
        raise Conflict(f"There is already a judge named {judge.name!r}.") from None


def require_price(judge: Judge) -> None:
    if judge.is_remote and compute_call_cost(judge, 1, 1) is None:
        raise InputError(
            f"The price of {judge.model} is unknown, so the budget cannot limit judge {judge}. "
            "Set its input_price and output_price; use 0 for a self-hosted model."
        )


@transaction.atomic
def remove_judge(actor: Actor, judge: Judge) -> None:
    actor.require(Permission.ADMIN)
    _require_remote(judge)
    log_change(actor, "removed judge", judge)
    try:
        judge.delete()
    except RestrictedError, ProtectedError:
        raise Conflict(
            f"Judge {judge} has been used, so it cannot be deleted. You can remove its API key."
        ) from None


def probe_judge(actor: Actor, judge: Judge) -> JudgeProbeResult:
    """Send `judge` one small request, and detect again which parameters its endpoint accepts."""
    actor.require(Permission.ADMIN)
    _require_remote(judge)
    judge.refused_parameters = []
    expected_reply = json.dumps({"answer": "ready"})
    messages = [{"role": "user", "content": f"Reply with this JSON alone: {expected_reply}"}]
    schema = build_object_schema(answer={"type": "string"})
    start_time = time.monotonic()
    try:
        reply = send_chat(
            judge, messages, purpose="tests", cache=False, schema=schema, logprobs=True
        )
        extract_json_object(reply.text, "answer")
    except JudgeError as error:
        return JudgeProbeResult(False, str(error))
    seconds = time.monotonic() - start_time
    judge.gives_logprobs = bool(reply.tokens)
    judge.save(update_fields=["refused_parameters", "gives_logprobs"])
    resume_postponed_jobs(judge.project_id)
    scoring_method = (
        "weights scores by logprobs" if reply.tokens else "will sample, as there are no logprobs"
    )
    message = f"{judge} answered in {seconds:.1f} s. G-Eval {scoring_method}."
    has_structured_output = "response_format" not in judge.refused_parameters
    return JudgeProbeResult(True, message, seconds, has_structured_output, judge.gives_logprobs)
