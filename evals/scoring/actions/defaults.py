"""The judge and evaluators that every project starts with."""

from django.db import transaction

from evals.judges.revisions import build_edition
from evals.scoring.evaluators.kinds import (
    ASSERTIONS,
    EVALUATOR_KINDS,
    METRICS_BY_NAME,
    JudgeRequirement,
)
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge, JudgeKind, JudgingSettings
from sluiceway.accounts.models import Project

GOAL_SUCCESS = "goal_success"
LOCAL_JUDGE_NAME = "local"
# Each of these kinds gets a default evaluator of the same name.
_DEFAULT_KIND_NAMES = (
    *METRICS_BY_NAME,
    *("tool_errors", "repetition", "leaks", "side_effects", "latency_ms", "tokens", "cost_usd"),
)


@transaction.atomic
def create_default_evaluators(project: Project) -> None:
    JudgingSettings.objects.create(project=project)
    local = Judge.objects.create(project=project, name=LOCAL_JUDGE_NAME, kind=JudgeKind.LOCAL)
    kinds = {name: EVALUATOR_KINDS[name] for name in _DEFAULT_KIND_NAMES}
    kinds[GOAL_SUCCESS] = EVALUATOR_KINDS[ASSERTIONS]
    evaluators = Evaluator.objects.bulk_create(
        Evaluator(
            project=project,
            name=name,
            description=kind.description,
            dimension=kind.dimension,
            enabled=name != GOAL_SUCCESS,  # Its assertions come only from golden cases.
            decides_verdict=not kind.lower_is_better,
        )
        for name, kind in kinds.items()
    )
    versions = EvaluatorVersion.objects.bulk_create(
        EvaluatorVersion(
            project=project,
            evaluator=evaluator,
            number=1,
            kind=kind.name,
            config=kind.parse_config({}).model_dump(),
            judge=None if kind.needs is JudgeRequirement.NO_JUDGE else local,
            edition=build_edition(
                kind.name, *[] if kind.needs is JudgeRequirement.NO_JUDGE else [local.kind]
            ),
            threshold=kind.threshold,
            lower_is_better=kind.lower_is_better,
        )
        for evaluator, kind in zip(evaluators, kinds.values(), strict=True)
    )
    for evaluator, version in zip(evaluators, versions, strict=True):
        evaluator.current = version
    Evaluator.objects.bulk_update(evaluators, ["current"])
