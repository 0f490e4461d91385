"""Names and values of the span attributes that the SDK writes and the server reads.

A guard writes one guard span, which has `GUARD`. A step or route span has one child span per
attempt, which has `ATTEMPT` and is the parent of that attempt's model and tool calls. The extra
cost of a guard is therefore that of the spans under attempts that have an `ATTEMPT_CAUSE`.
"""

from enum import StrEnum

REFERENCE = "sluiceway.reference"  # the reference answer, on any span of the trace
GATE_RUN = "sluiceway.gate.run"  # marks a trace as part of a gate run, not production

TASK_ID = "sluiceway.task.id"  # the same on every trace of one task
TASK_RESUMED = "sluiceway.task.resumed"  # true on a trace that continues from a checkpoint
STEP_ID = "sluiceway.step.id"  # unique in a task, the same on every attempt

SIDE_EFFECT = "sluiceway.tool.side_effect"  # true on the span of a tool with side effects

GUARD = "sluiceway.guard"  # a Guard
GUARD_OUTCOME = "sluiceway.guard.outcome"  # a GuardOutcome, on step and route spans

ATTEMPT = "sluiceway.attempt"  # 1, 2, ... within its guard span
ATTEMPT_CAUSE = "sluiceway.attempt.cause"  # an AttemptCause; absent on the initial attempt
ATTEMPT_REJECTION = "sluiceway.attempt.rejection"  # the rejection reason; absent if accepted
ROLLBACK_FROM = "sluiceway.rollback.from"  # on a re-run step: the id of the later step that failed

ROUTE_MODEL = "sluiceway.route.model"  # an attempt's model; on the route span, the accepted model
ROUTE_CONFIDENCE = "sluiceway.route.confidence"  # 0 to 1; absent without logprobs

EFFECT_KEY = "sluiceway.effect.key"  # on the effect span, and on side-effect tool spans below it
EFFECT_OUTCOME = "sluiceway.effect.outcome"  # an EffectOutcome


class Guard(StrEnum):
    STEP = "step"
    ROUTE = "route"
    EFFECT = "effect"


class GuardOutcome(StrEnum):
    PASSED = "passed"  # the first attempt was accepted
    RESCUED = "rescued"  # a later attempt was accepted
    FAILED = "failed"  # all attempts were rejected; the task may still succeed after a rollback


class AttemptCause(StrEnum):
    RETRY = "retry"
    FALLBACK = "fallback"
    ROLLBACK = "rollback"


class EffectOutcome(StrEnum):
    EXECUTED = "executed"  # ran for the first time
    REPLAYED = "replayed"  # did not run: the stored result was returned
    RESENT = "resent"  # was in doubt, and ran again because the downstream honours the key
    IN_DOUBT = "in_doubt"  # may or may not have happened
    NOT_DONE = "not_done"  # failed, and is known not to have happened
    REFUSED = "refused"  # did not run: the key was used with other arguments, or is locked
