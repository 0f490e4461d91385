"""API views for criteria tables. Approval of a relaxed standard deliberately has no endpoint."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from goldens.api.serializers import (
    Serializer,
    build_query_parameter,
    build_reason_field,
    serialize_proposal,
)
from goldens.criteria import standards
from goldens.criteria.schema import build_starter_table, parse_criteria_table
from goldens.gate.reports import serialize_standard
from goldens.models import CriteriaTable, Standard
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView
from sluiceway.common.errors import InputError

OBJECT = OpenApiTypes.OBJECT


class CriteriaDraftSerializer(Serializer):
    table = serializers.JSONField(help_text="The criteria table, as YAML text or a JSON object.")


class FreezeSerializer(CriteriaDraftSerializer):
    reason = build_reason_field()


def _serialize_pending_standards(table: CriteriaTable) -> list[dict[str, Any]]:
    proposal = standards.load_pending_standard(table)
    return [serialize_proposal(proposal)] if proposal else []


def _serialize_history_entry(standard: Standard) -> dict[str, Any]:
    approval = getattr(standard, "approval", None)
    approval_fields = {"granted", "admin", "reason", "effects", "created_at"}
    return serialize_standard(standard) | {
        "created_at": standard.created_at,
        "authors": standard.authors,
        "reason": standard.reason,
        "loosenings": standard.loosenings,
        "approval": approval
        and {name: getattr(approval, name) for name in sorted(approval_fields)},
    }


class CriteriaTableListView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ_STANDARD, "POST": Permission.EDIT_STANDARD}

    @extend_schema(operation_id="criteria_list", responses=OBJECT)
    def get(self, request: Request) -> Response:
        active_standards = standards.load_active_standards(self.actor)
        results = [
            {"name": table.name, "in_force": standard and serialize_standard(standard)}
            for table in self.actor.rows(CriteriaTable).order_by("name")
            for standard in [active_standards.get(table.pk)]
        ]
        return Response({"results": results})

    @extend_schema(request=FreezeSerializer, responses={200: OBJECT, 201: OBJECT})
    def post(self, request: Request) -> Response:
        """Freeze a criteria table. If it relaxes the standard, `pending` lists the changes."""
        validated_data = self.parse_request(FreezeSerializer)
        frozen, created = standards.freeze_criteria(
            self.actor, parse_criteria_table(validated_data["table"]), validated_data["reason"]
        )
        response_data = {
            "name": frozen.table.name,
            "number": frozen.number,
            "digest": frozen.digest,
            "created": created,
            "pending": _serialize_pending_standards(frozen.table),
        }
        return Response(response_data, 201 if created else 200)


class CriteriaTableDetailView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ_STANDARD, "PUT": Permission.EDIT_STANDARD}

    @extend_schema(responses=OBJECT)
    def get(self, request: Request, name: str) -> Response:
        table = self.actor.get(CriteriaTable, name=name)
        active_standard = standards.load_active_standard(table)
        rules_data = active_standard and active_standard.rules.document | {
            "yaml": active_standard.rules.table.to_yaml()
        }
        return Response(
            {
                "name": table.name,
                "draft": table.draft,
                "in_force": active_standard
                and serialize_standard(active_standard) | (rules_data or {}),
                "pending": _serialize_pending_standards(table),
                "history": list(
                    map(_serialize_history_entry, standards.query_table_standards(table)[:100])
                ),
            }
        )

    @extend_schema(request=CriteriaDraftSerializer, responses={204: None})
    def put(self, request: Request, name: str) -> Response:
        """Save a draft of the table. Gate runs do not use it until it is frozen."""
        table = parse_criteria_table(self.parse_request(CriteriaDraftSerializer)["table"])
        if table.name != name:
            raise InputError(
                f"The table's name {table.name!r} must equal the name in the URL, {name!r:.100}."
            )
        standards.save_draft(self.actor, table)
        return Response(status=204)


class StarterCriteriaView(ProjectAPIView):
    required_permissions = {"GET": Permission.READ_STANDARD}

    @extend_schema(
        parameters=[build_query_parameter("golden_set", "The golden set that the table will use.")],
        responses=OBJECT,
    )
    def get(self, request: Request) -> Response:
        golden_set = request.query_params.get("golden_set", "release")
        table = build_starter_table(golden_set.partition("@")[0], golden_set)
        return Response({"table": table.document, "yaml": table.to_yaml()})
