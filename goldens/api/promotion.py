"""API views for trace promotion, candidates, coverage and trajectories."""

from dataclasses import asdict

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from goldens import candidates, promotion
from goldens.api.serializers import Serializer, serialize_case
from goldens.models import Candidate
from goldens.serialization import parse_document
from goldens.trajectories.constraints import Trajectory
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView
from sluiceway.common.json import StrictJSONParser
from traces.ids import parse_trace_id

OBJECT = OpenApiTypes.OBJECT


class PromoteSerializer(Serializer):
    trace_id = serializers.CharField()
    reference = serializers.JSONField(
        required=False, help_text="The correct answer. Any other case field may also be sent."
    )


class GoodTracesSerializer(Serializer):
    trace_ids = serializers.ListField(child=serializers.CharField(), min_length=1)


class TryTrajectorySerializer(Serializer):
    trajectory = serializers.DictField()
    trace_id = serializers.CharField(
        required=False, help_text="A trace to check first, even if it is not recent."
    )


class CaseProposalView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request, trace_id: str) -> Response:
        """Return the draft case that promoting this trace would create."""
        case = promotion.load_proposed_case(self.actor, parse_trace_id(trace_id))
        duplicates = promotion.find_near_duplicates(self.actor, case)
        return Response({"case": serialize_case(case), "near_duplicates": duplicates})


class TracePromotionView(ProjectAPIView):
    required_permissions = {"POST": Permission.EDIT_STANDARD}
    parser_classes = [StrictJSONParser]

    @extend_schema(request=PromoteSerializer, responses={201: OBJECT})
    def post(self, request: Request, name: str) -> Response:
        """Add a trace to the set's draft. Fields other than `trace_id` override the proposal."""
        trace_id = parse_trace_id(self.parse_request(PromoteSerializer)["trace_id"])
        corrections = dict(request.data)
        del corrections["trace_id"]
        case = promotion.promote_trace(self.actor, name, trace_id, corrections)
        duplicates = promotion.find_near_duplicates(self.actor, case)
        return Response({"case": serialize_case(case), "near_duplicates": duplicates}, 201)


class CandidateListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request) -> Response:
        """List draft cases for uncovered failure modes. To accept one, promote its trace."""
        results = [
            {
                "id": candidate.pk,
                "trace_id": candidate.trace_id,
                "question": candidate.question,
                "failure_mode": candidate.mode_id,
                "title": candidate.mode.title,
                "trace_count": candidate.mode.trace_count,
            }
            for candidate in candidates.query_open_candidates(self.actor)
        ]
        return Response({"results": results})


class CandidateDetailView(ProjectAPIView):
    required_permissions = {"DELETE": Permission.EDIT_STANDARD}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, candidate_id: int) -> Response:
        candidates.dismiss_candidate(self.actor, self.actor.get(Candidate, pk=candidate_id))
        return Response(status=204)


class GoldenCoverageView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request) -> Response:
        """Return the fraction of production failures whose failure mode has a golden case."""
        coverage = candidates.compute_coverage(self.actor.project)
        return Response(asdict(coverage) | {"share": coverage.share})


class TrajectoryProposalView(ProjectAPIView):
    required_permissions = {"POST": Permission.READ}

    @extend_schema(request=GoodTracesSerializer, responses=OBJECT)
    def post(self, request: Request) -> Response:
        """Propose constraints that all of these traces satisfy. Nothing is saved."""
        trace_ids = list(map(parse_trace_id, self.parse_request(GoodTracesSerializer)["trace_ids"]))
        trajectory = promotion.propose_constraints(self.actor, trace_ids)
        return Response(trajectory.model_dump(exclude_defaults=True))


class TrajectoryPreviewView(ProjectAPIView):
    required_permissions = {"POST": Permission.READ}

    @extend_schema(request=TryTrajectorySerializer, responses=OBJECT)
    def post(self, request: Request) -> Response:
        """Check which recent traces would pass these constraints. Nothing is saved."""
        validated_data = self.parse_request(TryTrajectorySerializer)
        source_trace_id = (
            parse_trace_id(validated_data["trace_id"]) if "trace_id" in validated_data else None
        )
        matches = promotion.match_recent_traces(
            self.actor, parse_document(Trajectory, validated_data["trajectory"]), source_trace_id
        )
        results = [
            {
                "trace_id": view.trace_id,
                "passed": match.passed,
                "violations": match.violations + match.undecided,
                "tool_selection_accuracy": match.selection_accuracy,
                "tool_parameter_accuracy": match.parameter_accuracy,
                "extra_calls": [call.name for call in match.extra_calls],
            }
            for view, match in matches
        ]
        return Response({"results": results})
