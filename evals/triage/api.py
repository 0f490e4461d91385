from dataclasses import asdict
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evals.audit.blinding import load_hidden_trace_pks, mark_verdicts_seen
from evals.triage import actions, queries, reviews, serializers
from evals.triage.models import FailureMode, Review
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, build_page_serializer
from traces.ids import parse_trace_id
from traces.models import Trace

TREND_DAYS = 30


class FailureModeListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "PATCH": Permission.REVIEW}

    @extend_schema(
        operation_id="failure_modes_list",
        parameters=[serializers.ModeQuerySerializer],
        responses=build_page_serializer(serializers.FailureModeSerializer),
    )
    def get(self, request: Request) -> Response:
        query_params = self.parse_request(serializers.ModeQuerySerializer)
        state_filter, sort = (
            queries.STATE_FILTERS[query_params.pop("state")],
            query_params.pop("sort"),
        )
        matching_modes = queries.find_modes(self.actor, **query_params).filter(state_filter)
        return self.paginate_rows(
            matching_modes, serializers.FailureModeSerializer, queries.ORDERINGS[sort]
        )

    @extend_schema(
        operation_id="failure_modes_edit_many",
        request=serializers.ModesEditSerializer,
        responses=serializers.FailureModeSerializer(many=True),
    )
    def patch(self, request: Request) -> Response:
        """Change the state or assignee of several modes. If one change fails, none is saved."""
        validated_data = self.parse_request(serializers.ModesEditSerializer)
        edited = actions.edit_modes(
            self.actor, validated_data["modes"], serializers.build_mode_edit(validated_data)
        )
        return Response(serializers.FailureModeSerializer(edited, many=True).data)


class FailureModeDetailView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "PATCH": Permission.REVIEW}

    @extend_schema(responses=serializers.ModeDetailSerializer)
    def get(self, request: Request, mode_id: int) -> Response:
        """Get a failure mode. For a merged mode, this returns the mode that it was merged into."""
        mode = queries.find_mode(self.actor, mode_id)
        details = {
            "examples": [trace.trace_id for trace in queries.load_examples(self.actor, mode)],
            "trend": queries.load_daily_counts([mode], TREND_DAYS)[mode.pk],
        }
        summary = asdict(queries.load_mode_summary(mode))
        return Response({**serializers.FailureModeSerializer(mode).data, **details, **summary})

    @extend_schema(
        request=serializers.ModeEditSerializer, responses=serializers.FailureModeSerializer
    )
    def patch(self, request: Request, mode_id: int) -> Response:
        mode = self.actor.get(FailureMode, pk=mode_id)
        validated_data = self.parse_request(serializers.ModeEditSerializer)
        [mode] = actions.edit_modes(
            self.actor,
            {mode.pk: validated_data["revision"]},
            serializers.build_mode_edit(validated_data),
        )
        return Response(serializers.FailureModeSerializer(mode).data)


class FailureModeMergeView(ProjectAPIView):
    required_permissions = {"POST": Permission.REVIEW}

    @extend_schema(request=serializers.MergeSerializer, responses=serializers.FailureModeSerializer)
    def post(self, request: Request) -> Response:
        validated_data = self.parse_request(serializers.MergeSerializer)
        merged = actions.merge_modes(self.actor, validated_data["modes"], validated_data["into"])
        return Response(serializers.FailureModeSerializer(merged).data)


class FailureModeActivityListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "POST": Permission.REVIEW}

    @extend_schema(responses=build_page_serializer(serializers.ModeActivitySerializer))
    def get(self, request: Request, mode_id: int) -> Response:
        mode = queries.find_mode(self.actor, mode_id)
        return self.paginate_rows(mode.activity.all(), serializers.ModeActivitySerializer)

    @extend_schema(
        request=serializers.CommentSerializer, responses={201: serializers.ModeActivitySerializer}
    )
    def post(self, request: Request, mode_id: int) -> Response:
        """Add a comment."""
        mode = queries.find_mode(self.actor, mode_id)
        comment = actions.add_comment(
            self.actor, mode, **self.parse_request(serializers.CommentSerializer)
        )
        return Response(serializers.ModeActivitySerializer(comment).data, status=201)


class FailureModeTraceListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(
        parameters=[serializers.OccurrenceQuerySerializer],
        responses=build_page_serializer(serializers.OccurrenceSerializer),
    )
    def get(self, request: Request, mode_id: int) -> Response:
        mode = queries.find_mode(self.actor, mode_id)
        occurrences = queries.query_visible_occurrences(self.actor).filter(mode=mode)
        if self.parse_request(serializers.OccurrenceQuerySerializer)["unreviewed"]:
            occurrences = occurrences.filter(opinion="")
        mark_verdicts_seen(self.actor)
        occurrences = occurrences.select_related("trace").defer("trace__words")
        return self.paginate_rows(occurrences, serializers.OccurrenceSerializer, "-start_time")


class TraceReviewListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "POST": Permission.REVIEW}

    @extend_schema(responses=build_page_serializer(serializers.ReviewSerializer))
    def get(self, request: Request, trace_id: str) -> Response:
        trace = self.actor.get(Trace, trace_id=parse_trace_id(trace_id))
        hidden = load_hidden_trace_pks(self.actor, [trace.pk])
        visible_reviews = Review.objects.filter(trace=trace).exclude(trace__in=hidden)
        return self.paginate_rows(visible_reviews, serializers.ReviewSerializer)

    @extend_schema(
        request=serializers.TraceDecisionSerializer, responses={201: serializers.ReceiptSerializer}
    )
    def post(self, request: Request, trace_id: str) -> Response:
        trace = self.actor.get(Trace, trace_id=parse_trace_id(trace_id))
        validated_data = self.parse_request(serializers.TraceDecisionSerializer)
        decision = serializers.build_review_decision(self.actor, validated_data)
        return Response(
            reviews.review_trace(self.actor, trace, decision, validated_data["seen"]), 201
        )


class ReviewUndoView(ProjectAPIView):
    required_permissions = {"POST": Permission.REVIEW}

    @extend_schema(request=None, responses=serializers.ReceiptSerializer)
    def post(self, request: Request, batch: UUID) -> Response:
        return Response(reviews.undo_reviews(self.actor, batch))


urlpatterns = [
    path("failure-modes", FailureModeListView.as_view()),
    path("failure-modes/merge", FailureModeMergeView.as_view()),
    path("failure-modes/<int:mode_id>", FailureModeDetailView.as_view()),
    path("failure-modes/<int:mode_id>/activity", FailureModeActivityListView.as_view()),
    path("failure-modes/<int:mode_id>/traces", FailureModeTraceListView.as_view()),
    path("traces/<str:trace_id>/reviews", TraceReviewListView.as_view()),
    path("reviews/<uuid:batch>/undo", ReviewUndoView.as_view()),
]
