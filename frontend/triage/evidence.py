from typing import Any

from frontend.traces.lookups import load_trace_row, load_trace_view
from frontend.traces.trace_views import build_verdict_context
from sluiceway.accounts.access import Actor
from traces.models import Trace


def build_evidence_context(actor: Actor, trace: Trace) -> dict[str, Any]:
    """Build the context of `traces/_evaluation.html`, for a page with its own review controls."""
    row = load_trace_row(actor, trace.trace_id)
    return build_verdict_context(row, load_trace_view(row)) | {"without_review_panel": True}
