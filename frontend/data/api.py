"""API views for masking, retention, erasure, prices and bulk export."""

from django.http import StreamingHttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.traces.filters import load_matching_traces, validate_filter_names
from frontend.traces.serializers import FILTER_PARAMETERS
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, build_page_serializer
from traces import erasure, masking_policy, price_overrides, retention
from traces.export import export_otlp_lines
from traces.masking.patterns import PERSONAL_KINDS
from traces.models import Price

JSON_LINES_CONTENT_TYPE = "application/jsonl"


class MaskingRuleSerializer(serializers.Serializer[None]):
    name = serializers.CharField()
    pattern = serializers.CharField(trim_whitespace=False, help_text="In RE2's syntax.")


class MaskingSerializer(serializers.Serializer[None]):
    kinds = serializers.ListField(child=serializers.ChoiceField(list(PERSONAL_KINDS)))
    rules = serializers.ListField(child=MaskingRuleSerializer())


class MaskingTrialSerializer(MaskingSerializer):
    sample = serializers.CharField(max_length=masking_policy.MAX_SAMPLE_CHARACTERS)


class MaskedSerializer(serializers.Serializer[None]):
    masked = serializers.CharField()


class MaskingView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN, "PUT": Permission.ADMIN}

    @extend_schema(responses=MaskingSerializer)
    def get(self, request: Request) -> Response:
        policy = masking_policy.load_data_policy(self.actor)
        return Response({"kinds": policy.masked_kinds, "rules": policy.masking_rules})

    @extend_schema(request=MaskingSerializer, responses=MaskingSerializer)
    def put(self, request: Request) -> Response:
        """Replace the rules. Credentials are always masked."""
        masking_policy.set_masking(self.actor, **self.parse_request(MaskingSerializer))
        return self.get(request)


class MaskingPreviewView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=MaskingTrialSerializer, responses=MaskedSerializer)
    def post(self, request: Request) -> Response:
        """Preview the masking rules on sample text. Nothing is saved."""
        masked = masking_policy.preview_masking(
            self.actor, **self.parse_request(MaskingTrialSerializer)
        )
        return Response({"masked": masked})


class RetentionSerializer(serializers.Serializer[None]):
    days = serializers.IntegerField(
        min_value=1,
        max_value=retention.MAX_RETENTION_DAYS,
        allow_null=True,
        help_text="Null keeps traces indefinitely.",
    )
    traces = serializers.IntegerField(read_only=True)
    oldest = serializers.DateTimeField(read_only=True, allow_null=True)
    span_bytes = serializers.IntegerField(read_only=True)


class RetentionView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN, "PUT": Permission.ADMIN}

    @extend_schema(responses=RetentionSerializer)
    def get(self, request: Request) -> Response:
        days = masking_policy.load_data_policy(self.actor).retention_days
        return Response({"days": days} | vars(retention.load_storage_usage(self.actor)))

    @extend_schema(request=RetentionSerializer, responses=RetentionSerializer)
    def put(self, request: Request) -> Response:
        retention.set_retention(self.actor, **self.parse_request(RetentionSerializer))
        return self.get(request)


class ErasureSerializer(serializers.Serializer[None]):
    trace_id = serializers.CharField(required=False)
    session_id = serializers.CharField(required=False, max_length=2000, trim_whitespace=False)
    user_id = serializers.CharField(required=False, max_length=2000, trim_whitespace=False)
    dry_run = serializers.BooleanField(default=False, help_text="Only count the traces.")


class SurvivorSerializer(serializers.Serializer[None]):
    label = serializers.CharField()  # type: ignore[assignment]
    url = serializers.CharField()


class ErasureReportSerializer(serializers.Serializer[None]):
    traces = serializers.IntegerField()
    survivors = SurvivorSerializer(many=True, help_text="Golden cases that still contain the data.")


class ErasureView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=ErasureSerializer, responses=ErasureReportSerializer)
    def post(self, request: Request) -> Response:
        """Erase one trace, session or user, with everything derived from it. Can't be undone."""
        subject = self.parse_request(ErasureSerializer)
        if subject.pop("dry_run"):
            return Response(
                erasure.ErasureReport(erasure.plan_erasure(self.actor, **subject)[1].count())
            )
        return Response(erasure.erase_traces(self.actor, **subject))


class PriceSerializer(serializers.ModelSerializer[Price]):
    class Meta:
        model = Price
        fields = ["id", "model", "input", "output", "cache_read", "cache_write"]


class PriceListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "POST": Permission.ADMIN}

    @extend_schema(responses=build_page_serializer(PriceSerializer))
    def get(self, request: Request) -> Response:
        return self.paginate_rows(self.actor.rows(Price), PriceSerializer, ordering="model")

    @extend_schema(request=PriceSerializer, responses=PriceSerializer)
    def post(self, request: Request) -> Response:
        """Set a model's price, in US dollars per million tokens."""
        price = price_overrides.set_price(self.actor, **self.parse_request(PriceSerializer))
        return Response(PriceSerializer(price).data)


class PriceDetailView(ProjectAPIView):
    required_permissions = {"DELETE": Permission.ADMIN}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, price_id: int) -> Response:
        price_overrides.remove_price(self.actor, price_id)
        return Response(status=204)


class TraceExportView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(
        parameters=FILTER_PARAMETERS,
        responses={(200, JSON_LINES_CONTENT_TYPE): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Export traces as lines of OTLP JSON, newest first. Accepts the filters of `/traces`."""
        validate_filter_names(request.query_params)
        return StreamingHttpResponse(
            export_otlp_lines(load_matching_traces(self.actor, request.query_params)),
            content_type=JSON_LINES_CONTENT_TYPE,
            headers={"Content-Disposition": content_disposition_header(True, "traces.jsonl")},
        )


urlpatterns = [
    path("masking", MaskingView.as_view()),
    path("masking/try", MaskingPreviewView.as_view()),
    path("retention", RetentionView.as_view()),
    path("erasures", ErasureView.as_view()),
    path("prices", PriceListView.as_view()),
    path("prices/<int:price_id>", PriceDetailView.as_view()),
    path("export", TraceExportView.as_view()),
]
