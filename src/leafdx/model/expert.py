"""A classifier over some classes that also knows how their photos usually look."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from leafdx.model.linear import Array, Linear, softmax


@dataclass(frozen=True, eq=False)
class Expert:
    """A head has up to two: one for the built-in classes and one for the taught."""

    labels: tuple[str, ...]
    classifier: Linear  # features to logits
    prototypes: Array  # (m, d): a unit feature's product with a row estimates its cosine to that group's mean
    owners: Array  # (m,): the class of each prototype
    floors: Linear  # (d, 1) and (m,): a unit feature's likeness to each prototype below which it is strange
    doubt: float = 0.0  # the share of probability that is spread evenly, for want of photos

    def probabilities(self, features: Array) -> Array:
        """Maps (n, d) to (n, classes)."""
        return (1 - self.doubt) * softmax(self.classifier(features)) + self.doubt / len(self.labels)

    def without(self, labels: Collection[str]) -> Expert | None:
        kept = np.array([label not in labels for label in self.labels])
        if not kept.any():
            return None
        rows = kept[self.owners]
        return replace(
            self,
            labels=tuple(label for label in self.labels if label not in labels),
            classifier=Linear(self.classifier.weight[:, kept], self.classifier.bias[kept]),
            prototypes=self.prototypes[rows],
            owners=(np.cumsum(kept) - 1)[self.owners[rows]],
            floors=Linear(self.floors.weight, self.floors.bias[rows]),
        )
