"""CSV export of audit items and CSV import of labels."""

import json
from collections.abc import Iterable, Iterator
from datetime import timedelta
from uuid import UUID

from evals.audit.item_snapshot import get_labelling_question
from evals.audit.labelling import (
    LabellingResult,
    LabelSubmission,
    QueueScope,
    claim_items,
    get_available_items,
    label_items,
)
from evals.audit.models import Item, LabelSource
from evals.core.datasets import parse_text_column
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import TableRow, read_rows

EXPORT_COLUMNS = (
    *("item", "trace_id", "evaluator", "task", "question", "answer", "contexts", "reference"),
    *("tool_calls", "assertions", "label", "note"),
)
EXPORT_CLAIM_DURATION = timedelta(days=7)
MAX_LABELS = 50_000
# Excel spills a longer cell into the rows below.
MAX_CELL_LENGTH = 32_000


def export_rows(
    actor: Actor, scope: QueueScope, *, take: int | None = None, name: str = ""
) -> Iterator[list[str]]:
    """Return a row for every available item, or claim `take` items and return their rows."""
    items: Iterable[Item]
    if take:
        items = claim_items(actor, scope, take, name=name, lease=EXPORT_CLAIM_DURATION)
    else:
        items = (
            get_available_items(actor, scope, name)
            .select_evaluator()[:MAX_LABELS]
            .iterator(chunk_size=200)
        )
    return map(_build_row, items)


def _build_row(item: Item) -> list[str]:
    snapshot = item.material
    assert snapshot, f"Pending audit item {item.pk} has no snapshot."
    contexts = [context["text"] for context in snapshot["contexts"] or ()]
    cells = [
        *(
            str(item.pk),
            item.trace_hex,
            item.audit.evaluator_name,
            get_labelling_question(item.audit),
        ),
        *(snapshot["question"], snapshot["answer"], "\n\n".join(contexts), snapshot["reference"]),
        "\n".join(json.dumps(call, ensure_ascii=False) for call in snapshot["tool_calls"]),
        "\n".join(snapshot["assertions"]),
        *("", ""),
    ]
    return [_truncate_cell(cell or "") for cell in cells]


def _truncate_cell(cell: str) -> str:
    return (
        cell
        if len(cell) <= MAX_CELL_LENGTH
        else f"{cell[:MAX_CELL_LENGTH]} [truncated: label it on the audit page]"
    )


def import_labels(actor: Actor, data: bytes, *, name: str = "") -> LabellingResult:
    """Import labels from CSV atomically. Rows with an empty label are skipped."""
    rows = read_rows(data, required=["item", "label"], aliases={"notes": "note"})
    submissions: dict[UUID, LabelSubmission] = {}
    for submission in filter(None, map(_parse_submission, rows)):
        earlier = submissions.setdefault(submission.item, submission)
        if earlier.label.casefold() != submission.label.casefold():
            raise InputError(
                f"{submission.location}: {earlier.location} labels the same item differently."
            )
    if not submissions:
        raise InputError("No row has a label. Write pass or fail in the column `label`.")
    if len(submissions) > MAX_LABELS:
        raise InputError(
            f"The file has {len(submissions):,} labels; the maximum is {MAX_LABELS:,}."
        )
    return label_items(actor, list(submissions.values()), source=LabelSource.CSV, name=name)


def _parse_submission(row: TableRow) -> LabelSubmission | None:
    location = f"Line {row.line}"
    try:
        item, label, note = (
            (parse_text_column(row.values, column) or "").strip()
            for column in ("item", "label", "note")
        )
        return LabelSubmission(UUID(item), label, note, location) if label else None
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    except ValueError:
        raise InputError(f"{location}: {item[:40]!r} is not a valid audit item id.") from None
