"""Error responses: an HTML page for a browser, JSON with `detail` for the API and for htmx."""

from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from frontend.decorators import is_htmx


def build_error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith(("/api/", "/v1/")) or is_htmx(request):
        return JsonResponse({"detail": message}, status=status)
    # Render without the request, so that no context processor queries the database.
    title = "That didn't work" if status == 400 else HTTPStatus(status).phrase.capitalize()
    context = {"title": title, "message": message}
    return HttpResponse(render_to_string("error.html", context), status=status)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        message = "The Host header is not allowed. Set SLUICEWAY_PUBLIC_URL to this server's URL."
        return build_error_response(request, 400, message)
    return build_error_response(request, 400, "The request is malformed or too large.")


def handle_forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response(request, 403, str(exception) or "Your role doesn't allow this.")


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    has_message = type(exception) is Http404 and exception.args
    return build_error_response(request, 404, str(exception) if has_message else "Not found.")


def handle_server_error(request: HttpRequest) -> HttpResponse:
    return build_error_response(
        request, 500, "Internal server error. See the server's log for the cause."
    )
