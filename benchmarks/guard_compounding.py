"""A task of 15 steps that each fail 5% of the time, with and without the SDK's guards.

Run: python -m benchmarks.guard_compounding [TASKS]

Faults are sampled independently on every call, retries included. A task succeeds if its final
state contains no fault, regardless of what the guards reported.
"""

import random
import sys
from dataclasses import dataclass

from evals.core.statistics import compute_wilson_interval
from sluiceway_sdk.guards import Attempt, Chain, Step, StepFailed

STEP_COUNT = 15
FAULT_RATE = 0.05

State = list[str]


@dataclass
class FaultyStep:
    invisible_fraction: float
    rng: random.Random
    call_count: int = 0

    def __call__(self, state: State, attempt: Attempt) -> State:
        self.call_count += 1
        if self.rng.random() >= FAULT_RATE:
            return [*state, "good"]
        return [*state, "invisible" if self.rng.random() < self.invisible_fraction else "visible"]


def measure_success_rate(
    name: str, task_count: int, invisible_fraction: float, guarded: bool
) -> None:
    faulty_step = FaultyStep(invisible_fraction, random.Random(name))
    checks = [lambda state: state[-1] != "visible"] if guarded else []
    chain = Chain([Step(f"step-{number}", faulty_step, checks) for number in range(STEP_COUNT)])
    success_count = error_count = 0
    for _ in range(task_count):
        try:
            success_count += chain.run([]) == ["good"] * STEP_COUNT
        except StepFailed:
            error_count += 1
    interval = compute_wilson_interval(success_count, task_count)
    print(
        f"| {name} | {success_count / task_count:.2%} ({interval.low:.2%} to {interval.high:.2%}) "
        f"| {(task_count - success_count - error_count) / task_count:.2%} "
        f"| {error_count / task_count:.2%} "
        f"| {faulty_step.call_count / (task_count * STEP_COUNT) - 1:.1%} |"
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    print("| Set-up | Success (95% interval) | Silently wrong | Raised | Extra calls |")
    print("| --- | --- | --- | --- | --- |")
    measure_success_rate("Unguarded", count, 0, guarded=False)
    measure_success_rate("Guarded, checks see every fault", count, 0, guarded=True)
    measure_success_rate("Guarded, a fifth of the faults invisible", count, 0.2, guarded=True)
