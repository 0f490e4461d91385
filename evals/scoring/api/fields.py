from collections.abc import Mapping
from typing import Any

from django.db.models import Model, QuerySet
from rest_framework import serializers


class StrictSerializer(serializers.Serializer[Any]):
    """Rejects unknown fields, so that a misspelled setting does not appear to be saved."""

    def to_internal_value(self, data: Any) -> Any:
        writable_fields = {name for name, field in self.fields.items() if not field.read_only}
        if isinstance(data, Mapping) and (unknown_fields := set(data) - writable_fields):
            raise serializers.ValidationError(
                {name: ["This field is unknown or read-only."] for name in unknown_fields}
            )
        return super().to_internal_value(data)


class ProjectObjectNameField[Row: Model](serializers.SlugRelatedField[Row]):
    """Resolves a name to a `model` instance in the actor's project."""

    def __init__(self, model: type[Row], **options: Any) -> None:
        self.model = model
        super().__init__(slug_field="name", queryset=model._default_manager.none(), **options)

    def get_queryset(self) -> QuerySet[Row]:
        rows: QuerySet[Row] = self.context["actor"].rows(self.model)
        return rows

    def to_internal_value(self, data: Any) -> Row:
        return super().to_internal_value(serializers.CharField().run_validation(data))
