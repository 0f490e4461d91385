"""The API's strict JSON parser and renderer, based on orjson."""

from collections.abc import Mapping
from decimal import Decimal
from typing import IO, Any

import orjson
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.utils.encoders import JSONEncoder

from sluiceway.common.errors import InputError
from sluiceway.common.nesting import exceeds_depth

MAX_BODY_BYTES = 64 * 2**20
MAX_NESTING = 100

_ORJSON_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z


def _serialize_default(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else JSONEncoder().default(value)


class StrictJSONRenderer(BaseRenderer):
    """Renders JSON. Serializes dataclasses, and writes NaN as null."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return (
            b""
            if data is None
            else orjson.dumps(data, default=_serialize_default, option=_ORJSON_OPTIONS)
        )


class StrictJSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(MAX_BODY_BYTES + 1)
        if len(body) > MAX_BODY_BYTES:
            raise InputError(f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB.")
        try:
            data = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError as error:
            raise InputError(f"The body is not valid JSON: {error}") from error
        if not isinstance(data, dict):
            raise InputError("The body must be a JSON object.")
        if exceeds_depth(data, MAX_NESTING):
            raise InputError(f"The body is nested more than {MAX_NESTING} levels deep.")
        return data
