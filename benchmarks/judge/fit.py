"""Fit the local judge's weights on the calibration split: python -m benchmarks.judge.fit FOLDER.

Each classifier is one logistic regression, shared by all data sets. Both classes have equal weight
within a data set, so the threshold is always 0.5.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.judge import datasets
from benchmarks.judge.regression import WeightBounds, fit_grouped_regression
from evals.core.preconditions import apply_preconditions
from evals.core.types import Metric
from evals.judges.local import classifier, correctness, entailment, judge, relevance
from evals.judges.local.classifier import Features, Prediction
from evals.text.tokenization import has_chinese

DATASET_NAMES = (
    *datasets.FAITHFULNESS_SETS,
    *datasets.CORRECTNESS_SETS,
    "clapnq",
    "four-cell",
    "support",
    "tasks",
)
# Most production replies are correct, so a false positive costs more than a false negative there.
CONVERSATION_DATASETS, FALSE_POSITIVE_COST = ("support", "tasks"), 2
# For each second-stage classifier: the first-stage classifiers that escalate to it.
SECOND_STAGE_INPUTS = {
    "support": ("support", "recalled"),
    "matches": ("matches_phrase", "matches_prose"),
    "relevant": ("relevant",),
    "answerable": ("answerable",),
}
# Without strong regularization, thousands of hidden states would overfit a few thousand rows.
HIDDEN_STATE_SHRINKAGE = 200
# CLAP NQ is the only data set with human answerability labels, and Chinese rows are scarce.
DATASET_WEIGHTS = {"clapnq": 6, "four-cell in Chinese": 3, "support in Chinese": 3}
# Real paraphrases of a prose reference differ from it more than the calibration rows do.
BIAS_OFFSETS = {"matches_prose": 0.7}
# Constrain the sign of each weight, so that an artifact of one data set cannot invert it.
NEGATIVE_FEATURE_PREFIXES = (
    *("contradicted", "new_", "distant_", "other_", "only_other_", "value_missing", "opposite"),
    *("no_number", "unasked_number", "terms_passed_over"),
)
UNCONSTRAINED_FEATURES = (
    "terms_echoed_anywhere",
    "length",
    "claims",
    "record",
    "to_customer",
    "open_question",
    "personal",
)


@dataclass(frozen=True)
class TrainingExample:
    """A labelled row, with one feature set per claim or per alternative of its reference.

    `escalations` are its predictions for the second stage; empty if the row is already decided.
    """

    source: str
    label: bool
    feature_sets: list[Features]
    escalations: tuple[Prediction, ...] = ()
    is_chinese: bool = False


def build_examples(name: str, row: datasets.LabelledRow) -> Iterator[tuple[str, TrainingExample]]:
    judge_input = datasets.build_judge_input(row)
    question, answer = row["question"], row["answer"]

    def needs_judge(label: str, metric: Metric) -> bool:
        return label in row and apply_preconditions(metric, judge_input) is None

    if needs_judge("faithful", Metric.FAITHFULNESS):
        checks = judge.check_answer_claims(judge_input)
        yield "support", _build_claim_example(name, row["faithful"], checks)
    if needs_judge("recalled", Metric.CONTEXT_RECALL):
        # Zero two features, because the references barely vary in length or tone.
        checks = judge.check_reference_claims(judge_input)[0]
        source = f"{name} references"
        yield (
            "recalled",
            _build_claim_example(source, row["recalled"], checks, claims=0, to_customer=0),
        )
    if needs_judge("correct", Metric.CORRECTNESS):
        comparisons = correctness.compare_with_reference(question, answer, row["reference"])
        yield _build_correctness_example(name, row["correct"], comparisons)
        if row.get("reference_sentence", answer) != answer:
            # These answers differ from `reference_sentence` in exactly one value.
            comparisons = correctness.compare_with_reference(
                question, answer, row["reference_sentence"]
            )
            yield _build_correctness_example(f"{name} sentences", row["correct"], comparisons[:1])
    if needs_judge("relevant", Metric.RESPONSE_RELEVANCE):
        yield from _build_relevance_examples(
            name, row["relevant"], judge.compute_relevance_features(judge_input)
        )
    if "answerable" in row:
        relevance_features, _ = relevance.compute_context_features(
            question, judge.get_context_index(judge_input)
        )
        yield from _build_relevance_examples(name, row["answerable"], relevance_features)


def _build_claim_example(
    source: str, label: bool, checks: list[entailment.ClaimCheck], **overrides: float
) -> TrainingExample:
    checks = [check for check in checks if not check.first_stage.is_cross_lingual]
    uncertain_checks = entailment.select_for_escalation(checks)
    has_failed = any(
        c.to_claim().verdict != "supported" for c in checks if c not in uncertain_checks
    )
    escalations = (
        () if has_failed and not label else tuple(check.prediction for check in uncertain_checks)
    )
    return TrainingExample(
        source, label, [check.first_stage.features | overrides for check in checks], escalations
    )


def _build_correctness_example(
    source: str, label: bool, comparisons: list[correctness.ReferenceComparison]
) -> tuple[str, TrainingExample]:
    escalations = _select_if_uncertain(correctness.select_best_comparison(comparisons).prediction)
    return comparisons[0].classifier_name, TrainingExample(
        source, label, [comparison.features for comparison in comparisons], escalations
    )


def _build_relevance_examples(
    source: str, label: bool, relevance_features: relevance.RelevanceFeatures
) -> Iterator[tuple[str, TrainingExample]]:
    """Yield examples. An English row also trains the "_unranked" classifier, without ranks."""
    classifier_name, feature_values, escalations = (
        relevance_features.classifier_name,
        relevance_features.features,
        _select_if_uncertain(relevance_features.prediction),
    )
    if classifier_name.endswith("_unranked"):
        yield classifier_name, TrainingExample(f"{source} in Chinese", label, [feature_values])
        return
    yield classifier_name, TrainingExample(source, label, [feature_values], escalations)
    unranked_features = {n: value for n, value in feature_values.items() if not n.endswith("rank")}
    yield f"{classifier_name}_unranked", TrainingExample(source, label, [unranked_features])


def _select_if_uncertain(prediction: Prediction) -> tuple[Prediction, ...]:
    return (prediction,) if prediction.needs_escalation else ()


def collect_examples(
    rows: Iterable[tuple[str, datasets.LabelledRow]],
) -> dict[str, list[TrainingExample]]:
    examples = defaultdict(list)
    for name, row in rows:
        with suppress(judge.Abstention):
            for classifier_name, example in build_examples(name, row):
                if example.feature_sets:
                    is_chinese = has_chinese(row["question"] + row["answer"])
                    examples[classifier_name].append(replace(example, is_chinese=is_chinese))
    return examples


def fit_first_stage(classifier_name: str, examples: list[TrainingExample]) -> dict[str, float]:
    """Fit one classifier. A row scores as its weakest claim, or its best reference alternative."""
    names = list(examples[0].feature_sets[0])
    groups = [[[s[name] for name in names] for s in example.feature_sets] for example in examples]
    *coefficients, bias = fit_grouped_regression(
        groups,
        [example.label for example in examples],
        _compute_sample_weights(examples),
        bounds=list(map(_get_weight_bounds, names)),
        use_max_pooling=classifier_name.startswith("matches"),
    )
    return _name_weights(bias + BIAS_OFFSETS.get(classifier_name, 0), names, coefficients)


def fit_second_stage(examples: list[TrainingExample]) -> tuple[dict[str, float], list[float]]:
    """Return the weights of the features, and those of the hidden states."""
    escalated_examples = [example for example in examples if example.escalations]
    second_stages = [
        [prediction.compute_second_stage_features() for prediction in example.escalations]
        for example in escalated_examples
    ]
    names = list(second_stages[0][0][0])
    groups = [
        [
            np.append([*feature_values.values()], hidden_states)
            for feature_values, hidden_states in r
        ]
        for r in second_stages
    ]
    state_count = len(groups[0][0]) - len(names)
    *coefficients, bias = fit_grouped_regression(
        groups,
        [example.label for example in escalated_examples],
        # Compute weights over all rows, because unescalated rows also count towards accuracy.
        _compute_sample_weights(examples)[[bool(example.escalations) for example in examples]],
        bounds=[*map(_get_weight_bounds, names), *[(None, None)] * state_count],
        shrinkage=np.repeat([1, HIDDEN_STATE_SHRINKAGE], [len(names), state_count]),
    )
    state_weights = [round(float(coefficient), 5) for coefficient in coefficients[len(names) :]]
    return _name_weights(bias, names, coefficients[: len(names)]), state_weights


def _name_weights(bias: float, names: list[str], coefficients: list[float]) -> dict[str, float]:
    fitted = {"bias": bias, **dict(zip(names, coefficients, strict=True))}
    return {name: round(float(value), 3) for name, value in fitted.items()}


def _get_weight_bounds(feature_name: str) -> WeightBounds:
    if feature_name in UNCONSTRAINED_FEATURES:
        return None, None
    return (None, 0) if feature_name.startswith(NEGATIVE_FEATURE_PREFIXES) else (0, None)


def _compute_sample_weights(examples: list[TrainingExample]) -> np.ndarray:
    counts = Counter((example.source, example.label) for example in examples)
    # The floor of 15 keeps a class of a few rows from weighing as much as one of hundreds.
    weight = np.array(
        [DATASET_WEIGHTS.get(e.source, 1) / max(counts[e.source, e.label], 15) for e in examples]
    )
    labels = np.array([example.label for example in examples])
    weight /= np.where(labels, weight[labels].sum(), weight[~labels].sum()) * 2
    is_conversation = [e.source.startswith(CONVERSATION_DATASETS) for e in examples]
    return weight * np.where(labels & is_conversation, FALSE_POSITIVE_COST, 1)


def fit_all_second_stages(
    examples: dict[str, list[TrainingExample]],
) -> dict[str, tuple[dict, list[float]]]:
    return {
        f"{classifier_name}_on_review": fit_second_stage(
            [e for name in first_stage_names for e in examples[name] if not e.is_chinese]
        )
        for classifier_name, first_stage_names in SECOND_STAGE_INPUTS.items()
    }


def main() -> None:
    data_directory = Path(sys.argv[1])
    rows = [
        (name, row)
        for name in DATASET_NAMES
        for row in datasets.load_rows(data_directory, name, datasets.CALIBRATION)
    ]
    first_stage_weights = {
        name: fit_first_stage(name, examples)
        for name, examples in sorted(collect_examples(rows).items())
    }
    # Reload the first-stage weights, because they determine which rows are escalated.
    classifier.WEIGHTS_FILE.write_text(json.dumps(first_stage_weights, indent=2) + "\n")
    classifier.reload_weights()
    second_stages = fit_all_second_stages(collect_examples(rows))
    weights = first_stage_weights | {
        name: feature_weights for name, (feature_weights, _) in second_stages.items()
    }
    classifier.WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")
    states = {name: state_weights for name, (_, state_weights) in second_stages.items()}
    classifier.STATE_WEIGHTS_FILE.write_text(json.dumps(states) + "\n")


if __name__ == "__main__":
    main()
