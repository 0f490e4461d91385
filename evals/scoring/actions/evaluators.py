"""Create and update evaluators. Changing a field that affects scores creates a new version."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import IntegrityError, transaction

from evals.checks import plugins
from evals.core.diagnosis import Diagnosis
from evals.core.trace_verdict import CRASH_CAUSE
from evals.judges.remote.geval import build_steps_request
from evals.judges.revisions import build_edition
from evals.scoring.actions.backfills import cancel_running_backfills
from evals.scoring.evaluators import filters
from evals.scoring.evaluators.kinds import (
    G_EVAL,
    METRICS_BY_NAME,
    EvaluatorKind,
    JudgeRequirement,
    get_kind,
)
from evals.scoring.models import Backfill, Dimension, Evaluator, EvaluatorVersion, Judge, JudgeKind
from evals.scoring.pipeline.job_queue import resume_postponed_jobs
from evals.scoring.remote.dispatcher import JudgeCall, execute_call
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import Conflict, InputError

MAX_EVALUATORS = 200
MAX_CONFIG_CHARACTERS = 100_000
MAX_CONFIG_DEPTH = 40

VERSIONED_FIELDS = (
    *("config", "judge", "threshold"),
    *("strong_judge", "strong_threshold", "doubt", "critical_filter"),
)
UNVERSIONED_FIELDS = (
    "description",
    "dimension",
    "enabled",
    "sample_rate",
    "filter",
    "decides_verdict",
)

_NAME_PATTERN = re.compile(r"[a-z][a-z0-9_-]{0,59}")
# The gate's built-in evaluators, the audit's name for the verdict, and other failure causes.
_RESERVED_NAMES = (
    "trajectory",
    "tool_selection_accuracy",
    "tool_parameter_accuracy",
    "overall",
    CRASH_CAUSE,
    *Diagnosis,
)


def build_draft_version(
    actor: Actor, kind: str, evaluator: Evaluator | None = None, **changes: Any
) -> EvaluatorVersion:
    """Return a validated, unsaved version: the current one or the defaults, with `changes`.

    An omitted or None threshold defaults to the one last used with that judge, or else to the
    built-in one. For G-Eval without steps, this calls the judge to generate them.
    """
    evaluator_kind, base_version = get_kind(kind), evaluator.current if evaluator else None
    fields = (
        {name: getattr(base_version, name) for name in VERSIONED_FIELDS} if base_version else {}
    )
    for judge_field, threshold_field in (
        ("judge", "threshold"),
        ("strong_judge", "strong_threshold"),
    ):
        if judge_field in changes and changes[judge_field] != fields.get(judge_field):
            fields[threshold_field] = None
    version = EvaluatorVersion(
        project=actor.project,
        evaluator=evaluator or Evaluator(project=actor.project),
        kind=kind,
        lower_is_better=evaluator_kind.lower_is_better,
        author=actor.label,
        **fields | changes,
    )
    _validate_judges(version, evaluator_kind)
    version.threshold = _resolve_threshold(
        version, evaluator_kind, version.judge, version.threshold
    )
    if version.strong_judge:
        strong_threshold = _resolve_threshold(
            version, evaluator_kind, version.strong_judge, version.strong_threshold
        )
        version.strong_threshold = strong_threshold
        version.critical_filter = filters.clean_filter(version.critical_filter)
    else:
        version.strong_threshold, version.critical_filter = None, {}
    if not 0 <= version.doubt <= 1:
        raise InputError(f"doubt must be from 0 to 1 (of the scale); got {version.doubt:g}.")
    version.config = _build_config(version, evaluator_kind, base_version)
    return version


def _validate_judges(version: EvaluatorVersion, kind: EvaluatorKind) -> None:
    if kind.needs is JudgeRequirement.ANY_JUDGE and version.judge is None:
        version.judge = Judge.objects.get(project=version.project, kind=JudgeKind.LOCAL)
    judges = [judge for judge in (version.judge, version.strong_judge) if judge]
    if kind.needs is JudgeRequirement.NO_JUDGE and judges:
        raise InputError(f"{kind.label} is deterministic, and takes no judge.")
    if kind.needs is JudgeRequirement.REMOTE_JUDGE and not (
        version.judge and version.judge.is_remote
    ):
        raise InputError(f"{kind.label} needs an OpenAI-compatible judge. Add one under Judges.")
    if version.strong_judge and (not version.strong_judge.is_remote or len(set(judges)) == 1):
        raise InputError("strong_judge must be an OpenAI-compatible judge, different from judge.")
    if any(judge.project_id != version.project_id for judge in judges):
        raise InputError("That judge belongs to another project.")


def _resolve_threshold(
    version: EvaluatorVersion, kind: EvaluatorKind, judge: Judge | None, threshold: float | None
) -> float:
    if threshold is None:
        return get_default_threshold(version.evaluator, kind, judge)
    low, high = kind.scale or (-math.inf, math.inf)
    if not (math.isfinite(threshold) and low <= threshold <= high):
        scale = f" from {low:g} to {high:g}" if kind.scale else ""
        raise InputError(f"The threshold must be a number{scale}; got {threshold:g}.")
    return threshold


def get_default_threshold(evaluator: Evaluator, kind: EvaluatorKind, judge: Judge | None) -> float:
    """Return the threshold that `evaluator` last used with `judge`, or else the kind's default."""
    for version in evaluator.versions.order_by("-number") if evaluator.pk and judge else ():
        if judge and version.judge_id == judge.pk:
            return version.threshold
        if judge and version.strong_judge_id == judge.pk and version.strong_threshold is not None:
            return version.strong_threshold
    if judge and judge.is_remote and kind.remote_threshold is not None:
        return kind.remote_threshold
    return kind.threshold


def _build_config(
    version: EvaluatorVersion, kind: EvaluatorKind, base_version: EvaluatorVersion | None
) -> Any:
    _validate_config_value(version.config)
    if len(json.dumps(version.config)) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"config must be at most {MAX_CONFIG_CHARACTERS:,} characters as JSON.")
    config = kind.parse_config(version.config).model_dump()
    # Skip an unchanged plugin: its evaluator can then be disabled even if its package is broken.
    if "function" in config and (base_version is None or config != base_version.config):
        plugins.validate_plugin(config["function"], config["arguments"])
    if kind.name == G_EVAL and version.judge:
        previous_config = base_version.config if base_version else config
        outdated = (
            config["criteria"] != previous_config["criteria"]
            and config["steps"] == previous_config["steps"]
        )
        if outdated or not config["steps"]:
            chat_request = build_steps_request(config["criteria"], config["inputs"])
            steps = execute_call(version.judge, JudgeCall(chat_request, "writing steps"))
            config = kind.parse_config(config | {"steps": steps}).model_dump()
    return config


def _validate_config_value(value: Any, depth: int = 0) -> None:
    if depth > MAX_CONFIG_DEPTH:
        raise InputError(f"config is nested more than {MAX_CONFIG_DEPTH} levels deep.")
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        raise InputError("config must not contain NUL characters or unpaired surrogates.")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"Numbers in config must be finite; got {value}.")
    items: Sequence[Any] = value if isinstance(value, list) else ()
    for item in [*value, *value.values()] if isinstance(value, Mapping) else items:
        _validate_config_value(item, depth + 1)


def create_evaluator(actor: Actor, name: str, kind: str, **fields: Any) -> Evaluator:
    """Create an evaluator; `fields` are from `UNVERSIONED_FIELDS` and `VERSIONED_FIELDS`."""
    actor.require(Permission.ADMIN)
    if not _NAME_PATTERN.fullmatch(name):
        raise InputError(
            "name must be up to 60 lower-case letters, digits, _ or -, and start with a letter; "
            f"got {name!r:.80}."
        )
    if name in _RESERVED_NAMES or actor.rows(Evaluator).filter(name=name).exists():
        raise Conflict(f"The name {name} is taken.")
    if actor.rows(Evaluator).count() >= MAX_EVALUATORS:
        raise InputError(f"A project can have at most {MAX_EVALUATORS} evaluators.")
    evaluator_kind = get_kind(kind)
    evaluator = Evaluator(
        project=actor.project,
        name=name,
        dimension=evaluator_kind.dimension,
        decides_verdict=not evaluator_kind.lower_is_better,
    )
    _apply_unversioned_fields(evaluator, evaluator_kind, _pick_fields(fields, UNVERSIONED_FIELDS))
    version = build_draft_version(actor, kind, **_pick_fields(fields, VERSIONED_FIELDS))
    try:
        with transaction.atomic():
            evaluator.save()
            publish_version(actor, evaluator, version, number=1)
    except IntegrityError:
        raise Conflict(f"The name {name} is taken.") from None
    return evaluator


def update_evaluator(actor: Actor, evaluator: Evaluator, **fields: Any) -> EvaluatorVersion:
    """Update `UNVERSIONED_FIELDS` and `VERSIONED_FIELDS`, and return the current version."""
    actor.require(Permission.ADMIN)
    assert evaluator.current
    unversioned = _pick_fields(fields, UNVERSIONED_FIELDS)
    before = {name: getattr(evaluator, name) for name in unversioned}
    _apply_unversioned_fields(evaluator, get_kind(evaluator.current.kind), unversioned)
    version = build_draft_version(
        actor, evaluator.current.kind, evaluator, **_pick_fields(fields, VERSIONED_FIELDS)
    )
    with transaction.atomic():
        stored = actor.get(Evaluator.objects.select_for_update(no_key=True), pk=evaluator.pk)
        if stored.current_id != evaluator.current_id:
            raise Conflict(f"Somebody else has just changed {evaluator}. Reload, and try again.")
        after = {name: getattr(evaluator, name) for name in unversioned}
        if changed := {name: value for name, value in after.items() if value != before[name]}:
            evaluator.save(update_fields=list(changed))
            log_change(actor, "changed evaluator's rule", evaluator, **changed)
        current = evaluator.current
        if any(getattr(version, name) != getattr(current, name) for name in VERSIONED_FIELDS):
            publish_version(actor, evaluator, version, number=current.number + 1)
        if not evaluator.enabled or evaluator.current != current:
            cancel_running_backfills(Backfill.objects.filter(version=current))
            resume_postponed_jobs(actor.project.pk)
    return evaluator.current


@transaction.atomic
def set_metric_judge(actor: Actor, judge: Judge, *, strong: bool = False) -> None:
    """Set `judge` as the judge of all four metrics or, with `strong`, as their strong judge."""
    for evaluator in actor.rows(Evaluator).filter(name__in=METRICS_BY_NAME).order_by("pk"):
        changes = {"strong_judge": judge} if strong else {"judge": judge, "strong_judge": None}
        update_evaluator(actor, evaluator, **changes)


def _pick_fields(fields: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields}


def _apply_unversioned_fields(
    evaluator: Evaluator, kind: EvaluatorKind, unversioned: Mapping[str, Any]
) -> None:
    for name, value in unversioned.items():
        setattr(evaluator, name, value)
    evaluator.filter = filters.clean_filter(evaluator.filter)
    if not 0 < evaluator.sample_rate <= 1:
        raise InputError(
            f"sample_rate must be above 0 and at most 1; got {evaluator.sample_rate:g}. "
            "To score no traces, disable the evaluator."
        )
    if kind.needs is JudgeRequirement.NO_JUDGE and evaluator.sample_rate < 1:
        raise InputError(
            f"sample_rate must be 1 for a deterministic evaluator; got {evaluator.sample_rate:g}."
        )
    if evaluator.dimension not in Dimension.values:
        raise InputError(
            f"dimension must be one of {', '.join(Dimension.values)}; "
            f"got {evaluator.dimension!r:.60}."
        )


def publish_version(
    actor: Actor, evaluator: Evaluator, version: EvaluatorVersion, number: int
) -> None:
    version.evaluator, version.number = evaluator, number
    version.edition = build_edition(version.kind, *version.judge_types)
    version.save()
    evaluator.current = version
    evaluator.save(update_fields=["current"])
    action = "created evaluator" if number == 1 else "revised evaluator"
    log_change(actor, action, version, judge=str(version.judge or ""), threshold=version.threshold)
