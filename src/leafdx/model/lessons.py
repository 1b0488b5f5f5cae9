"""What a model remembers of the photos that it was taught: no pixels, names or places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leafdx.model.linear import Array
from leafdx.photos.twins import twin_pairs


@dataclass(frozen=True, eq=False)
class Lessons:
    """One row for each taught photo."""

    labels: tuple[str, ...]
    embeddings: Array  # (n, d) float32
    fingerprints: Array  # (n,) uint64

    @classmethod
    def none(cls, width: int) -> Lessons:
        return cls((), np.zeros((0, width), np.float32), np.zeros(0, np.uint64))

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, more: Lessons) -> Lessons:
        return Lessons(
            self.labels + more.labels,
            np.concatenate([self.embeddings, more.embeddings]),
            np.concatenate([self.fingerprints, more.fingerprints]),
        )

    def where(self, keep: Sequence[bool] | Array) -> Lessons:
        rows = np.flatnonzero(keep)
        return Lessons(tuple(self.labels[row] for row in rows), self.embeddings[rows], self.fingerprints[rows])

    def distinct(self) -> Array:
        """Which rows are no copy of an earlier photo of their class. Copies would flatter leave-one-out figures."""
        first = np.ones(len(self), dtype=bool)
        for pair in twin_pairs(self.fingerprints):
            if self.labels[pair[0]] == self.labels[pair[1]]:
                first[max(pair)] = False
        return first
