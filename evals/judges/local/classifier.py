"""A cascade of two logistic regressions, with the weights fitted by `benchmarks.judge.fit`.

The second stage runs a larger model, which takes four times as long, so it receives only the
predictions that the first stage leaves uncertain. That model's hidden states for the hypothesis
tokens are more informative than its own output, so they are features too.
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evals.judges.local.runtime import inference

Features = dict[str, float]

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
STATE_WEIGHTS_FILE = Path(__file__).with_name("state_weights.json")


@dataclass(frozen=True, slots=True)
class Prediction:
    """A first-stage `logit`, with the `premise` and `hypothesis` for the second stage.

    It is escalated only if `logit` is inside `escalation_range` and neither text is Chinese.
    """

    classifier_name: str
    logit: float
    premise: str
    hypothesis: str
    escalation_range: tuple[float, float]

    @property
    def needs_escalation(self) -> bool:
        low, high = self.escalation_range
        return low < self.logit < high and not inference.is_any_chinese(
            [self.premise, self.hypothesis]
        )

    def compute_second_stage_features(self) -> tuple[Features, NDArray[np.float32]]:
        """Run the larger model, and return its features and hidden states."""
        (entailed, contradicted), hidden_states = inference.run_second_stage_model(
            self.premise, self.hypothesis
        )
        features = {"first_odds": self.logit, "entailed": entailed}
        return features | {"contradicted": max(contradicted, 0)}, hidden_states

    def compute_final_logit(self) -> float:
        if not self.needs_escalation:
            return self.logit
        classifier_name = f"{self.classifier_name}_on_review"
        features, hidden_states = self.compute_second_stage_features()
        return compute_logit(classifier_name, features) + compute_hidden_state_logit(
            classifier_name, hidden_states
        )


def compute_logit(classifier_name: str, features: Features) -> float:
    weights = _load_weights()[classifier_name]
    return weights["bias"] + sum(weights[name] * value for name, value in features.items())


def compute_hidden_state_logit(classifier_name: str, hidden_states: NDArray[np.float32]) -> float:
    """Return the contribution of `hidden_states` to the logit of `classifier_name`."""
    return float(np.sum(_load_state_weights()[classifier_name] * hidden_states))


def compute_probability(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def compute_coverage(expected_terms: set[str], actual_terms: frozenset[str] | set[str]) -> float:
    """Return the fraction of `expected_terms` in `actual_terms`, or 1.0 if none is expected."""
    return len(expected_terms & actual_terms) / len(expected_terms) if expected_terms else 1.0


def reload_weights() -> None:
    _load_weights.cache_clear()
    _load_state_weights.cache_clear()


@cache
def _load_weights() -> dict[str, dict[str, float]]:
    loaded: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())
    return loaded


@cache
def _load_state_weights() -> dict[str, NDArray[np.float64]]:
    loaded = json.loads(STATE_WEIGHTS_FILE.read_text())
    return {classifier_name: np.array(weights) for classifier_name, weights in loaded.items()}
