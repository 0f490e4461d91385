"""Validate page input with the API's serializers, so that both accept the same values."""

from collections.abc import Mapping
from typing import Any

from rest_framework.serializers import Serializer

from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError


def validate_input(
    actor: Actor, serializer_class: type[Serializer[Any]], data: Mapping[str, Any]
) -> dict[str, Any]:
    serializer = serializer_class(data=data, context={"actor": actor})
    if not serializer.is_valid():
        name, errors = next(iter(serializer.errors.items()))
        message = errors[0] if isinstance(errors, list) else "Invalid value."
        raise InputError(f"{name.capitalize()}: {message}")
    return dict(serializer.validated_data)
