"""Multiple-instance logistic regression: each label belongs to a group of vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, log_expit

WeightBounds = tuple[float | None, float | None]

L2_PENALTY = 0.003
_SHARPNESS = 4
_MIN_SCALE = 0.3


def fit_grouped_regression(
    groups: Sequence[Sequence[ArrayLike]],
    labels: Sequence[bool],
    sample_weights: np.ndarray,
    *,
    bounds: Sequence[WeightBounds],
    shrinkage: np.ndarray | float = 1,
    use_max_pooling: bool = False,
) -> list[float]:
    """Return the coefficients, then the bias.

    A group's logit is the soft minimum of its vectors' logits; with `use_max_pooling`, the maximum.
    """
    x = np.array([vector for group in groups for vector in group], float)
    mean = x.mean(axis=0)
    scale = np.maximum(x.std(axis=0), _MIN_SCALE) * np.sqrt(shrinkage)
    x = np.column_stack([(x - mean) / scale, np.ones(len(x))])
    group_index = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    sign = np.where(labels, 1, -1)
    sharpness = _SHARPNESS if use_max_pooling else -_SHARPNESS

    def compute_loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        logits = x @ w
        softmax_weights = np.exp(np.clip(sharpness * logits, -200, 200))
        softmax_weights /= np.bincount(group_index, softmax_weights)[group_index]
        pooled = np.bincount(group_index, softmax_weights * logits)
        pooling_gradient = softmax_weights * (1 + sharpness * (logits - pooled[group_index]))
        gradient = (
            (-sample_weights * sign * expit(-sign * pooled))[group_index] * pooling_gradient @ x
        )
        penalized = np.append(w[:-1], 0)
        value = -sample_weights @ log_expit(sign * pooled) + L2_PENALTY * penalized @ penalized
        return value, gradient + 2 * L2_PENALTY * penalized

    initial_weights = np.zeros(x.shape[1])
    w = minimize(
        compute_loss, initial_weights, jac=True, method="L-BFGS-B", bounds=[*bounds, (None, None)]
    ).x
    coefficients = w[:-1] / scale
    return [*coefficients, w[-1] - coefficients @ mean]
