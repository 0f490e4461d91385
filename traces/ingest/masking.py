"""The masking stage of ingest, which runs before anything is derived or stored."""

from collections.abc import Sequence

from traces.ingest.trace_batches import TraceBatch
from traces.masking.otlp import mask_request
from traces.masking.text import Masker


def mask_batches(batches: Sequence[TraceBatch], masker: Masker) -> None:
    """Mask credentials and personal data in each batch's `request`, and set its `masked_body`.

    This is the privacy guarantee: chunks are written from `masked_body`, which is empty until now,
    and summaries are built from the masked `request`. A retried batch is not masked again.
    """
    for batch in batches:
        batch.masked_body = batch.masked_body or mask_request(batch.request, masker)
