"""The decorator and helpers that project views share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.forms import BaseForm
from django.http import (
    HttpRequest,
    HttpResponseBase,
    HttpResponseNotAllowed,
    QueryDict,
    StreamingHttpResponse,
)
from django.utils.http import content_disposition_header

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import User
from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import write_csv

View = Callable[..., HttpResponseBase]


def get_signed_in_user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def project_view(
    get: Permission | None = None, *, post: Permission | None = None
) -> Callable[[View], View]:
    """Require the `get` or `post` permission, then call `view(request, actor, ...)`.

    A method with no permission given returns 405.
    """
    required_permissions = {
        method: permission for method, permission in (("GET", get), ("POST", post)) if permission
    }

    def decorate(view: View) -> View:
        @login_required
        @wraps(view)
        def wrapper(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            actor = Actor.for_user(get_signed_in_user(request), slug)
            vars(request)["actor"] = actor
            method = "GET" if request.method == "HEAD" else str(request.method)
            if method not in required_permissions:
                return HttpResponseNotAllowed(required_permissions)
            actor.require(required_permissions[method])
            return view(request, actor, **kwargs)

        return wrapper

    return decorate


def get_post_data(request: HttpRequest, button: str | None = None) -> QueryDict | None:
    """Return `request.POST` if the form was submitted, or else None.

    On a page with several forms, `button` is the name of this form's submit button.
    """
    is_submitted = request.method == "POST" and (button is None or button in request.POST)
    return request.POST if is_submitted else None


def is_htmx(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


@contextmanager
def capture_form_errors(form: BaseForm) -> Iterator[None]:
    """Add a raised `InputError` to `form`'s errors, so that the page keeps the user's input."""
    try:
        yield
    except InputError as error:
        form.add_error(None, str(error))


def build_csv_response(
    filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        write_csv(header, rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )
