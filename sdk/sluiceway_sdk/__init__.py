"""Tracing and runtime guards for agents that report to Sluiceway.

Exports are imported lazily, so that the CLI starts without loading OpenTelemetry.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sluiceway_sdk.decorators import agent, retriever, tool
    from sluiceway_sdk.export import flush, init, send_feedback
    from sluiceway_sdk.spans import current_trace_id, set_reference, using

__all__ = [
    "agent",
    "current_trace_id",
    "flush",
    "init",
    "retriever",
    "send_feedback",
    "set_reference",
    "tool",
    "using",
]

_EXPORTS_BY_MODULE = {
    "decorators": ("agent", "retriever", "tool"),
    "export": ("flush", "init", "send_feedback"),
    "spans": ("current_trace_id", "set_reference", "using"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS_BY_MODULE.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
