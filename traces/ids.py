import re

from sluiceway.common.errors import InputError

ID_BYTES = 8  # of a span id, and of the id that ingest derives for a log record


def parse_trace_id(text: str) -> str:
    """Normalize `text` to 32 lower-case hex digits. Some libraries print a UUID or prefix 0x."""
    trace_id = text.strip().lower().removeprefix("0x").replace("-", "")
    if not re.fullmatch(r"[0-9a-f]{32}", trace_id):
        raise InputError("A trace id must be 32 hexadecimal digits.")
    return trace_id
