"""The exceptions that guards raise."""

from sluiceway_sdk.replay import SideEffectBlocked


class GuardError(Exception):
    """A guard could not produce an acceptable result."""


class StepFailed(GuardError):
    """Every attempt at a step was rejected."""

    def __init__(self, step_id: str, reasons: list[str]) -> None:
        super().__init__(step_id, reasons)
        self.step_id, self.reasons = step_id, reasons

    def __str__(self) -> str:
        return f"Step {self.step_id} failed {len(self.reasons)} time(s). Last: {self.reasons[-1]}"


class RouteFailed(GuardError):
    """Every model's reply was rejected."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        details = " ".join(f"{model}: {reason}" for model, reason in self.reasons.items())
        return f"No model gave an acceptable reply. {details}"


class EffectError(GuardError):
    """A side effect needs manual resolution. Retrying does not help."""


class KeyConflict(EffectError):
    """The key belongs to another operation, or to other arguments."""


class EffectInDoubt(EffectError):
    """An earlier call may or may not have taken effect."""


class ResultLost(EffectError):
    """The effect was executed, but its result could not be stored or loaded."""


class EffectBusy(GuardError):
    """Another caller is still running the effect. It is safe to try again."""


class NotDone(Exception):
    """Raise this from an effect that certainly did not happen. It releases the key."""


def is_graph_interrupt(error: BaseException) -> bool:
    """Return whether `error` is a LangGraph interrupt or command: control flow, not a failure."""
    return _has_base_class(error, "GraphBubbleUp")


def is_non_retryable(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(is_non_retryable, error.exceptions))
    # Temporal's CancelledError derives from Exception, so it would otherwise be retried.
    is_final = isinstance(error, EffectError | SideEffectBlocked) or _has_base_class(
        error, "CancelledError"
    )
    return is_final or is_graph_interrupt(error)


def _has_base_class(error: BaseException, class_name: str) -> bool:
    return any(base.__name__ == class_name for base in type(error).__mro__)
