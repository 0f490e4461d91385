"""Flag a judge when one metric's pass rate collapses while those of the other metrics stay high.

A broken agent lowers several metrics together. A drop in only one more often means that the judge
has changed, or lacks knowledge of the domain.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import QuerySet
from django.db.models.functions import Now

from evals.core.score_status import Visibility
from evals.core.statistics import compute_wilson_interval
from evals.core.types import METRIC_NAMES, ScoreState
from evals.scoring.models import Evaluator, EvaluatorVersion, JudgeFlag, ReferenceSource, Score

WINDOW_SIZE = 40
MIN_VERDICTS = 20
# A pass rate has collapsed if its upper confidence bound is below `COLLAPSED_PASS_RATE`.
COLLAPSED_PASS_RATE, HEALTHY_PASS_RATE = 0.4, 0.7


def has_collapsed(verdicts: Sequence[bool], other_verdicts: Mapping[str, Sequence[bool]]) -> bool:
    """Return whether `verdicts` collapsed while the other metrics on the same traces did not."""
    count = len(verdicts)
    if (
        count < MIN_VERDICTS
        or compute_wilson_interval(sum(verdicts), count).high >= COLLAPSED_PASS_RATE
    ):
        return False
    comparable = [other for other in other_verdicts.values() if len(other) >= count / 2]
    return len(comparable) >= 2 and all(
        sum(other) / len(other) >= HEALTHY_PASS_RATE for other in comparable
    )


def update_judge_flags() -> None:
    judged_evaluators = Evaluator.objects.filter(current__judge__isnull=False).select_related(
        "current"
    )
    for evaluator in judged_evaluators:
        version = evaluator.current
        assert version
        version.evaluator = evaluator
        open_flags = JudgeFlag.objects.filter(version__evaluator=evaluator, cleared_at=None)
        if message := evaluator.enabled and _detect_judge_problem(version):
            open_flags.exclude(version=version).update(cleared_at=Now())
            JudgeFlag.objects.update_or_create(
                project_id=version.project_id,
                version=version,
                cleared_at=None,
                defaults={"message": message},
            )
        else:
            open_flags.update(cleared_at=Now())


def _get_unbiased_scores() -> QuerySet[Score]:
    # Reviewers add references mostly to failures, which would look like a collapse.
    return Score.objects.exclude(reference_source=ReferenceSource.REVIEWER)


def _detect_judge_problem(version: EvaluatorVersion) -> str:
    """Return the message for a `JudgeFlag` on `version`, or "" if its judge looks healthy."""
    latest = _get_unbiased_scores().filter(version=version).order_by("-pk")
    recent_rows = list(latest.values_list("trace", "state", "passed")[: 25 * WINDOW_SIZE])
    call_states = [state for _, state, _ in recent_rows if state != ScoreState.NOT_MEASURABLE][
        :WINDOW_SIZE
    ]
    error_count = call_states.count(ScoreState.JUDGE_ERROR)
    if len(call_states) >= MIN_VERDICTS and error_count > len(call_states) / 2:
        return (
            f"{error_count} of the last {len(call_states)} calls for {version} ended in an error."
        )
    trace_verdicts = [(trace, passed) for trace, _, passed in recent_rows if passed is not None][
        :WINDOW_SIZE
    ]
    verdicts = [passed for _, passed in trace_verdicts]
    if version.evaluator.name not in METRIC_NAMES or sum(verdicts) >= COLLAPSED_PASS_RATE * len(
        verdicts
    ):
        return ""
    other_verdicts: dict[str, list[bool]] = defaultdict(list)
    other_scores = _get_unbiased_scores().filter(
        trace__in=[trace for trace, _ in trace_verdicts],
        evaluator__name__in=METRIC_NAMES - {version.evaluator.name},
        visibility=Visibility.DISPLAYED,
        passed__isnull=False,
    )
    for name, passed in other_scores.values_list("evaluator__name", "passed"):
        other_verdicts[name].append(bool(passed))
    if not has_collapsed(verdicts, other_verdicts):
        return ""
    return (
        f"{version} passed {sum(verdicts)} of its last {len(verdicts)} traces while the other "
        "core metrics stayed high. The judge or the reference answers may be wrong, so audit them "
        "before you change the agent."
    )
