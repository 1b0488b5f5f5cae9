"""The closed-form arithmetic that every head is made of."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Linear:
    """Maps (n, d) to (n, c)."""

    weight: Array  # (d, c)
    bias: Array  # (c,)

    def __call__(self, x: Array) -> Array:
        scores: Array = x @ self.weight + self.bias
        return scores

    def scaled(self, factor: float) -> Linear:
        return Linear((self.weight * factor).astype(np.float32), (self.bias * factor).astype(np.float32))


def unit(x: Array) -> Array:
    """Scale each row to length 1; a zero row stays zero."""
    scaled: Array = x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)
    return scaled


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Array = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def class_means(x: Array, targets: Array, classes: int) -> Array:
    """Maps (n, d) rows and their class numbers to (classes, d)."""
    return np.stack([x[targets == number].mean(axis=0) for number in range(classes)])


def balanced_weights(targets: Array) -> Array:
    """A weight for each row, 1 on average, that gives every class the same say."""
    weights: Array = 1 / np.bincount(targets)[targets]
    return weights / float(weights.mean())


def ridge(x: Array, y: Array, strength: float) -> Array:
    """The (d, c) weights that minimise |x @ w - y|^2 + strength |w|^2, solved in the smaller of n and d."""
    rows, width = x.shape
    if rows <= width:
        return np.asarray(x.T @ np.linalg.solve(x @ x.T + strength * np.eye(rows), y), dtype=np.float32)
    return np.asarray(np.linalg.solve(x.T @ x + strength * np.eye(width), x.T @ y), dtype=np.float32)


def fit_sharpness(scores: Array, targets: Array, expected: float, trust: float) -> float:
    """The factor on held-out `scores` that makes their softmax most likely.

    It is drawn towards `expected` by a log-normal prior of precision `trust`, which matters with few rows.
    """
    factors = expected * np.exp(np.linspace(-3, 3, 121))
    rows = np.arange(len(targets))
    losses = [-np.log(softmax(scores * factor)[rows, targets] + 1e-4).sum() for factor in factors]
    return float(factors[np.argmin(np.array(losses) + trust / 2 * np.log(factors / expected) ** 2)])
