"""Small guards that stop an agent's errors from compounding. Each has `run` and `arun`."""

from sluiceway_sdk.guards.checks import Check, is_type, matches_schema, verifier
from sluiceway_sdk.guards.completions import Completion, confidence
from sluiceway_sdk.guards.errors import (
    EffectBusy,
    EffectError,
    EffectInDoubt,
    GuardError,
    KeyConflict,
    NotDone,
    ResultLost,
    RouteFailed,
    StepFailed,
)
from sluiceway_sdk.guards.idempotency import Gateway, idempotency_headers, idempotency_key
from sluiceway_sdk.guards.routing import Routed, Router
from sluiceway_sdk.guards.steps import Attempt, Chain, Step
from sluiceway_sdk.guards.stores import PostgresStore, SQLiteStore

__all__ = [
    "Attempt",
    "Chain",
    "Check",
    "Completion",
    "EffectBusy",
    "EffectError",
    "EffectInDoubt",
    "Gateway",
    "GuardError",
    "KeyConflict",
    "NotDone",
    "PostgresStore",
    "ResultLost",
    "RouteFailed",
    "Routed",
    "Router",
    "SQLiteStore",
    "Step",
    "StepFailed",
    "confidence",
    "idempotency_headers",
    "idempotency_key",
    "is_type",
    "matches_schema",
    "verifier",
]
