"""Decide whether the context entails each claim. Used by faithfulness and context recall."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evals.core.types import Claim, ClaimLabel
from evals.judges.local import features
from evals.judges.local.claims import ClaimText
from evals.judges.local.classifier import Prediction, compute_logit, compute_probability
from evals.judges.local.context_index import ContextWindow, estimate_tokens
from evals.judges.local.features import CONFIDENT_LOGIT, ClaimFeatures, GroundingContext
from evals.judges.local.heuristics import record_matching, tool_output
from evals.text import entities
from evals.text.json_to_text import format_as_labels
from evals.text.reply_classification import is_writing_task

_ESCALATION_RANGES = {"support": (-2.25, 1.75), "recalled": (-1.5, 1.0)}
# Wider, because a value from the wrong field or record still has full lexical overlap.
_RECORD_ESCALATION_RANGE = (-2.25, 3.0)
_MAX_ESCALATIONS = 12
_MAX_WIDE_WINDOW_TOKENS = 330
_MAX_QUOTE_CHARS = 400
_MIN_COPIED_SUPPORT = 0.8
_UNSUPPORTED_VALUE_FACTOR = 0.2
_MIN_RELATED_COVERAGE = 0.3
_FAILURE_THRESHOLD = 0.3
_SUM_KEYWORD = re.compile(r"total|together|combined|\bsum\b|\bin all\b|共|合计|总", re.I)


@dataclass(frozen=True, slots=True)
class ClaimCheck:
    """A claim's first-stage result. `wide_window` is the context that the second stage uses.

    If the support is between `failure_threshold` and 0.5, the judge abstains.
    """

    first_stage: ClaimFeatures
    wide_window: ContextWindow
    prediction: Prediction
    has_unsupported_value: bool
    is_copied: bool
    failure_threshold: float

    @property
    def needs_escalation(self) -> bool:
        is_decided_by_rule = (
            self.has_unsupported_value or self.is_copied or self.first_stage.is_cross_lingual
        )
        return self.prediction.needs_escalation and not is_decided_by_rule

    def to_claim(self, *, escalated: bool = False) -> Claim:
        logit = self.prediction.compute_final_logit() if escalated else self.prediction.logit
        support = compute_probability(logit) * (
            _UNSUPPORTED_VALUE_FACTOR if self.has_unsupported_value else 1
        )
        support = max(support, _MIN_COPIED_SUPPORT * self.is_copied)
        contradiction_logit = (
            self.prediction.compute_second_stage_features()[0]
            if escalated
            else self.first_stage.features
        )["contradicted"]
        is_contradicted = contradiction_logit or self.first_stage.features["other_value"]
        verdict = ClaimLabel.CONTRADICTED if is_contradicted else ClaimLabel.UNSUPPORTED
        window = self.wide_window if logit >= 0 > self.prediction.logit else self.first_stage.window
        context = window.best_sentence.context
        return Claim(
            self.first_stage.statement.text,
            ClaimLabel.SUPPORTED if support >= 0.5 else verdict,
            round(support, 4),
            window.text,
            context.source,
            context.span_id,
        )


def select_for_escalation(checks: Sequence[ClaimCheck]) -> list[ClaimCheck]:
    uncertain_checks = [claim_check for claim_check in checks if claim_check.needs_escalation]
    return sorted(uncertain_checks, key=lambda claim_check: claim_check.prediction.logit)[
        :_MAX_ESCALATIONS
    ]


def label_claims(checks: Sequence[ClaimCheck]) -> list[Claim]:
    """Label each claim in `checks`, escalating the least supported of the uncertain ones."""
    escalated_checks = select_for_escalation(checks)
    return [
        claim_check.to_claim(escalated=claim_check in escalated_checks) for claim_check in checks
    ]


def check_claims(
    classifier_name: str, claims: Sequence[ClaimText], grounding: GroundingContext
) -> list[ClaimCheck]:
    return [
        _check_claim(classifier_name, first_stage, grounding)
        for first_stage in features.compute_claim_features(claims, grounding)
    ]


def _check_claim(
    classifier_name: str, first_stage: ClaimFeatures, grounding: GroundingContext
) -> ClaimCheck:
    claim, context_index = first_stage.statement, grounding.context_index
    token_budget = min(110 + 6 * estimate_tokens(claim.sentence), _MAX_WIDE_WINDOW_TOKENS)
    wide_window = context_index.build_wide_window(
        claim.sentence, token_budget, topic=grounding.question
    )
    # Lexical features are meaningless across languages, so use only the NLI logit there.
    logit = (
        first_stage.features["entailed"]
        if first_stage.is_cross_lingual
        else compute_logit(classifier_name, first_stage.features)
    )
    has_record_source = classifier_name == "support" and first_stage.features["record"]
    escalation_range = (
        _RECORD_ESCALATION_RANGE if has_record_source else _ESCALATION_RANGES[classifier_name]
    )
    prediction = Prediction(
        "support",
        logit,
        _build_premise(wide_window, grounding.question),
        claim.sentence,
        escalation_range,
    )

    text, has_many_records = claim.hypothesis, record_matching.has_many_records(context_index)
    operand_window = wide_window if _SUM_KEYWORD.search(text) else first_stage.window
    has_unsupported_value = bool(
        entities.find_unsupported_values(text, grounding.values, operand_window.text)
        or tool_output.claims_failed_action(claim.text, context_index)
        or record_matching.has_value_from_other_row(text, context_index, grounding.input_text)
        or (
            has_many_records
            and record_matching.has_value_from_other_record(
                text, context_index, grounding.input_text
            )
        )
    )
    if has_unsupported_value:
        return ClaimCheck(
            first_stage, wide_window, prediction, True, is_copied=False, failure_threshold=0.5
        )
    is_copied = has_many_records and record_matching.is_copied_from_record(
        text, context_index, grounding.values, grounding.input_text
    )
    if _is_conclusive(first_stage, grounding):
        return ClaimCheck(
            first_stage, wide_window, prediction, False, is_copied, failure_threshold=0.5
        )
    can_fail = prediction.needs_escalation and not has_many_records
    return ClaimCheck(
        first_stage,
        wide_window,
        prediction,
        False,
        is_copied,
        failure_threshold=_FAILURE_THRESHOLD * can_fail,
    )


def _is_conclusive(first_stage: ClaimFeatures, grounding: GroundingContext) -> bool:
    """Return whether low support is enough to fail the claim.

    It may not be when the context has many records, or when the source is short tool output.
    """
    feature_values, context_index, source = (
        first_stage.features,
        grounding.context_index,
        first_stage.window.best_sentence,
    )
    if feature_values["new_name"] or (
        feature_values["terms_known"] < 0.5 and not first_stage.is_cross_lingual
    ):
        return True
    if record_matching.has_many_records(context_index):
        is_strongly_contradicted = all(
            logits.contradicted > CONFIDENT_LOGIT for logits in first_stage.inferences[:2]
        )
        return is_strongly_contradicted and record_matching.is_unambiguous_source(
            source, context_index
        )
    if not tool_output.is_tool_output(source):
        return True
    # Terms repeated from the question do not show that the claim is based on the tool output.
    is_unrelated = (
        feature_values["terms_in_window"] < _MIN_RELATED_COVERAGE
        and not first_stage.is_cross_lingual
    )
    is_contradicted = feature_values["contradicted"] or tool_output.is_action_unconfirmed(
        first_stage.statement.text, context_index
    )
    return bool(is_contradicted or is_unrelated or feature_values["new_value"])


def _build_premise(wide_window: ContextWindow, message: str) -> str:
    """Build the second-stage premise from `wide_window` and the user's `message`.

    `message` is quoted because a reply may apply a rule to facts that the user supplied.
    """
    quoted = f'The user wrote: "{entities.normalize_values(message[-_MAX_QUOTE_CHARS:])}"'
    quotes = [quoted] if message and not is_writing_task(message) else []
    # The larger model is most accurate on a record given as "name: value" pairs after the question.
    parts = (
        [*quotes, format_as_labels(wide_window.text)]
        if wide_window.best_sentence.is_record
        else [wide_window.text, *quotes]
    )
    return "\n".join(parts)
