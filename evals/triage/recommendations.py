"""Recommend what to fix for a failure mode, in order: the score, data, prompt and model."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum

from evals.core.diagnosis import Diagnosis
from evals.core.statistics import compute_difference_interval
from evals.triage.titles import CRASH, FAILED_CHECK

MIN_CONFIRMED_REVIEWS = 3
SUSPECT_DISMISSAL_RATE = 0.3
# The worst of several releases always has a slightly higher failure rate by chance.
MIN_RATE_DIFFERENCE = 0.01


class RepairStatus(StrEnum):
    CLEAR = "clear"
    UNKNOWN = "unknown"
    SUSPECT = "suspect"


@dataclass(frozen=True)
class JudgeAuditStatus:
    evaluator: str
    trust: str
    label_count: int
    flag: str = ""


@dataclass(frozen=True)
class ModeEvidence:
    """The statistics of one mode. Recall and model counts cover only its newest traces."""

    cause: str
    step: str = ""
    sources: Counter[str] = field(default_factory=Counter)
    opinions: Counter[str] = field(default_factory=Counter)
    judges: tuple[JudgeAuditStatus, ...] = ()
    recall_failed_count: int = 0
    recall_passed_count: int = 0
    recall_estimated_count: int = 0
    # Trace counts by release: in the mode, and in all traffic.
    releases: Counter[str] = field(default_factory=Counter)
    traffic_releases: Counter[str] = field(default_factory=Counter)
    # Trace counts by model: in the mode, and in the other traffic of the same period.
    models: Counter[str] = field(default_factory=Counter)
    traffic_models: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class RepairStep:
    name: str
    status: RepairStatus
    evidence: list[str]
    action: str
    start_here: bool = False


def recommend_repair_steps(evidence: ModeEvidence) -> list[RepairStep]:
    """Return all four steps, with `start_here` set on the first that `evidence` does not clear."""
    data_step = _assess_data(evidence)
    steps = [
        _assess_score(evidence),
        data_step,
        _assess_prompt(evidence, data_step.status),
        _assess_model(evidence),
    ]
    first_uncleared = next(step for step in steps if step.status is not RepairStatus.CLEAR)
    return [replace(step, start_here=step is first_uncleared) for step in steps]


def _assess_score(evidence: ModeEvidence) -> RepairStep:
    confirmed_count = evidence.opinions["confirmed"] + evidence.opinions["rediagnosed"]
    dismissed_count = evidence.opinions["dismissed"]
    reviewed_count = confirmed_count + dismissed_count
    facts = [_describe_judge_status(judge) for judge in evidence.judges]
    if reviewed_count:
        facts.append(
            f"Reviewers confirmed {confirmed_count} of {reviewed_count} traces as failures."
        )

    def build_step(status: RepairStatus, action: str) -> RepairStep:
        return RepairStep("The score", status, facts, action)

    if dismissed_count >= 2 and dismissed_count / reviewed_count >= SUSPECT_DISMISSAL_RATE:
        return build_step(
            RepairStatus.SUSPECT, "Fix the evaluator or its threshold before changing the agent."
        )
    if any(judge.flag or judge.trust == "not_trusted" for judge in evidence.judges):
        return build_step(
            RepairStatus.SUSPECT, "Recalibrate or replace the judge before changing the agent."
        )
    if confirmed_count >= MIN_CONFIRMED_REVIEWS:
        return build_step(RepairStatus.CLEAR, "The failures are real.")
    if evidence.sources["user"]:
        facts.append("Users gave these answers a thumbs-down, but no evaluator failed them.")
    elif not evidence.judges:
        facts.append("A deterministic check or a reviewer found these failures, not a judge.")
        return build_step(RepairStatus.CLEAR, "The failures are real.")
    elif all(judge.trust == "trusted" for judge in evidence.judges):
        return build_step(RepairStatus.CLEAR, "An audit shows that the judge is reliable.")
    return build_step(RepairStatus.UNKNOWN, "Review a few of these traces before acting on them.")


def _describe_judge_status(judge: JudgeAuditStatus) -> str:
    trust = judge.trust.replace("_", " ")
    labels = f"{judge.label_count} audit label{'' if judge.label_count == 1 else 's'}"
    return f"The {judge.evaluator} judge is {trust} ({labels}). {judge.flag}".strip()


def _assess_data(evidence: ModeEvidence) -> RepairStep:
    def build_step(status: RepairStatus, fact: str, action: str) -> RepairStep:
        release = _describe_worst_release(evidence) if status is RepairStatus.SUSPECT else []
        return RepairStep("The data", status, [fact, *release], action)

    if evidence.cause in (Diagnosis.TOOL_FAILURE, CRASH):
        step_name = evidence.step or "A step"
        fact = f"{step_name} failed with an error, so the agent did not receive its result."
        return build_step(
            RepairStatus.SUSPECT,
            fact,
            f"Find why {evidence.step or 'the failing step'} fails, and check its arguments.",
        )
    if evidence.cause in (Diagnosis.LOOP, FAILED_CHECK):
        fact = "The agent's behaviour caused this failure, regardless of its context."
        return build_step(RepairStatus.CLEAR, fact, "Retrieval is not the cause.")
    measured_count = evidence.recall_failed_count + evidence.recall_passed_count
    if not measured_count:
        fact = "Context recall could not be measured for the most recent traces."
        return build_step(
            RepairStatus.UNKNOWN, fact, "Record retrieved passages and tool results in spans."
        )
    fact = (
        f"The context did not contain the answer in {evidence.recall_failed_count} "
        f"of {measured_count} recent traces"
    )
    if evidence.recall_estimated_count:
        fact += f" ({evidence.recall_estimated_count} estimated without a reference answer)"
    if evidence.recall_failed_count * 2 >= measured_count:
        action = "Check that the answer is in the search index, then check the query and filters."
        return build_step(RepairStatus.SUSPECT, f"{fact}.", action)
    return build_step(RepairStatus.CLEAR, f"{fact}.", "Retrieval found the answer in most traces.")


_PROMPT_ACTIONS: dict[str, str] = {
    Diagnosis.HALLUCINATION: "Tell the model to state only what the context supports.",
    Diagnosis.LUCKY_GUESS: "Tell the model to say so when the context lacks the answer.",
    Diagnosis.REASONING_ERROR: "Check the reference answer, then add an example to the prompt.",
    Diagnosis.OFF_TOPIC: "Tell the model to answer the question first.",
    Diagnosis.REFUSAL: "Narrow the prompt's rules for when to decline.",
    Diagnosis.LOOP: "Give the agent a stopping condition and a limit on steps.",
    FAILED_CHECK: "State the rule in the prompt, and verify the answer before it is sent.",
}


def _assess_prompt(evidence: ModeEvidence, data_status: RepairStatus) -> RepairStep:
    action = _PROMPT_ACTIONS.get(evidence.cause, "Read what the prompt says about such requests.")
    if data_status is not RepairStatus.CLEAR:
        fact = "A prompt cannot compensate for missing data, so check the data first."
        return RepairStep("The prompt", RepairStatus.UNKNOWN, [fact], action)
    if evidence.cause == Diagnosis.LOOP:
        fact = "The agent repeated the same calls although their results did not change."
    elif evidence.cause == FAILED_CHECK:
        fact = f"The agent's output failed the {evidence.step} check."
    else:
        fact = (
            "The context contained the answer in "
            f"{evidence.recall_passed_count} recent traces that failed."
        )
    return RepairStep(
        "The prompt", RepairStatus.SUSPECT, [fact, *_describe_worst_release(evidence)], action
    )


def _describe_worst_release(evidence: ModeEvidence) -> list[str]:
    """Describe the release with a significantly higher rate of this mode, or return []."""
    mode_counts, traffic_counts = (
        evidence.releases & evidence.traffic_releases,
        evidence.traffic_releases,
    )

    def get_counts(name: str) -> tuple[int, int, int, int]:
        return (
            mode_counts[name],
            traffic_counts[name],
            mode_counts.total() - mode_counts[name],
            traffic_counts.total() - traffic_counts[name],
        )

    worst_release = max(
        mode_counts, key=lambda name: compute_difference_interval(*get_counts(name)).low, default=""
    )
    if (
        not worst_release
        or compute_difference_interval(*get_counts(worst_release)).low <= MIN_RATE_DIFFERENCE
    ):
        return []
    failure_count, trace_count, other_failure_count, other_trace_count = get_counts(worst_release)
    return [
        f"It affected {failure_count:,} of {trace_count:,} traces in release {worst_release}, "
        f"and {other_failure_count:,} of {other_trace_count:,} in other releases. "
        "Check what changed in that release."
    ]


def _assess_model(evidence: ModeEvidence) -> RepairStep:
    action = "Change the model last, and test the change with the release gate."
    mode_counts, traffic_counts = evidence.models, evidence.traffic_models
    if len(mode_counts | traffic_counts) < 2 or not (mode_counts and traffic_counts):
        fact = "No other model served this traffic, so models cannot be compared."
        return RepairStep("The model", RepairStatus.UNKNOWN, [fact], action)
    model = max(
        mode_counts,
        key=lambda name: (
            mode_counts[name] / mode_counts.total() - traffic_counts[name] / traffic_counts.total()
        ),
    )
    fact = (
        f"{model} served {mode_counts[model]} of {mode_counts.total()} recent failures, "
        f"and {traffic_counts[model]} of {traffic_counts.total()} other traces in that period."
    )
    difference = compute_difference_interval(
        mode_counts[model], mode_counts.total(), traffic_counts[model], traffic_counts.total()
    )
    if difference.low > 0:
        return RepairStep("The model", RepairStatus.SUSPECT, [fact], action)
    return RepairStep(
        "The model", RepairStatus.CLEAR, [fact], "No model has significantly more failures."
    )
