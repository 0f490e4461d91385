"""API views for gate runs. The runner submits trials, and only the server computes the verdict."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from goldens.api.serializers import Serializer, build_query_parameter
from goldens.case_schema import MAX_TURNS
from goldens.criteria.standards import load_runnable_standard
from goldens.downloads import REPORT_FORMATS, build_report_download
from goldens.gate import reports, runs
from goldens.gate.cost_estimate import estimate_run_cost
from goldens.gate.history import query_runs
from goldens.gate.simulated_user import generate_user_turn
from goldens.models import GateRun, TrialExitReason
from goldens.serialization import to_json
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, ProjectListView

OBJECT = OpenApiTypes.OBJECT
MAX_TRIALS_PER_REQUEST = 1000


class NewGateRunSerializer(Serializer):
    criteria = serializers.CharField(max_length=80)
    release = serializers.CharField(default="", allow_blank=True, max_length=200)
    agent = serializers.CharField(default="", allow_blank=True, max_length=300)
    allow_side_effects = serializers.BooleanField(default=False)


class GateRunSerializer(Serializer):
    id = serializers.IntegerField()
    release = serializers.CharField()
    agent = serializers.CharField()
    started_at = serializers.DateTimeField()
    trials = serializers.IntegerField(source="trial_count")
    trials_per_case = serializers.IntegerField(source="standard.rules.table.trials")
    standard = serializers.SerializerMethodField()
    decision = serializers.SerializerMethodField()

    def get_standard(self, run: GateRun) -> dict[str, Any]:
        return reports.serialize_standard(run.standard)

    def get_decision(self, run: GateRun) -> str | None:
        return reports.get_decision(run)


class PlayedTrialSerializer(Serializer):
    case = serializers.CharField(max_length=200, trim_whitespace=False)
    number = serializers.IntegerField()
    trace_id = serializers.RegexField(r"\A[0-9a-f]{32}\Z")
    ending = serializers.ChoiceField(TrialExitReason.choices)
    detail = serializers.CharField(default="", allow_blank=True, max_length=4000)
    spans = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=10**9)
    spans_missing = serializers.BooleanField(default=False)
    agent_ms = serializers.FloatField(min_value=0, max_value=1e12)
    user_cost_usd = serializers.FloatField(default=0, allow_null=True, min_value=0, max_value=1e9)


class PlayedTrialsSerializer(Serializer):
    trials = serializers.ListField(child=PlayedTrialSerializer(), max_length=MAX_TRIALS_PER_REQUEST)
    settle_seconds = serializers.FloatField(default=0, min_value=0, max_value=600)
    wait_seconds = serializers.FloatField(default=15, min_value=0, max_value=600)
    unseen = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=4000,
        help_text=(
            "A description of work by the agent that no trace records. "
            "If set, the traces of all trials in the run are treated as incomplete."
        ),
    )


class SpokenSerializer(Serializer):
    role = serializers.ChoiceField(["user", "assistant"])
    content = serializers.CharField(allow_blank=True)


class UserTurnSerializer(Serializer):
    case = serializers.CharField(max_length=200, trim_whitespace=False)
    messages = serializers.ListField(child=SpokenSerializer(), max_length=2 * MAX_TURNS)


class ReportPartSerializer(Serializer):
    offset = serializers.IntegerField(default=0, min_value=0)
    limit = serializers.IntegerField(default=reports.CASES_PER_PAGE, min_value=1, max_value=1000)


class BaseGateRunView(ProjectAPIView):
    def load_run(self, run_id: int) -> GateRun:
        return self.actor.get(query_runs(), pk=run_id)


class GateCostEstimateView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(
        parameters=[build_query_parameter("criteria", "The name of the criteria table.")],
        responses=OBJECT,
    )
    def get(self, request: Request) -> Response:
        """Return the table's active standard and the estimated cost of one run."""
        standard = load_runnable_standard(self.actor, request.query_params.get("criteria", ""))
        return Response(
            {"standard": reports.serialize_standard(standard), "cost": estimate_run_cost(standard)}
        )


class GateRunListView(ProjectListView[GateRun]):
    required_permissions = {"GET": Permission.READ_STANDARD, "POST": Permission.RUN_GATE}
    queryset = query_runs()
    serializer_class = GateRunSerializer

    @extend_schema(request=NewGateRunSerializer, responses={201: GateRunSerializer})
    def post(self, request: Request) -> Response:
        run = runs.start_run(self.actor, **self.parse_request(NewGateRunSerializer))
        return Response(GateRunSerializer(run).data, 201)


class GateRunDetailView(BaseGateRunView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request, run_id: int) -> Response:
        """Return the run's progress, and its report once it has a verdict."""
        run = self.load_run(run_id)
        report = reports.build_report(self.actor, run) if reports.get_decision(run) else None
        progress = {"measured": runs.count_measured_trials(run), "report": report}
        return Response(GateRunSerializer(run).data | progress)


class GateRunCaseListView(BaseGateRunView):
    required_permissions = {"GET": Permission.RUN_GATE}

    @extend_schema(responses={(200, "application/x-ndjson"): str})
    def get(self, request: Request, run_id: int) -> HttpResponse:
        lines = (to_json(case) + "\n" for case in runs.load_runner_cases(self.load_run(run_id)))
        return HttpResponse(lines, "application/x-ndjson; charset=utf-8")


class GateTrialListView(BaseGateRunView):
    required_permissions = {"POST": Permission.RUN_GATE}

    @extend_schema(request=PlayedTrialsSerializer, responses={204: None})
    def post(self, request: Request, run_id: int) -> Response:
        validated_data = self.parse_request(PlayedTrialsSerializer)
        trials = [runs.TrialSubmission(**trial) for trial in validated_data.pop("trials")]
        runs.add_trials(self.actor, self.load_run(run_id), trials, **validated_data)
        return Response(status=204)


class SimulatedUserTurnView(BaseGateRunView):
    required_permissions = {"POST": Permission.RUN_GATE}

    @extend_schema(request=UserTurnSerializer, responses=OBJECT)
    def post(self, request: Request, run_id: int) -> Response:
        """Return the simulated user's next `message` (null when it is done) and `cost_usd`."""
        validated_data = self.parse_request(UserTurnSerializer)
        return Response(
            generate_user_turn(
                self.actor,
                self.load_run(run_id),
                validated_data["case"],
                validated_data["messages"],
            )
        )


class GateRunCloseView(BaseGateRunView):
    required_permissions = {"POST": Permission.RUN_GATE}

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, run_id: int) -> Response:
        """Close the run. Trials that are missing or not yet evaluated count as unscored."""
        runs.close_run(self.actor, self.load_run(run_id))
        return Response(status=204)


class GateReportView(BaseGateRunView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(
        parameters=[
            ReportPartSerializer,
            build_query_parameter("as", f"One of {', '.join(REPORT_FORMATS)}."),
        ],
        responses={200: OBJECT, (200, "text/markdown"): str, (200, "application/xml"): str},
    )
    def get(self, request: Request, run_id: int) -> HttpResponse:
        report = reports.build_report(
            self.actor, self.load_run(run_id), **self.parse_request(ReportPartSerializer)
        )
        return build_report_download(report, request.query_params.get("as", "json"))


class GateRunAuditView(BaseGateRunView):
    required_permissions = {"POST": Permission.RUN_GATE}

    @extend_schema(request=None, responses=OBJECT)
    def post(self, request: Request, run_id: int) -> Response:
        """Send a sample of the run's verdicts to the blind audit."""
        return Response({"drawn": reports.sample_run_for_audit(self.actor, self.load_run(run_id))})
