from collections.abc import Callable
from functools import cache
from urllib.parse import unquote
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from frontend.errors import build_error_response
from sluiceway.common.exception_handler import RETRY_AFTER_SECONDS, describe_error

Handler = Callable[[HttpRequest], HttpResponse]

_get_time_zones = cache(available_timezones)


def cache_control_middleware(get_response: Handler) -> Handler:
    """Keep responses out of shared caches, unless the view sets its own `Cache-Control`."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def time_zone_middleware(get_response: Handler) -> Handler:
    """Activate the time zone in `?tz=`, or else the one in the browser's `tz` cookie."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if (requested_zone := request.GET.get("tz")) and requested_zone not in _get_time_zones():
            message = (
                "`tz` must be an IANA time zone name, such as Asia/Shanghai; "
                f"got {requested_zone!r:.80}."
            )
            return build_error_response(request, 400, message)
        zone_name = requested_zone or unquote(request.COOKIES.get("tz", ""))
        with timezone.override(zone_name if zone_name and zone_name in _get_time_zones() else None):
            return get_response(request)

    return middleware


class RequestErrorMiddleware:
    """Return a descriptive error response, not a 500, for invalid input or a database outage."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return build_error_response(request, 400, "The URL must not contain a NUL character.")
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (status_and_message := describe_error(error)):
            return None
        response = build_error_response(request, *status_and_message)
        if response.status_code == 503:
            response["Retry-After"] = RETRY_AFTER_SECONDS
        return response
