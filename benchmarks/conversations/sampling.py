"""Select the conversations to replay."""

import hashlib
import json
from pathlib import Path

from benchmarks.conversations.otlp import Row

OUTCOMES = ("successful", "failed")
SPLITS = ("development", "report")


def compute_hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


def assign_split(group: object) -> str:
    """Return the split of a task group. It is independent of the seed and of the other rows."""
    return SPLITS[compute_hash(str(group)) % 2]


def get_outcome(row: Row, *, has_step_labels: bool) -> str | None:
    """With step labels, a conversation is successful if no step is wrong. None means unlabelled."""
    is_successful = row["first_error_step"] is None if has_step_labels else row["success"]
    return None if is_successful is None else "successful" if is_successful else "failed"


def sample_conversations(path: Path, count: int, split: str, seed: int) -> dict[str, list[Row]]:
    """Return up to `count` rows per outcome. A larger `count` extends a smaller one's sample."""
    with path.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    rows = [row for row in rows if split in ("all", assign_split(row["group"]))]
    rows.sort(key=lambda row: compute_hash(f"{seed}:{row['id']}"))
    has_step_labels = path.name.startswith("apb-")
    sample: dict[str, list[Row]] = {outcome: [] for outcome in OUTCOMES}
    for row in rows:
        if outcome := get_outcome(row, has_step_labels=has_step_labels):
            sample[outcome].append(row)
    return {outcome: matches[:count] for outcome, matches in sample.items()}
