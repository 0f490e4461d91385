"""The possible outcomes of an ingest request, and of each span or log record in it."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from sluiceway.common.errors import InputError
from traces.limits import MAX_BODY_BYTES, MAX_BYTES_PER_TRACE, MAX_SPANS_PER_TRACE, MIB


class IngestStatus(StrEnum):
    SPANS_STORED = "spans_stored"
    LOGS_STORED = "logs_stored"
    RESENT = "resent"
    LOGS_WITHOUT_TRACE = "logs_without_trace"
    QUEUED = "queued"  # requests that waited for a writer slot

    BAD_ID = "bad_id"
    UNREADABLE_ITEM = "unreadable_item"
    TRACE_TOO_LARGE = "trace_too_large"

    BAD_KEY = "bad_key"
    UNSUPPORTED_FORMAT = "unsupported_format"
    UNREADABLE_BODY = "unreadable_body"
    BODY_TOO_LARGE = "body_too_large"
    OVERLOADED = "overloaded"
    DATABASE_DOWN = "database_down"


# Counted per span or log record. The rest of the request is stored.
ITEM_REJECTION_MESSAGES = {
    IngestStatus.BAD_ID: (
        "A trace id must be 16 bytes and a span id 8 bytes, not all zeros, and hex-encoded in JSON."
    ),
    IngestStatus.UNREADABLE_ITEM: "Invalid OTLP: a wrong type, invalid UTF-8 or nesting too deep.",
    IngestStatus.TRACE_TOO_LARGE: (
        f"A trace can have at most {MAX_SPANS_PER_TRACE:,} spans "
        f"and {MAX_BYTES_PER_TRACE // MIB} MiB."
    ),
}
# Counted per request.
REQUEST_REJECTION_MESSAGES = {
    IngestStatus.BAD_KEY: "The API key is missing, unknown, expired, revoked or only for metrics.",
    IngestStatus.UNSUPPORTED_FORMAT: (
        "Send application/x-protobuf or application/json, plain or in gzip, deflate or zstd."
    ),
    IngestStatus.UNREADABLE_BODY: "The body is not an OTLP export request.",
    IngestStatus.BODY_TOO_LARGE: (
        f"A request can be at most {MAX_BODY_BYTES // MIB} MiB, before and after decompression. "
        "Send smaller batches."
    ),
    IngestStatus.OVERLOADED: (
        "Spans are arriving faster than they can be stored. Retry the request."
    ),
    IngestStatus.DATABASE_DOWN: "The database is not accepting writes. Retry the request.",
}
HTTP_STATUS_CODES = {
    IngestStatus.BAD_KEY: 401,
    IngestStatus.UNSUPPORTED_FORMAT: 415,
    IngestStatus.UNREADABLE_BODY: 400,
    IngestStatus.BODY_TOO_LARGE: 413,
    # 503 is the only status that every exporter retries.
    IngestStatus.OVERLOADED: 503,
    IngestStatus.DATABASE_DOWN: 503,
}


class RequestRejected(InputError):
    """The whole request was rejected. Only with status 503 may some of its traces be stored."""

    def __init__(self, outcome: IngestStatus, message: str = "") -> None:
        super().__init__(message or REQUEST_REJECTION_MESSAGES[outcome])
        self.outcome = outcome
        self.status = HTTP_STATUS_CODES[outcome]


@dataclass
class IngestResult:
    """The number of spans or log records in one request that had each outcome."""

    counts: Counter[IngestStatus] = field(default_factory=Counter)
    first_error: str = ""  # why the first unreadable item failed; returned only to the sender

    def add_count(self, outcome: IngestStatus, count: int = 1) -> None:
        if count:
            self.counts[outcome] += count

    @property
    def rejected_count(self) -> int:
        return sum(self.counts[outcome] for outcome in ITEM_REJECTION_MESSAGES)

    @property
    def error_message(self) -> str:
        reasons = [
            f"{self.counts[outcome]} rejected: {reason}"
            for outcome, reason in ITEM_REJECTION_MESSAGES.items()
            if self.counts[outcome]
        ]
        return " ".join(reasons) + (f" See {self.first_error}" if self.first_error else "")
