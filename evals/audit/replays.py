"""Evaluate a candidate threshold, prompt or judge on labelled items before adopting it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from evals.audit.calibration import (
    LabelledScore,
    ThresholdProposal,
    compare_kappa,
    propose_threshold,
)
from evals.audit.estimates import sum_judge_rates
from evals.audit.item_snapshot import restore_evaluator_input
from evals.audit.models import Audit, Item, Replay
from evals.scoring.actions.evaluators import build_draft_version, update_evaluator
from evals.scoring.actions.judge_runs import JudgeCallResult
from evals.scoring.evaluators import engine
from evals.scoring.models import EvaluatorVersion, JudgeRunState
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError

MAX_REPLAY_ITEMS = 1000
# Item ids are random, so the first items in id order are an unbiased sample.
MAX_LABELLED_SCORES = 2000


def _require_version(audit: Audit) -> EvaluatorVersion:
    if audit.version is None:
        raise InputError(
            "The overall verdict has no judge to calibrate. Calibrate its evaluators instead."
        )
    return audit.version


def _load_labelled_scores(audit: Audit) -> dict[UUID, LabelledScore]:
    """Load the labelled scores, reweighted to the judge's population pass rate as in the report."""
    items = Item.objects.filter(audit=audit).filter_production().filter_labelled().order_by("pk")
    rows = items.values_list("pk", "value", "passed", "expert_passed", "weight")
    points = {
        pk: LabelledScore(value or 0.0, passed, bool(expert_passed), weight)
        for pk, value, passed, expert_passed, weight in rows[:MAX_LABELLED_SCORES]
    }
    judge_rate = sum_judge_rates(audit.tallies.all())
    population_weights = {
        True: judge_rate.success_weight,
        False: judge_rate.weight - judge_rate.success_weight,
    }
    sample_weights = {
        verdict: sum(point.weight for point in points.values() if point.judge_passed is verdict)
        for verdict in population_weights
    }
    return {
        pk: point._replace(
            weight=point.weight
            * population_weights[point.judge_passed]
            / sample_weights[point.judge_passed]
        )
        for pk, point in points.items()
    }


def compute_threshold_proposal(audit: Audit) -> ThresholdProposal:
    version = _require_version(audit)
    if version.strong_judge_id:
        return ThresholdProposal(
            None, "A cascade combines the scores of two judges. Replay each judge separately."
        )
    return propose_threshold(list(_load_labelled_scores(audit).values()), version.threshold)


def _require_current_version(audit: Audit) -> EvaluatorVersion:
    version = _require_version(audit)
    if version.evaluator.current_id != version.pk:
        raise Conflict(f"{version} is no longer the evaluator's current version.")
    return version


def adopt_threshold(actor: Actor, audit: Audit, threshold: float) -> EvaluatorVersion:
    return update_evaluator(actor, _require_current_version(audit).evaluator, threshold=threshold)


def _get_version_changes(replay: Replay) -> dict[str, Any]:
    return {"judge": replay.judge, "config": replay.config, "threshold": replay.threshold}


def plan_replay(actor: Actor, audit: Audit, **changes: Any) -> Replay:
    """Build an unsaved replay of the current version with `changes` applied.

    `changes` may set `judge`, `config` and `threshold`.
    """
    actor.require(Permission.ADMIN)
    version = _require_version(audit)
    replayable_items = (
        Item.objects.filter(audit=audit, material__isnull=False)
        .filter_production()
        .filter_labelled()
    )
    items = list(replayable_items.order_by("pk")[:MAX_REPLAY_ITEMS])
    if not items:
        raise InputError(f"{version} has no labelled item to replay.")
    candidate = build_draft_version(actor, version.kind, version.evaluator, **changes)
    return Replay(
        project=actor.project,
        audit=audit,
        judge=candidate.judge,
        config=candidate.config,
        threshold=candidate.threshold,
        estimated_cost_usd=engine.estimate_scoring_cost(
            [(candidate, restore_evaluator_input(item)) for item in items]
        ),
        item_ids=[item.pk for item in items],
        total=len(items),
        author=actor.label,
    )


def start_replay(actor: Actor, audit: Audit, **changes: Any) -> Replay:
    replay = plan_replay(actor, audit, **changes)
    replay.save()
    return replay


def load_recent_replays(audit: Audit) -> list[Replay]:
    replays = audit.replays.select_related("judge").defer("replies", "item_ids")
    return list(replays.order_by("-pk")[:10])


def adopt_replay(actor: Actor, replay: Replay) -> EvaluatorVersion:
    if replay.state != JudgeRunState.DONE:
        raise Conflict(f"Replay {replay.pk} has no result to adopt; its state is {replay.state}.")
    return update_evaluator(
        actor, _require_current_version(replay.audit).evaluator, **_get_version_changes(replay)
    )


class ReplayExecutor:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        version, operator = _require_version(replay.audit), Actor.for_operator(replay.project)
        self.candidate = build_draft_version(
            operator, version.kind, version.evaluator, **_get_version_changes(replay)
        )

    def execute_calls(self, start: int, stop: int) -> list[JudgeCallResult]:
        item_ids = self.replay.item_ids[start:stop]
        items = list(Item.objects.filter(pk__in=item_ids, material__isnull=False))
        results = engine.compute_scores(
            [(self.candidate, restore_evaluator_input(item)) for item in items], purpose="replay"
        )
        replies = {
            item.pk: JudgeCallResult.from_raw_score(result.raw_score)._replace(value=result.passed)
            for item, result in zip(items, results, strict=True)
        }
        return [replies.get(pk, JudgeCallResult(None)) for pk in item_ids]

    def build_result(self, verdicts: Sequence[bool | None]) -> dict[str, Any]:
        points = _load_labelled_scores(self.replay.audit)
        scored = [
            (points[pk], verdict)
            for pk, verdict in zip(self.replay.item_ids, verdicts, strict=True)
            if verdict is not None and pk in points
        ]
        comparison = compare_kappa(
            [point for point, _ in scored], [verdict for _, verdict in scored]
        )
        return asdict(comparison) | {"unscored": len(verdicts) - len(scored)}
