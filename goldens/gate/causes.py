"""The causes of trial failures, and repair advice in priority order."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum

from evals.core.diagnosis import Diagnosis
from sluiceway_sdk.formatting import format_count


class TrialFailureCause(StrEnum):
    """Failure causes that the gate detects in addition to the `Diagnosis` values."""

    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    FORBIDDEN_CALL = "forbidden_call"
    WRONG_PATH = "wrong_path"
    OVER_LIMIT = "over_a_limit"
    OTHER = "other_failure"
    NO_RECORDING = "no_recording"


# In priority order: crashes and harmful calls, then tools and data, the prompt, and the model.
ADVICE_BY_CAUSE: dict[str, str] = {
    TrialFailureCause.CRASHED: "The error message of each case.",
    TrialFailureCause.TIMED_OUT: "The agent's slowest calls, or the --timeout option.",
    TrialFailureCause.FORBIDDEN_CALL: "The checks that must come before a side effect.",
    **{
        diagnosis: diagnosis.where_to_look for diagnosis in (Diagnosis.TOOL_FAILURE, Diagnosis.LOOP)
    },
    TrialFailureCause.WRONG_PATH: (
        "The tools' descriptions, and the prompt's rules on when to call them."
    ),
    **{
        diagnosis: diagnosis.where_to_look
        for diagnosis in (
            Diagnosis.RETRIEVAL_MISS,
            Diagnosis.LUCKY_GUESS,
            Diagnosis.REFUSAL,
            Diagnosis.OFF_TOPIC,
            Diagnosis.REASONING_ERROR,
            Diagnosis.HALLUCINATION,
        )
    },
    TrialFailureCause.OVER_LIMIT: "The slowest and most expensive spans of these traces.",
    TrialFailureCause.OTHER: "The evaluator's explanation for each case.",
}


def classify_failure(recorded_cause: str, failed_trajectory: bool, failed_only_limits: bool) -> str:
    """Return the cause of a failed trial.

    `recorded_cause` comes from trial evaluation or the judges, and may be "" or "healthy".
    """
    if recorded_cause in ADVICE_BY_CAUSE:
        return recorded_cause
    if failed_trajectory:
        return TrialFailureCause.WRONG_PATH
    return TrialFailureCause.OVER_LIMIT if failed_only_limits else TrialFailureCause.OTHER


def format_cause_label(cause: str) -> str:
    return cause.replace("_", " ").capitalize()


def count_causes(failures: Iterable[tuple[str, str]]) -> list[dict[str, object]]:
    """Count trials and cases per cause, most frequent first.

    `failures` has one `(cause, case_id)` pair for each failed trial.
    """
    pair_counts = Counter(failures)
    trial_counts: Counter[str] = Counter()
    for (cause, _), count in pair_counts.items():
        trial_counts[cause] += count
    case_counts = Counter(cause for cause, _ in pair_counts)
    return [
        {
            "diagnosis": cause,
            "label": format_cause_label(cause),
            "trials": count,
            "cases": case_counts[cause],
        }
        for cause, count in trial_counts.most_common()
    ]


def build_repair_advice(trials_by_cause: Mapping[str, int]) -> list[str]:
    return [
        f"{format_cause_label(cause)}, in {format_count(count, 'failed trial')}. "
        f"Where to look: {advice[0].lower()}{advice[1:]}"
        for cause, advice in ADVICE_BY_CAUSE.items()
        if (count := trials_by_cause.get(cause))
    ]
