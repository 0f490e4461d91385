import os
import uuid

import psycopg
import pytest
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from psycopg.conninfo import make_conninfo

from sluiceway_sdk.export import get_or_create_provider


class SpanRecorder(InMemorySpanExporter):
    """Records spans only while `is_recording`, since a provider cannot remove a processor."""

    is_recording = False

    def export(self, spans):
        return super().export(spans if self.is_recording else [])

    def get_all(self):
        return sorted(self.get_finished_spans(), key=lambda span: span.start_time)

    def get_by_name(self, name):
        (span,) = [span for span in self.get_all() if span.name == name]
        return span

    def get_values(self, key):
        return [span.attributes[key] for span in self.get_all() if key in span.attributes]


@pytest.fixture(scope="session")
def span_recorder():
    recorder = SpanRecorder()
    get_or_create_provider().add_span_processor(SimpleSpanProcessor(recorder))
    return recorder


@pytest.fixture
def spans(span_recorder):
    span_recorder.is_recording = True
    yield span_recorder
    span_recorder.is_recording = False
    span_recorder.clear()


@pytest.fixture
def agent_database():
    """The connection string of a new, empty Postgres schema."""
    schema, url = f"agent_{uuid.uuid4().hex}", os.environ["DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield make_conninfo(url, options=f"-c search_path={schema}")
        connection.execute(f"DROP SCHEMA {schema} CASCADE")
