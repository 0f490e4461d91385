"""One module per instrumentation library, merged into a read plan for each span."""

from dataclasses import fields
from functools import lru_cache
from typing import NamedTuple

from traces.dialects import (
    common,
    genai,
    google_adk,
    langfuse,
    langsmith,
    logfire,
    mlflow,
    openinference,
    openlit,
    openllmetry,
    pydantic_ai,
    strands,
    vercel,
)
from traces.dialects.base import ComputedSource, Dialect

# If two dialects provide a field, the earlier one has priority. Most libraries also write GenAI
# attributes, which are less accurate than their own.
_MODULES = (
    *(mlflow, common, openinference, langfuse, vercel, openllmetry, langsmith, google_adk),
    *(logfire, openlit, pydantic_ai, genai, strands),
)
DIALECTS = tuple(module.DIALECT for module in _MODULES)
_FIELD_NAMES = [field.name for field in fields(Dialect)]
_LABEL_NAMES = _FIELD_NAMES[_FIELD_NAMES.index("question") :]
_SOURCES = {
    field_name: [source for dialect in DIALECTS for source in getattr(dialect, field_name)]
    for field_name in _FIELD_NAMES
}


def _get_source_key(source: str | ComputedSource) -> str:
    return source if isinstance(source, str) else source.key


KNOWN_KEYS = frozenset(
    _get_source_key(source) for sources in _SOURCES.values() for source in sources
)


class SpanReadPlan(NamedTuple):
    """The sources that are present on a span, and the trace labels that they provide."""

    sources: Dialect
    labels: tuple[str, ...]


@lru_cache(maxsize=2048)
def build_read_plan(keys: frozenset[str]) -> SpanReadPlan:
    """Build the plan for a span with `keys`. Cached, as an application sends few key sets."""
    present = {}
    for field_name, sources in _SOURCES.items():
        # One reader may be listed under several keys, but needs to run only once.
        usable = {
            source if isinstance(source, str) else source.read: source
            for source in sources
            if _get_source_key(source) in keys
        }
        present[field_name] = tuple(usable.values())
    return SpanReadPlan(
        Dialect(**present), tuple(label for label in _LABEL_NAMES if present[label])
    )
