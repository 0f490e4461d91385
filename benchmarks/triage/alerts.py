"""False alarms and delay of the pass-rate alert, by seeded simulation.

python -m benchmarks.triage.alerts
"""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

import numpy as np

from evals.alerts import conditions
from evals.core.statistics import WeightedRate

START = datetime(2030, 1, 1, tzinfo=UTC)
QUARTER_HOUR = timedelta(minutes=15)
QUARTERS_PER_DAY = 96
WARM_UP_QUARTERS = 8 * QUARTERS_PER_DAY
RUN_COUNT = 12


def simulate_alerts(
    rng: np.random.Generator, traces_per_hour: int, rates: list[float]
) -> list[int]:
    """Return the quarter-hour indexes at which an alert opens, given the true pass `rates`."""
    trace_counts = rng.poisson(traces_per_hour / 4, len(rates))
    totals = np.cumsum([[0, *rng.binomial(trace_counts, rates)], [0, *trace_counts]], axis=1).T
    alert_quarters, baseline = [], None
    for quarter in range(WARM_UP_QUARTERS + QUARTERS_PER_DAY, len(rates) + 1):
        now = START + quarter * QUARTER_HOUR
        history = {
            start: WeightedRate.from_counts(
                *(totals[_get_quarter_index(end)] - totals[_get_quarter_index(start)]).tolist()
            )
            for start, end in pairwise(conditions.get_window_boundaries(now))
        }
        drop = conditions.detect_rate_drop(history, now)
        if drop and baseline is None:
            alert_quarters.append(quarter)
            baseline = drop.before.value
        elif not drop and baseline and conditions.has_recovered(history, now, baseline):
            baseline = None
    return alert_quarters


def _get_quarter_index(timestamp: datetime) -> int:
    return (timestamp - START) // QUARTER_HOUR


def main() -> None:
    rng, steady_rates = np.random.default_rng(1), [0.9] * (WARM_UP_QUARTERS + QUARTERS_PER_DAY)
    for traces_per_hour in (10, 100, 10_000):
        false_alarm_count = sum(
            len(simulate_alerts(rng, traces_per_hour, steady_rates + [0.9] * 30 * QUARTERS_PER_DAY))
            for _ in range(RUN_COUNT)
        )
        print(
            f"{traces_per_hour} traces an hour: "
            f"{false_alarm_count} false alarms in {RUN_COUNT * 30} steady days"
        )
        for reduced_rate in (0.6, 0.8):
            runs = [
                simulate_alerts(
                    rng, traces_per_hour, steady_rates + [reduced_rate] * 3 * QUARTERS_PER_DAY
                )
                for _ in range(RUN_COUNT)
            ]
            delays = [(run[0] - len(steady_rates)) / 4 for run in runs if run]
            print(
                f"  90% to {reduced_rate:.0%}: found in {len(delays)} of {RUN_COUNT}, "
                f"after a median of {median(delays):.2f} h, "
                f"with at most {max(map(len, runs))} alerts"
            )


if __name__ == "__main__":
    main()
