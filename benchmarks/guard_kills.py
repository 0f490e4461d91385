"""Kill the report-review examples with SIGKILL, and count the payments at the bank.

Run: python -m benchmarks.guard_kills [KILLS FOR EACH ROW]
"""

import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.instance import ensure_databases
from tests.sdk import crash_harness


def measure_payments(
    example: str, honours_keys: bool, min_kill_count: int, temporal_address: str
) -> None:
    rng = random.Random(f"{example} {honours_keys}")
    outcomes: list[crash_harness.ReviewOutcome] = []
    kill_counts: Counter[str] = Counter()
    with crash_harness.start_bank(honours_keys) as bank:
        while kill_counts.total() < min_kill_count:
            report_id = f"{example}-{honours_keys}-{len(outcomes)}"
            database = os.environ["DATABASE_URL"]
            settings = crash_harness.ReviewSettings(
                report_id, database, bank.url, honours_keys, temporal_address, 2
            )
            points = [crash_harness.KILL_POINTS[0]] * rng.randint(0, 2)
            points += rng.choices(crash_harness.KILL_POINTS[1:], k=rng.randint(1, 2))
            outcomes.append(
                crash_harness.run_review_with_kills(example, settings, bank, points, rng)
            )
            kill_counts += outcomes[-1].kills
    paid_once_count = sum(outcome.paid_cents == [outcome.owed_cents] for outcome in outcomes)
    paid_twice_count = sum(len(outcome.paid_cents) > 1 for outcome in outcomes)
    print(
        f"| {example} | {'honours' if honours_keys else 'ignores'} keys | {kill_counts.total()} "
        f"| {kill_counts.total() - kill_counts[crash_harness.KILL_POINTS[0]]} "
        f"| {len(outcomes)} | {paid_once_count} | {paid_twice_count} "
        f"| {sum(outcome.resolved for outcome in outcomes)} |",
        flush=True,
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    os.environ.pop("DATABASE_URL", None)
    print("| Example | Bank | Kills | In the payment | Tasks | Paid once | Twice | In doubt |")
    print("| --- " * 8 + "|")
    with (
        tempfile.TemporaryDirectory() as directory,
        ensure_databases(DataDirectory(Path(directory))),
        crash_harness.start_temporal_server() as address,
    ):
        for name in ("langgraph_review", "temporal_review"):
            for honours_keys in (True, False):
                measure_payments(name, honours_keys, count, address)
