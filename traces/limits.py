"""Ingest limits. docs/reference/limits.md documents them for users."""

from datetime import timedelta

MIB = 2**20

MAX_BODY_BYTES = 64 * MIB  # both before and after decompression
MAX_ITEMS_PER_REQUEST = 100_000  # spans or log records
MAX_MESSAGES_PER_REQUEST = 1_000_000  # protobuf messages: an attribute and its value are two
MAX_SPANS_PER_TRACE = 100_000
MAX_BYTES_PER_TRACE = 256 * MIB
MAX_BYTES_PER_LOAD = 32 * MIB  # total size of the stored traces that are loaded together

# Per process.
MAX_BACKLOG = 12  # concurrently admitted requests; the web service has four more threads than this
MAX_CONCURRENT_WRITERS = 2
# For a writer slot, and again for a lock. Exporters time out after ten seconds, but retry a 503.
MAX_WAIT_SECONDS = 4

MAX_PREVIEW_CHARACTERS = 300
MAX_LABEL_CHARACTERS = 200  # names and ids in the summary, which must fit in an index entry
MAX_LABELS = 100  # distinct models or tools in the summary
MAX_INDEXED_CHARACTERS = 20_000  # of the question, and of the answer

# How long a trace must be unchanged before it is evaluated.
DEBOUNCE_AFTER_ROOT = timedelta(seconds=5)
DEBOUNCE_WITHOUT_ROOT = timedelta(minutes=10)
AWAITING_SPANS_TIMEOUT = timedelta(days=7)
