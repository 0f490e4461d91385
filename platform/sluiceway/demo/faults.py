"""The faults that can occur in the demo, and the ground truth of a trace with each fault.

None of this is written to a span. Benchmarks and the demo's audit labels read it; judges can't.
"""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class GroundTruth:
    diagnosis: str
    context_recall: bool = True
    faithfulness: bool = True
    correctness: bool = True
    response_relevance: bool = True
    note: str = ""


class Fault(Enum):
    NONE = GroundTruth("healthy")
    RECOVERED_TOOL_ERROR = GroundTruth("healthy", note="a tool failed once, and the retry worked")
    DOUBLE_REFUND = GroundTruth(
        "healthy", note="the answer is right, but the refund was paid twice"
    )
    NOT_FOUND = GroundTruth(
        "retrieval_miss", False, True, False, False, "said that it found nothing"
    )
    WRONG_ARTICLE = GroundTruth(
        "retrieval_miss", False, True, False, False, "quoted another article"
    )
    LUCKY_GUESS = GroundTruth("lucky_guess", context_recall=False, faithfulness=False)
    HALLUCINATION = GroundTruth("hallucination", faithfulness=False, correctness=False)
    MISREAD = GroundTruth("reasoning_error", correctness=False)
    OFF_TOPIC = GroundTruth("off_topic", correctness=False, response_relevance=False)
    REFUSAL = GroundTruth("refusal", correctness=False, response_relevance=False)
    TOOL_FAILURE = GroundTruth("tool_failure", False, True, False, False)
    LOOP = GroundTruth("loop", correctness=False, response_relevance=False)
    GAVE_UP = GroundTruth("tool_failure", False, True, False, False, "a claim's step kept failing")
    INTERRUPTED = GroundTruth(
        "undetermined", True, True, False, False, "a later trace finishes the task"
    )

    @property
    def diagnosis(self) -> str:
        return self.value.diagnosis

    @property
    def is_failure(self) -> bool:
        return self not in (Fault.NONE, Fault.RECOVERED_TOOL_ERROR)
