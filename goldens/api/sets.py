"""API views for golden sets, their drafts and their versions."""

from dataclasses import asdict
from itertools import islice

from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from goldens import set_actions, set_queries
from goldens.api.serializers import (
    Serializer,
    build_query_parameter,
    build_reason_field,
    serialize_case,
    serialize_proposal,
)
from goldens.case_schema import parse_case
from goldens.criteria.standards import load_pending_standards
from goldens.downloads import build_set_download
from goldens.gate.history import load_case_history
from goldens.models import GoldenSet, GoldenVersion
from goldens.redaction import query_pending_redactions, redact_case
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, build_page_serializer
from sluiceway.common.errors import InputError
from sluiceway.common.json import StrictJSONParser
from sluiceway.common.tabular_files import MAX_FILE_BYTES

OBJECT = OpenApiTypes.OBJECT
VERSION_PARAMETER = build_query_parameter("version", "A version number, `latest` or `draft`.")


class GoldenSetSerializer(Serializer):
    name = serializers.CharField(max_length=80)
    version = serializers.IntegerField(read_only=True, allow_null=True, source="newest")
    draft_cases = serializers.IntegerField(read_only=True)


class GoldenVersionSerializer(Serializer):
    number = serializers.IntegerField()
    digest = serializers.CharField()
    cases = serializers.IntegerField(source="case_count")
    author = serializers.CharField()
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


class PublishSerializer(Serializer):
    reason = build_reason_field()


class RedactSerializer(Serializer):
    id = serializers.CharField(max_length=200)
    reason = serializers.CharField()


class CasePageSerializer(Serializer):
    version = serializers.CharField(default=set_queries.DRAFT)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=10**9)
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class DiffSerializer(Serializer):
    old = serializers.CharField(default=set_queries.LATEST)
    new = serializers.CharField(default=set_queries.DRAFT)
    content = serializers.BooleanField(
        default=False, help_text="Include the old and new content of each case."
    )


class BaseGoldenSetView(ProjectAPIView):
    parser_classes = [StrictJSONParser]

    def load_golden_set(self, name: str) -> GoldenSet:
        return self.actor.get(GoldenSet, name=name)

    def load_version(self, name: str, number: int) -> GoldenVersion:
        return self.actor.get(GoldenVersion, golden_set__name=name, number=number)


class GoldenSetListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ_STANDARD, "POST": Permission.EDIT_STANDARD}

    @extend_schema(responses=build_page_serializer(GoldenSetSerializer))
    def get(self, request: Request) -> Response:
        return self.paginate_rows(set_queries.query_sets(self.actor), GoldenSetSerializer, "name")

    @extend_schema(request=GoldenSetSerializer, responses={201: GoldenSetSerializer})
    def post(self, request: Request) -> Response:
        golden_set = set_actions.get_or_create_set(
            self.actor, self.parse_request(GoldenSetSerializer)["name"]
        )
        return Response(
            GoldenSetSerializer(set_queries.query_sets(self.actor).get(pk=golden_set.pk)).data, 201
        )


class GoldenSetImportView(BaseGoldenSetView):
    required_permissions = {"POST": Permission.EDIT_STANDARD}

    @extend_schema(
        request={"application/octet-stream": OpenApiTypes.BINARY},
        parameters=[
            build_query_parameter(
                "replace", "Also remove draft cases that are not in the file.", bool
            )
        ],
        responses=OBJECT,
    )
    def post(self, request: Request, name: str) -> Response:
        """Import a JSON Lines or CSV file, sent as the request body.

        If a row is invalid, the error names its line and nothing is imported.
        """
        replace = request.query_params.get("replace", "").lower() in ("true", "1")
        data = request.stream.read(MAX_FILE_BYTES + 1) if request.stream else b""
        return Response(set_actions.import_cases(self.actor, name, data, replace=replace))


class GoldenSetExportView(BaseGoldenSetView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(
        parameters=[VERSION_PARAMETER, build_query_parameter("as", "`jsonl` or `csv`.")],
        responses={(200, "application/x-ndjson"): str, (200, "text/csv"): str},
    )
    def get(self, request: Request, name: str) -> HttpResponse:
        query_params = request.query_params
        label, file_format = (
            query_params.get("version", set_queries.LATEST),
            query_params.get("as", "jsonl"),
        )
        return build_set_download(self.load_golden_set(name), label, file_format)


class GoldenSetPublishView(BaseGoldenSetView):
    required_permissions = {"POST": Permission.EDIT_STANDARD}

    @extend_schema(request=PublishSerializer, responses={200: OBJECT, 201: OBJECT})
    def post(self, request: Request, name: str) -> Response:
        """Publish the draft. `pending` lists relaxed standards that now await approval."""
        golden_set = self.load_golden_set(name)
        version, created = set_actions.publish_version(
            self.actor, golden_set, **self.parse_request(PublishSerializer)
        )
        proposals = [
            standard
            for standard in load_pending_standards(self.actor)
            if standard.version_id == version.pk
        ]
        extra = {"created": created, "pending": list(map(serialize_proposal, proposals))}
        return Response(GoldenVersionSerializer(version).data | extra, 201 if created else 200)


class GoldenSetDiffView(BaseGoldenSetView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(parameters=[DiffSerializer], responses=OBJECT)
    def get(self, request: Request, name: str) -> Response:
        golden_set, query_params = self.load_golden_set(name), self.parse_request(DiffSerializer)
        old, new = (
            set_queries.find_manifest(golden_set, query_params[side]) for side in ("old", "new")
        )
        results = [
            {"id": change.id, "change": change.change, "fields": change.fields}
            | (
                {"old": serialize_case(change.before), "new": serialize_case(change.after)}
                if query_params["content"]
                else {}
            )
            for change in set_queries.load_case_changes(golden_set, old, new)
        ]
        return Response({"results": results})


class GoldenVersionListView(BaseGoldenSetView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(
        operation_id="golden_versions_list",
        responses=build_page_serializer(GoldenVersionSerializer),
    )
    def get(self, request: Request, name: str) -> Response:
        return self.paginate_rows(
            self.load_golden_set(name).versions.all(), GoldenVersionSerializer
        )


class GoldenVersionDetailView(BaseGoldenSetView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request, name: str, number: int) -> Response:
        """Return the version, and the result of verifying all of its hashes."""
        version = self.load_version(name, number)
        return Response(
            GoldenVersionSerializer(version).data | asdict(set_queries.verify_version(version))
        )


class GoldenVersionRestoreView(BaseGoldenSetView):
    required_permissions = {"POST": Permission.EDIT_STANDARD}

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, name: str, number: int) -> Response:
        """Replace the draft with the cases of this version."""
        set_actions.restore_draft(self.actor, self.load_version(name, number))
        return Response(status=204)


class CaseListView(BaseGoldenSetView):
    required_permissions = {"GET": Permission.READ_STANDARD, "POST": Permission.EDIT_STANDARD}

    @extend_schema(
        operation_id="golden_cases_list", parameters=[CasePageSerializer], responses=OBJECT
    )
    def get(self, request: Request, name: str) -> Response:
        golden_set, query_params = (
            self.load_golden_set(name),
            self.parse_request(CasePageSerializer),
        )
        manifest = set_queries.find_manifest(golden_set, query_params["version"])
        end = query_params["offset"] + query_params["limit"]
        page_manifest = dict(islice(manifest.items(), query_params["offset"], end))
        results = [
            serialize_case(case) or {"id": case_id, "redacted": True}
            for case_id, case in set_queries.load_cases(golden_set, page_manifest)
        ]
        next_url = replace_query_param(request.build_absolute_uri(), "offset", end)
        return Response({"results": results, "next": next_url if end < len(manifest) else None})

    @extend_schema(request=OBJECT, responses={201: OBJECT})
    def post(self, request: Request, name: str) -> Response:
        """Add a case to the draft."""
        case = parse_case(request.data)
        set_actions.save_case(self.actor, self.load_golden_set(name), case, expected_digest="")
        return Response({"case": serialize_case(case), "digest": case.digest}, 201)


class CaseDetailView(BaseGoldenSetView):
    required_permissions = {
        "GET": Permission.READ_STANDARD,
        "PUT": Permission.EDIT_STANDARD,
        "DELETE": Permission.EDIT_STANDARD,
    }

    @extend_schema(parameters=[VERSION_PARAMETER], responses=OBJECT)
    def get(self, request: Request, name: str, case_id: str) -> Response:
        """Return the case and its results in recent gate runs."""
        golden_set = self.load_golden_set(name)
        label = request.query_params.get("version", set_queries.DRAFT)
        case = set_queries.find_case(golden_set, label, case_id)
        history = [
            {"run": entry.run.pk, "release": entry.run.release} | entry.counts._asdict()
            for entry in load_case_history(self.actor, golden_set, case_id)
        ]
        return Response(
            {"case": serialize_case(case), "digest": case and case.digest, "runs": history}
        )

    @extend_schema(
        request=OBJECT,
        parameters=[
            OpenApiParameter(
                "If-Match", str, "header", description="The case's `digest` when you last read it."
            )
        ],
        responses=OBJECT,
    )
    def put(self, request: Request, name: str, case_id: str) -> Response:
        case = parse_case({"id": case_id} | dict(request.data))
        if case.id != case_id:
            raise InputError(
                f"The case's id {case.id!r} must equal the id in the URL, {case_id!r:.200}."
            )
        expected_digest = request.headers.get("If-Match", "").strip('"') or None
        set_actions.save_case(
            self.actor, self.load_golden_set(name), case, expected_digest=expected_digest
        )
        return Response({"case": serialize_case(case), "digest": case.digest})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str, case_id: str) -> Response:
        golden_set = self.load_golden_set(name)
        if not golden_set.draft.filter(case_id=case_id).exists():
            raise Http404(f"The draft has no case {case_id!r:.200}.")
        set_actions.remove_case(self.actor, golden_set, case_id)
        return Response(status=204)


class CaseRedactionView(BaseGoldenSetView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=RedactSerializer, responses={204: None})
    def post(self, request: Request, name: str) -> Response:
        """Permanently remove a case's text from the draft and from every version."""
        validated_data = self.parse_request(RedactSerializer)
        redact_case(
            self.actor, self.load_golden_set(name), validated_data["id"], validated_data["reason"]
        )
        return Response(status=204)


class PendingRedactionListView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request) -> Response:
        """List the cases whose source traces were erased and that await redaction."""
        origins = query_pending_redactions(self.actor)
        return Response(
            {
                "results": [
                    {"golden_set": origin.golden_set.name, "id": origin.case_id}
                    for origin in origins
                ]
            }
        )
