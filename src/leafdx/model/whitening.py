"""Damp the directions in which photos of one class differ most: light, background and pose."""

from dataclasses import dataclass

import numpy as np

from leafdx.model.linear import Array, class_means


@dataclass(frozen=True, eq=False)
class Whitening:
    """Maps (n, d) to (n, d). Learnt on the built-in classes, it spares a taught class from learning it anew."""

    axes: Array  # (d, k): orthogonal; the squared length of each is the share that is taken off along it

    @classmethod
    def fit(cls, x: Array, targets: Array, count: int) -> Whitening:
        """Bring the `count` largest variances within classes down towards the next. Their mean softens that."""
        residuals = x - class_means(x, targets, targets.max() + 1)[targets]
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        variances = np.maximum(variances, 0) + variances.mean() + 1e-12
        rest = max(len(variances) - count, 1)
        kept = np.sqrt(variances[rest - 1] / variances[rest:])
        return cls((axes[:, rest:] * np.sqrt(1 - kept)).astype(np.float32))

    def __call__(self, x: Array) -> Array:
        whitened: Array = x - x @ self.axes @ self.axes.T
        return whitened

    def inverse(self, x: Array) -> Array:
        restored: Array = x + (x @ self.axes / (1 - (self.axes**2).sum(axis=0))) @ self.axes.T
        return restored
