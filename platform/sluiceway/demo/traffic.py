"""Two weeks of deterministic demo traffic, with the ground-truth fault of each trace."""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan

from sluiceway.demo import agent
from sluiceway.demo.chat import LARGE, SMALL, Message
from sluiceway.demo.faults import Fault
from sluiceway.demo.questions import Intent, generate_question, get_reference_answer, parse_question
from sluiceway.demo.recording import record_trace
from sluiceway.demo.returns_agent import ClaimAgent, WorkerStopped
from sluiceway.demo.shop import PRICES
from sluiceway_sdk import using
from sluiceway_sdk.guards import Gateway, SQLiteStore, StepFailed

DAYS = 14
SESSION_COUNT = 404
CLAIM_COUNT = 44
REFERENCE_FRACTION = 0.35

_RELEASE_DAYS = ((9.5, agent.BROKEN), (4, agent.SECOND), (0, agent.FIRST))
_ANSWER_FAULTS = {
    Fault.HALLUCINATION: 0.035,
    Fault.MISREAD: 0.04,
    Fault.OFF_TOPIC: 0.02,
    Fault.REFUSAL: 0.02,
}
_ORDER_FAULTS = {
    Fault.HALLUCINATION: 0.03,
    Fault.TOOL_FAILURE: 0.06,
    Fault.RECOVERED_TOOL_ERROR: 0.05,
    Fault.LOOP: 0.05,
    Fault.DOUBLE_REFUND: 0.15,
}
_COMPLAINTS = ("", "", "That didn't answer my question.", "Not helpful.", "This can't be right.")


@dataclass(frozen=True)
class DemoTrace:
    trace_id: str
    start: datetime
    release: str
    question: str
    fault: Fault
    spans: list[ReadableSpan]
    thumb: bool | None = None
    comment: str = ""


def simulate(end: datetime, seed: int = 0) -> list[DemoTrace]:
    """Run the agents for the two weeks before `end`. Only the times depend on `end`."""
    traces = [
        trace
        for index in range(SESSION_COUNT)
        for trace in _simulate_session(
            f"{seed}-{index}", index, _compute_timeline_point(end, index, SESSION_COUNT)
        )
    ]
    with tempfile.TemporaryDirectory() as temp_directory:
        gateway = Gateway(SQLiteStore(Path(temp_directory, "effects.db")))
        for index in range(CLAIM_COUNT):
            traces += _simulate_claim(
                f"{seed}-claim-{index}",
                index,
                _compute_timeline_point(end, index, CLAIM_COUNT),
                gateway,
            )
    return sorted(traces, key=lambda trace: trace.start)


@dataclass(frozen=True)
class _TimelinePoint:
    time: datetime
    release: agent.Release

    def build_resource(self, service: str) -> Resource:
        return Resource(
            {
                "service.name": service,
                "service.version": self.release.version,
                "deployment.environment.name": "production",
            }
        )


def _compute_timeline_point(end: datetime, index: int, count: int) -> _TimelinePoint:
    # Sessions take some minutes, so the last starts a little before the end.
    day = (index + random.Random(f"{index} of {count}").random()) / count * (DAYS - 0.02)
    release = next(release for first_day, release in _RELEASE_DAYS if day >= first_day)
    return _TimelinePoint(end - timedelta(days=DAYS - day), release)


def _simulate_session(seed: str, index: int, point: _TimelinePoint) -> Iterator[DemoTrace]:
    rng = random.Random(seed)
    user = f"user-{int(rng.triangular(1, 240, 1))}"
    model = LARGE if rng.random() < 0.3 else SMALL
    questions = [generate_question(rng) for _ in range(rng.choices([1, 2, 3], [70, 23, 7])[0])]
    if rng.random() < 0.08:
        questions.append(generate_question(rng, Intent.THANKS))
    history: list[Message] = []
    start = point.time
    for turn, question in enumerate(questions):
        # Each turn has its own generator, so that one turn's path does not change the next.
        turn_rng = random.Random(f"{seed}-{turn}")
        reference = (
            get_reference_answer(question) if turn_rng.random() < REFERENCE_FRACTION else None
        )
        injected_fault = _choose_fault(question, turn_rng)
        support = agent.SupportAgent(
            point.release, turn_rng, model, injected_fault, history, reference
        )
        with (
            record_trace(f"{seed}-{turn}", start, point.build_resource("support")) as recording,
            using(session_id=f"chat-{1000 + index}", user_id=user),
        ):
            answer = support.answer(question)
        thumb, comment = _simulate_feedback(support.fault, turn_rng)
        yield DemoTrace(
            recording.trace_id,
            start,
            point.release.version,
            question,
            support.fault,
            recording.spans,
            thumb,
            comment,
        )
        if thumb is False:
            return
        history += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
        start += timedelta(seconds=rng.randint(40, 150))


def _choose_fault(question: str, rng: random.Random) -> Fault:
    is_about_order = parse_question(question).intent not in (Intent.POLICY, Intent.STOCK)
    rates = _ORDER_FAULTS if is_about_order else _ANSWER_FAULTS
    return rng.choices([*rates, Fault.NONE], [*rates.values(), 1 - sum(rates.values())])[0]


def _simulate_feedback(fault: Fault, rng: random.Random) -> tuple[bool | None, str]:
    """Return a thumb and a comment. Few answers are rated, and some correct ones are rated down.

    The rating depends only on correctness, since customers see only the answer.
    """
    down_probability, up_probability = (0.004, 0.12) if fault.value.correctness else (0.3, 0.02)
    thumb = rng.choices(
        [False, True, None],
        [down_probability, up_probability, 1 - down_probability - up_probability],
    )[0]
    return thumb, rng.choice(_COMPLAINTS) if thumb is False else ""


def _simulate_claim(
    seed: str, index: int, point: _TimelinePoint, gateway: Gateway
) -> Iterator[DemoTrace]:
    rng = random.Random(seed)
    items = rng.choices(list(PRICES), k=rng.choice([1, 2, 3, 5, 8, 13]))
    claim = ClaimAgent(f"C-{500 + index}", items, gateway, rng, index % 15 == 7)
    start, finished = point.time, False
    while not finished:
        resumed = claim.checkpoint is not None
        fault, finished = Fault.NONE, True
        with (
            record_trace(f"{seed}-{resumed}", start, point.build_resource("claims")) as recording,
            using(task_id=f"claim-{claim.claim_id}", resumed=resumed),
        ):
            try:
                claim.settle(claim.request)
            except StepFailed:
                fault = Fault.GAVE_UP
            except WorkerStopped:
                fault, finished = Fault.INTERRUPTED, False
        release = point.release.version
        yield DemoTrace(recording.trace_id, start, release, claim.request, fault, recording.spans)
        start += timedelta(minutes=2)
