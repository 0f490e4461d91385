from evals.core.types import Claim, ClaimLabel, RawScore, ScoreState

DETERMINISTIC_METHOD = "deterministic"
PASSED = RawScore(ScoreState.SCORED, 1.0, method=DETERMINISTIC_METHOD)


def build_failure(reason: str, span_id: str | None = None) -> RawScore:
    evidence = (Claim(reason, ClaimLabel.CONTRADICTED, span_id=span_id),) if span_id else ()
    return RawScore(
        ScoreState.SCORED, 0.0, method=DETERMINISTIC_METHOD, reason=reason, evidence=evidence
    )


def build_not_measurable(reason: str) -> RawScore:
    return RawScore(ScoreState.NOT_MEASURABLE, method=DETERMINISTIC_METHOD, reason=reason)


NO_ANSWER = build_not_measurable("The answer was not captured.")
