from typing import Any

from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from evals.audit import csv_io, labelling, plans, queries, replays, report, serializers
from evals.audit.item_sampling import drain_pending_verdicts
from evals.audit.labelling import LabelSubmission, QueueScope
from evals.audit.models import Audit, LabelSource, Replay
from evals.scoring.actions.judge_runs import cancel_run
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, ProjectDetailView, build_page_serializer
from sluiceway.common.tabular_files import MAX_FILE_BYTES, write_csv

OBJECT = OpenApiTypes.OBJECT


class AuditQueueBaseView(ProjectAPIView):
    def parse_scope(self, validated_data: dict[str, Any]) -> QueueScope:
        drain_pending_verdicts(self.actor.project.pk)
        if validated_data["evaluator"]:
            self.actor.get(Evaluator, name=validated_data["evaluator"])
        return QueueScope(
            validated_data["evaluator"], validated_data["run"], validated_data["overall"]
        )


class AuditItemListView(AuditQueueBaseView):
    required_permissions = {"GET": Permission.AUDIT}

    @extend_schema(
        parameters=[serializers.AuditScopeSerializer],
        responses=build_page_serializer(serializers.BlindItemSerializer),
    )
    def get(self, request: Request) -> Response:
        """List the audit items that you can label, in random order."""
        validated_data = self.parse_request(serializers.AuditScopeSerializer)
        items = labelling.get_available_items(
            self.actor, self.parse_scope(validated_data), validated_data["labeller"]
        )
        return self.paginate_rows(
            items.select_evaluator(), serializers.BlindItemSerializer, ordering="pk"
        )


class AuditItemClaimView(AuditQueueBaseView):
    required_permissions = {"POST": Permission.AUDIT}

    @extend_schema(
        request=serializers.AuditScopeSerializer,
        responses={200: serializers.BlindItemSerializer, 204: None},
    )
    def post(self, request: Request) -> Response:
        """Claim the next audit item. It is reserved for you for 30 minutes."""
        validated_data = self.parse_request(serializers.AuditScopeSerializer)
        items = labelling.claim_items(
            self.actor, self.parse_scope(validated_data), name=validated_data["labeller"]
        )
        return (
            Response(serializers.BlindItemSerializer(items[0]).data)
            if items
            else Response(status=204)
        )


class AuditExportView(AuditQueueBaseView):
    required_permissions = {"POST": Permission.AUDIT}

    @extend_schema(request=serializers.AuditExportSerializer, responses={(200, "text/csv"): str})
    def post(self, request: Request) -> StreamingHttpResponse:
        """Export pending items as CSV. With `take`, export and reserve that many for a week."""
        validated_data = self.parse_request(serializers.AuditExportSerializer)
        rows = csv_io.export_rows(
            self.actor,
            self.parse_scope(validated_data),
            take=validated_data["take"],
            name=validated_data["labeller"],
        )
        lines = write_csv(csv_io.EXPORT_COLUMNS, rows)
        return StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8")


class AuditImportView(ProjectAPIView):
    required_permissions = {"POST": Permission.AUDIT}
    parser_classes = [MultiPartParser]

    @extend_schema(request=serializers.AuditImportSerializer, responses=OBJECT)
    def post(self, request: Request) -> Response:
        validated_data = self.parse_request(serializers.AuditImportSerializer)
        data = validated_data["file"].read(MAX_FILE_BYTES + 1)
        result = csv_io.import_labels(self.actor, data, name=validated_data["labeller"])
        return Response(vars(result) | {"summary": str(result)})


class AuditLabelCreateView(ProjectAPIView):
    required_permissions = {"POST": Permission.AUDIT}

    @extend_schema(request=serializers.AuditAnswersSerializer, responses=OBJECT)
    def post(self, request: Request) -> Response:
        validated_data = self.parse_request(serializers.AuditAnswersSerializer)
        answers = [LabelSubmission(**answer) for answer in validated_data["labels"]]
        result = labelling.label_items(
            self.actor,
            answers,
            source=LabelSource.API,
            name=validated_data["labeller"],
            ruling=validated_data["ruling"],
        )
        return Response(result)


class AuditLabelUndoView(ProjectAPIView):
    required_permissions = {"POST": Permission.AUDIT}

    @extend_schema(request=None, responses=serializers.BlindItemSerializer)
    def post(self, request: Request) -> Response:
        """Undo your latest label. You must be signed in and not have viewed the verdict since."""
        return Response(serializers.BlindItemSerializer(labelling.undo_label(self.actor)).data)


class AuditDisputeListView(ProjectAPIView):
    required_permissions = {"GET": Permission.AUDIT}

    @extend_schema(responses=build_page_serializer(serializers.DisputeSerializer))
    def get(self, request: Request) -> Response:
        return self.paginate_rows(
            queries.get_disputed_items(self.actor), serializers.DisputeSerializer, "pk"
        )


class AuditPlanListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ, "PUT": Permission.ADMIN}

    @extend_schema(responses=serializers.AuditPlanSerializer(many=True))
    def get(self, request: Request) -> Response:
        stored_plans = list(plans.load_plans(self.actor.project.pk).values())
        return Response(serializers.AuditPlanSerializer(stored_plans, many=True).data)

    @extend_schema(
        request=serializers.AuditPlanSerializer, responses=serializers.AuditPlanSerializer
    )
    def put(self, request: Request) -> Response:
        """Set an evaluator's audit plan, or the project's default if `evaluator` is omitted."""
        validated_data = self.parse_request(serializers.AuditPlanSerializer)
        name = validated_data.pop("evaluator")
        plan = plans.set_plan(
            self.actor, name and self.actor.get(Evaluator, name=name), **validated_data
        )
        return Response(serializers.AuditPlanSerializer(plan).data)


class AuditPlanDetailView(ProjectAPIView):
    required_permissions = {"DELETE": Permission.ADMIN}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        plans.delete_evaluator_plan(self.actor, self.actor.get(Evaluator, name=name))
        return Response(status=204)


class CurrentAuditReportView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request) -> Response:
        """Get the report on each evaluator's newest version, keyed by evaluator name."""
        drain_pending_verdicts(self.actor.project.pk)
        return Response(report.load_current_reports(self.actor))


class AuditReportListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OBJECT, operation_id="audit_reports_list")
    def get(self, request: Request) -> Response:
        """List the reports on every evaluator version and on the overall verdict."""
        drain_pending_verdicts(self.actor.project.pk)
        return Response({"results": report.load_reports(self.actor)})


class AuditReportDetailView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request, audit_id: int) -> Response:
        audit = self.actor.get(Audit, pk=audit_id)
        details = {
            "experts": report.load_expert_agreement(audit),
            "diagnoses": report.load_diagnosis_matrix(self.actor, audit),
            "proposal": audit.version and replays.compute_threshold_proposal(audit),
            "replays": serializers.ReplaySerializer(
                replays.load_recent_replays(audit), many=True
            ).data,
        }
        return Response(vars(report.load_reports(self.actor, pk=audit.pk)[0]) | details)


class LabelledItemListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ}

    @extend_schema(
        parameters=[serializers.MatrixCellSerializer],
        responses=build_page_serializer(serializers.LabelledItemSerializer),
    )
    def get(self, request: Request, audit_id: int) -> Response:
        audit, cell_filter = (
            self.actor.get(Audit, pk=audit_id),
            self.parse_request(serializers.MatrixCellSerializer),
        )
        items = queries.get_labelled_items(self.actor, audit, **cell_filter)
        return self.paginate_rows(items, serializers.LabelledItemSerializer, ordering="pk")


def _build_version_response(version: EvaluatorVersion) -> Response:
    return Response({"evaluator": version.evaluator.name, "version": version.number})


class AuditThresholdView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=serializers.AuditThresholdSerializer, responses=OBJECT)
    def post(self, request: Request, audit_id: int) -> Response:
        audit = self.actor.get(Audit, pk=audit_id)
        validated_data = self.parse_request(serializers.AuditThresholdSerializer)
        return _build_version_response(replays.adopt_threshold(self.actor, audit, **validated_data))


class ReplayCreateView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=serializers.NewReplaySerializer, responses=serializers.ReplaySerializer)
    def post(self, request: Request, audit_id: int) -> Response:
        audit, validated_data = (
            self.actor.get(Audit, pk=audit_id),
            self.parse_request(serializers.NewReplaySerializer),
        )
        if "judge" in validated_data:
            validated_data["judge"] = self.actor.get(Judge, name=validated_data["judge"])
        create_replay = (
            replays.plan_replay if validated_data.pop("dry_run") else replays.start_replay
        )
        return Response(
            serializers.ReplaySerializer(create_replay(self.actor, audit, **validated_data)).data
        )


class ReplayDetailView(ProjectDetailView[Replay]):
    required_permissions = {"GET": Permission.READ, "DELETE": Permission.ADMIN}
    queryset = Replay.objects.all()
    serializer_class = serializers.ReplaySerializer

    @extend_schema(responses={204: None})
    def delete(self, request: Request, replay_id: int) -> Response:
        """Cancel a running replay."""
        cancel_run(self.actor, self.get_object())
        return Response(status=204)


class ReplayAdoptView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=None, responses=OBJECT)
    def post(self, request: Request, replay_id: int) -> Response:
        return _build_version_response(
            replays.adopt_replay(self.actor, self.actor.get(Replay, pk=replay_id))
        )


urlpatterns = [
    path("audit/items", AuditItemListView.as_view()),
    path("audit/next", AuditItemClaimView.as_view()),
    path("audit/export", AuditExportView.as_view()),
    path("audit/import", AuditImportView.as_view()),
    path("audit/labels", AuditLabelCreateView.as_view()),
    path("audit/undo", AuditLabelUndoView.as_view()),
    path("audit/disputes", AuditDisputeListView.as_view()),
    path("audit/plans", AuditPlanListView.as_view()),
    path("audit/plans/<slug:name>", AuditPlanDetailView.as_view()),
    path("audit/report", CurrentAuditReportView.as_view()),
    path("audit/reports", AuditReportListView.as_view()),
    path("audit/reports/<int:audit_id>", AuditReportDetailView.as_view()),
    path("audit/reports/<int:audit_id>/items", LabelledItemListView.as_view()),
    path("audit/reports/<int:audit_id>/threshold", AuditThresholdView.as_view()),
    path("audit/reports/<int:audit_id>/replays", ReplayCreateView.as_view()),
    path("audit/replays/<int:replay_id>", ReplayDetailView.as_view()),
    path("audit/replays/<int:replay_id>/adopt", ReplayAdoptView.as_view()),
]
