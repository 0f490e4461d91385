import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from tests.sdk.conftest import span_recorder, spans  # noqa: F401 (fixtures)
from traces.trace_view import normalize_trace


@pytest.fixture
def get_trace_view(spans):  # noqa: F811
    """A function that returns the server's `TraceView` of the spans finished so far."""
    return lambda: normalize_trace(
        (span, resource.resource, scope.scope)
        for resource in encode_spans(spans.get_all()).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    )
