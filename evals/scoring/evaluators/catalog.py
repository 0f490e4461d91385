"""A project's evaluators and all their versions, loaded together."""

from evals.core.types import METRIC_NAMES
from evals.scoring.models import Evaluator, EvaluatorVersion, Judge


class EvaluatorCatalog:
    def __init__(self, project_id: int) -> None:
        self.project_id = project_id
        versions = EvaluatorVersion.objects.filter(project=project_id).select_related("evaluator")
        self.versions = {
            version.pk: version for version in versions.order_by("evaluator", "number")
        }
        self.judges = Judge.objects.filter(project=project_id).in_bulk()
        self.evaluators: dict[int, Evaluator] = {}
        # Evaluator id -> its current version.
        self.current_versions: dict[int, EvaluatorVersion] = {}
        for version in self.versions.values():
            version.evaluator = self.evaluators.setdefault(version.evaluator_id, version.evaluator)
            version.judge = self.judges.get(version.judge_id)
            version.strong_judge = self.judges.get(version.strong_judge_id)
            if version.pk == version.evaluator.current_id:
                self.current_versions[version.evaluator_id] = version.evaluator.current = version
        enabled_versions = [
            version for version in self.current_versions.values() if version.evaluator.enabled
        ]
        self.deterministic_versions = [
            version for version in enabled_versions if version.is_deterministic
        ]
        self.judged_versions = [
            version for version in enabled_versions if not version.is_deterministic
        ]
        verdict_evaluators = [
            version.evaluator
            for version in self.judged_versions
            if version.evaluator.decides_verdict
        ]
        metric_evaluators = [
            evaluator for evaluator in verdict_evaluators if evaluator.name in METRIC_NAMES
        ]
        # A trace can get the verdict "pass" only after these evaluators have scored it.
        self.required_evaluator_ids = {
            evaluator.pk for evaluator in metric_evaluators or verdict_evaluators
        }
