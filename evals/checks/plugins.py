"""Evaluator plugins: functions registered in the `sluiceway.evaluators` entry point group."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, SupportsFloat

from evals.checks.scores import build_not_measurable
from evals.core.types import RawScore, ScoreState
from sluiceway.common.errors import InputError
from sluiceway_sdk.text import sanitize_text
from traces.trace_view import TraceView

ENTRY_POINT_GROUP = "sluiceway.evaluators"


@cache
def get_installed_plugins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


@cache
def _load_plugin(name: str) -> Callable[..., object]:
    if name not in get_installed_plugins():
        raise LookupError(f"no package on this machine provides the evaluator {name!r}")
    function: Callable[..., object] = get_installed_plugins()[name].load()
    return function


@contextmanager
def _convert_base_exceptions() -> Iterator[None]:
    """Convert a `BaseException` other than `KeyboardInterrupt` to `RuntimeError`.

    `sys.exit()`, a cancelled task and `pytest.fail()` would bypass every `except Exception`.
    """
    try:
        yield
    except Exception, KeyboardInterrupt:
        raise
    except BaseException as error:
        raise RuntimeError(f"the function raised {error!r}") from error


def validate_plugin(name: str, options: Mapping[str, Any]) -> None:
    """Raise `InputError` unless the plugin `name` can be loaded and called with `options`."""
    if name not in get_installed_plugins():
        names = ", ".join(get_installed_plugins()) or "none"
        raise InputError(f"No package provides {name!r}. Installed: {names}.")
    try:
        with _convert_base_exceptions():
            # An annotation may name a type that is imported only under TYPE_CHECKING.
            signature = inspect.signature(_load_plugin(name), annotation_format=Format.FORWARDREF)
            signature.bind(None, **options)
    except Exception as error:
        cause = sanitize_text(f"{type(error).__name__}: {error!s:.300}")
        raise InputError(f"The function {name!r} can't be called ({cause}).") from error


def run_plugin(name: str, trace: TraceView, options: Mapping[str, Any]) -> RawScore:
    with _convert_base_exceptions():
        return_value = _load_plugin(name)(trace, **options)
    value, reason = return_value if isinstance(return_value, tuple) else (return_value, "")
    if value is None:
        return build_not_measurable(sanitize_text(reason) or "The evaluator returned None.")
    if not isinstance(value, SupportsFloat) or not math.isfinite(value):
        raise TypeError(f"the function returned {value!r:.80}, not a finite number, a bool or None")
    return RawScore(
        ScoreState.SCORED, float(value), method=f"python:{name}", reason=sanitize_text(reason)
    )
