"""The non-OTLP endpoints that a Langfuse SDK calls while tracing: the key check, and scores."""

from typing import Any

import orjson
from rest_framework.request import Request
from rest_framework.response import Response

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.api import ProjectAPIView
from sluiceway.common.errors import InputError
from traces.feedback import NewFeedback, record_feedback
from traces.limits import MIB

MAX_SCORES_PER_REQUEST = 1000
MAX_SCORE_BODY_BYTES = 8 * MIB


class LangfuseProjectListView(ProjectAPIView):
    schema = None  # Langfuse documents these routes
    required_permissions = {"GET": Permission.INGEST}

    def get(self, request: Request) -> Response:
        project = {"id": self.actor.project.slug, "name": self.actor.project.name}
        return Response({"data": [project | {"organization": project, "metadata": {}}]})


class LangfuseScoreCreateView(ProjectAPIView):
    """Accepts a list of scores from SDK version 5, or a single score from the REST client."""

    schema = None
    required_permissions = {"POST": Permission.INGEST}

    def post(self, request: Request) -> Response:
        payload = _parse_body(request)
        if not isinstance(payload, list):
            return Response({"id": _record_score(self.actor, payload)})
        errors = [error for error in _record_scores(self.actor, payload) if error]
        if not errors:
            return Response({"message": "Accepted"}, status=202)
        counts = {"accepted": len(payload) - len(errors), "rejected": len(errors)}
        return Response(counts | {"errors": [{"message": error} for error in errors]}, status=207)


class LangfuseIngestionView(ProjectAPIView):
    """Accepts scores as events, from SDK versions 3 and 4."""

    schema = None
    required_permissions = {"POST": Permission.INGEST}

    def post(self, request: Request) -> Response:
        payload = _parse_body(request)
        events = payload.get("batch") if isinstance(payload, dict) else None
        if not isinstance(events, list) or not all(isinstance(event, dict) for event in events):
            raise InputError("The body must have a `batch` field with a list of event objects.")
        scores = [
            event.get("body") if event.get("type") == "score-create" else None for event in events
        ]
        response_body: dict[str, list[dict[str, Any]]] = {"successes": [], "errors": []}
        for event, error in zip(events, _record_scores(self.actor, scores), strict=True):
            event_result = {
                "id": event.get("id"),
                "status": 400 if error else 201,
                "message": error,
            }
            response_body["errors" if error else "successes"].append(event_result)
        return Response(response_body, status=207)


def _parse_body(request: Request) -> Any:
    try:
        return orjson.loads(request.stream.read(MAX_SCORE_BODY_BYTES) if request.stream else b"")
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"The body must be JSON of at most {MAX_SCORE_BODY_BYTES // MIB} MiB."
        ) from error


def _record_scores(actor: Actor, scores: list[Any]) -> list[str]:
    """Record `scores`, and return an error message for each one ("" on success)."""
    if len(scores) > MAX_SCORES_PER_REQUEST:
        raise InputError(
            f"The request has {len(scores)} scores; the maximum is {MAX_SCORES_PER_REQUEST}."
        )
    errors = []
    for score in scores:
        try:
            _record_score(actor, score)
            errors.append("")
        except InputError as error:
            errors.append(str(error))
    return errors


def _record_score(actor: Actor, score: Any) -> str:
    if not isinstance(score, dict) or not score.get("traceId") or not score.get("name"):
        raise InputError("A score must have `name` and `traceId`. Send traces over OTLP.")
    value = score.get("value")
    new_feedback = NewFeedback(
        trace_id=str(score["traceId"]),
        name=str(score["name"]),
        value=float(value) if isinstance(value, int | float) else None,
        label=value if isinstance(value, str) else "",
        comment=str(score.get("comment") or ""),
        span_id=str(score.get("observationId") or ""),
        key=str(score.get("id") or ""),
    )
    feedback = record_feedback(actor, new_feedback)
    return new_feedback.key or feedback.key
