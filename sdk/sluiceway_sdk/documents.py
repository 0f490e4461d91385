"""Converts a retriever's result to OpenInference document attributes."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

from sluiceway_sdk.spans import SpanAttributes, build_value_attributes, truncate_text

MAX_DOCUMENTS = 1000
_TEXT_FIELDS = ("text", "content", "page_content")
_NUMBER_TYPES = (float, int, Real)  # Real is last because isinstance() is slow for an ABC


def build_document_attributes(documents: Sequence[Any]) -> SpanAttributes:
    attributes: SpanAttributes = {}
    for index, document in enumerate(documents[:MAX_DOCUMENTS]):
        # Fast path for the common case: a plain dict whose "text" is a str.
        if type(document) is not dict or type(text := document.get("text")) is not str:
            document = _normalize_document(document)
            text = document["text"]
        text_key, id_key, score_key = _get_attribute_keys(index)
        attributes[text_key] = truncate_text(text)
        if (document_id := document.get("id")) is not None:
            attributes[id_key] = str(document_id)
        if isinstance(score := document.get("score"), _NUMBER_TYPES):
            attributes[score_key] = float(score)
    return attributes


@functools.cache
def _get_attribute_keys(index: int) -> tuple[str, ...]:
    prefix = f"retrieval.documents.{index}.document"
    return f"{prefix}.content", f"{prefix}.id", f"{prefix}.score"


def _normalize_document(document: Any) -> dict[str, Any]:
    if isinstance(document, str):
        return {"text": document}
    if isinstance(document, tuple) and len(document) == 2 and isinstance(document[1], Real):
        return {**_normalize_document(document[0]), "score": document[1]}

    def get_field(name: str) -> Any:
        with suppress(Exception):  # a field may be missing, or a property that raises
            return document.get(name) if isinstance(document, Mapping) else getattr(document, name)
        return None

    text = next((text for text in map(get_field, _TEXT_FIELDS) if isinstance(text, str)), None)
    if text is None:
        text = str(build_value_attributes("output", document)["output.value"])
    return {"text": text, "id": get_field("id"), "score": get_field("score")}
