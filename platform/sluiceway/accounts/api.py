"""The base API views: authenticated, scoped to one project, with a permission per HTTP method."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from django.db.models import Model, QuerySet
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, extend_schema_serializer
from rest_framework import exceptions, generics, serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sluiceway.accounts.access import Actor, Permission, get_user_projects
from sluiceway.accounts.models import User
from sluiceway.common.errors import InputError

AnySerializer = serializers.BaseSerializer[Any]


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """Ignores the `Accept` header, because each route has only one response type."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class _CursorPaginator(CursorPagination):
    page_size, max_page_size, page_size_query_param = 100, 1000, "limit"
    # The offset pages through rows with equal sort keys. With a cap, one page would repeat forever.
    offset_cutoff = 2**31


@extend_schema_serializer(many=False)
class _PageSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True)


class _ProjectSchema(AutoSchema):
    def get_response_serializers(self) -> Any:
        if self.method == "GET" and isinstance(self.view, ProjectListView):
            return build_page_serializer(self.view.get_serializer_class())
        return super().get_response_serializers()

    def get_override_parameters(self) -> list[Any]:
        description = "The project's slug, for signed-in users. An API key implies its project."
        common_parameters = [OpenApiParameter("project", description=description)]
        if isinstance(self.get_response_serializers(), _PageSerializer):
            common_parameters += [
                OpenApiParameter("limit", int, description="100 by default, and at most 1,000."),
                OpenApiParameter("cursor", description="From the previous response's `next` URL."),
            ]
        return [*common_parameters, *super().get_override_parameters()]


class ProjectAPIView(APIView):
    """An API key implies its project. A signed-in user selects one with `?project=SLUG`."""

    required_permissions: ClassVar[Mapping[str, Permission]]
    actor: Actor
    content_negotiation_class = IgnoreAcceptNegotiation
    schema: AutoSchema | None = _ProjectSchema()

    def check_permissions(self, request: Request) -> None:
        self.actor = _resolve_actor(request)
        method = "GET" if request.method == "HEAD" else str(request.method)
        if method not in self.required_permissions:
            raise exceptions.MethodNotAllowed(method)
        self.actor.require(self.required_permissions[method])

    def parse_request(self, serializer: type[AnySerializer], **options: Any) -> dict[str, Any]:
        """Validate and return the request body (for a GET, the query parameters)."""
        raw_data = self.request.query_params if self.request.method == "GET" else self.request.data
        bound_serializer = serializer(data=raw_data, context={"actor": self.actor}, **options)
        bound_serializer.is_valid(raise_exception=True)
        return dict(bound_serializer.validated_data)

    def paginate_rows(
        self, rows: QuerySet[Any], serializer: type[AnySerializer], ordering: str = "-pk"
    ) -> Response:
        """Return a response with `results` and `next`. The `limit` parameter sets the page size."""
        paginator = _CursorPaginator()
        paginator.ordering = (ordering, "-pk")
        try:
            page_rows = paginator.paginate_queryset(rows, self.request)
        except ValueError as error:
            raise InputError("The `cursor` parameter is not valid for this list.") from error
        results = serializer(page_rows, many=True, context={"actor": self.actor}).data
        return Response({"results": results, "next": paginator.get_next_link()})


# The generic views have no docstrings, which would become their subclasses' API descriptions.
# Subclasses set `queryset` and `serializer_class`; the actor restricts `queryset` to its project.
class ProjectListView[Row: Model](ProjectAPIView, generics.ListAPIView[Row]):
    ordering = "-pk"

    def get_queryset(self) -> QuerySet[Row]:
        return self.actor.rows(super().get_queryset())

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return self.paginate_rows(self.get_queryset(), self.get_serializer_class(), self.ordering)


class ProjectDetailView[Row: Model](ProjectAPIView, generics.RetrieveAPIView[Row]):
    def get_object(self) -> Row:
        """Fetch the row whose `lookup_field` equals the URL's only parameter, or raise 404."""
        [value] = self.kwargs.values()
        return self.actor.get(self.get_queryset(), **{self.lookup_field: value})


def build_page_serializer(serializer: type[AnySerializer]) -> AnySerializer:
    """Build the serializer that describes a `paginate_rows` response in the OpenAPI schema."""
    name = serializer.__name__.removesuffix("Serializer") + "Page"
    page: AnySerializer = type(name, (_PageSerializer,), {"results": serializer(many=True)})()
    return page


def _resolve_actor(request: Request) -> Actor:
    if isinstance(request.auth, Actor):
        return request.auth
    if not isinstance(request.user, User):
        raise exceptions.NotAuthenticated("Send the header `Authorization: Bearer KEY`.")
    if slug := request.query_params.get("project"):
        return Actor.for_user(request.user, slug)
    projects = list(get_user_projects(request.user)[:2])
    if len(projects) != 1:
        raise InputError("Specify the project with `?project=SLUG`.")
    return Actor.for_user(request.user, projects[0].slug)
