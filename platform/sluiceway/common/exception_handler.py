"""Map client errors and database outages to HTTP status codes and messages."""

import logging
from typing import Any

from django.core.exceptions import ValidationError as ModelValidationError
from django.db import DataError, InterfaceError, OperationalError
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response

from sluiceway.common.errors import InputError

logger = logging.getLogger(__name__)

RETRY_AFTER_SECONDS = 2


def describe_error(error: Exception) -> tuple[int, str] | None:
    """Return the status and message for an expected failure, or None for a bug."""
    if isinstance(error, InputError):
        return error.status, str(error)
    if isinstance(error, ModelValidationError):
        return 400, " ".join(error.messages)
    if isinstance(error, DataError):
        return 400, f"That value can't be stored: {str(error).splitlines()[0]}"
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("The database is unavailable: %s", str(error).partition("\n")[0])
        return 503, "The database is unavailable. Try again shortly."
    return None


def handle_api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return an error response with a readable `detail`. A validation error adds `fields`."""
    from rest_framework.views import exception_handler

    if isinstance(error, ValidationError):
        return Response(
            {"detail": _format_validation_errors(error.detail), "fields": error.detail}, status=400
        )
    if description := describe_error(error):
        status, message = description
        headers = {"Retry-After": str(RETRY_AFTER_SECONDS)} if status == 503 else None
        return Response({"detail": message}, status=status, headers=headers)
    return exception_handler(error, context)


def _format_validation_errors(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(
            _format_validation_errors(value)
            if name == "non_field_errors"
            else f"{name}: {_format_validation_errors(value)}"
            for name, value in detail.items()
        )
    return (
        " ".join(filter(None, map(_format_validation_errors, detail)))
        if isinstance(detail, list)
        else detail
    )
