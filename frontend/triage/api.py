from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evals.triage.reviews import review_traces
from evals.triage.serializers import DecisionSerializer, ReceiptSerializer, build_review_decision
from frontend.traces.filters import load_matching_traces, validate_filter_names
from frontend.traces.serializers import FILTER_PARAMETERS
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView


class BulkReviewView(ProjectAPIView):
    required_permissions = {"POST": Permission.REVIEW}

    @extend_schema(
        parameters=FILTER_PARAMETERS, request=DecisionSerializer, responses={201: ReceiptSerializer}
    )
    def post(self, request: Request) -> Response:
        """Review every trace that matches the query, which takes the filters of `GET /traces`."""
        decision = build_review_decision(self.actor, self.parse_request(DecisionSerializer))
        validate_filter_names(request.query_params)
        traces = load_matching_traces(self.actor, request.query_params)
        return Response(review_traces(self.actor, traces, decision), status=201)


urlpatterns = [path("reviews", BulkReviewView.as_view())]
