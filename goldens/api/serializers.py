"""Serialization and schema helpers shared by the goldens API views."""

from typing import Any

import orjson
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from goldens.case_schema import GoldenCase
from goldens.gate.impact_analysis import analyze_impact_on_blocked_runs
from goldens.links import build_page_url
from goldens.models import Standard
from goldens.serialization import MAX_REASON_CHARACTERS

Serializer = serializers.Serializer[Any]


def build_reason_field() -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=MAX_REASON_CHARACTERS)


def build_query_parameter(name: str, description: str, value_type: type = str) -> OpenApiParameter:
    return OpenApiParameter(name, value_type, description=description)


def serialize_case(case: GoldenCase | None) -> orjson.Fragment | None:
    """Return `case` as pre-encoded JSON, because orjson cannot encode integers over 64 bits."""
    return orjson.Fragment(case.json_text) if case else None


def serialize_proposal(standard: Standard) -> dict[str, Any]:
    return {
        "id": standard.pk,
        "criteria": standard.table.name,
        "standard": str(standard),
        "loosenings": standard.loosenings,
        "reason": standard.reason,
        "authors": standard.authors,
        "effects": analyze_impact_on_blocked_runs(standard),
        "url": build_page_url(standard.project, "gate:proposal", standard.pk),
    }
