"""The head: from embeddings to probabilities, and to whether a photo is a leaf that it knows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leafdx.model.expert import Expert
from leafdx.model.fewshot import fit_taught
from leafdx.model.gate import amend_gate, open_gate
from leafdx.model.lessons import Lessons
from leafdx.model.linear import Array, Linear, softmax, unit
from leafdx.model.recipe import HeadRecipe
from leafdx.photos import is_healthy, is_not_a_leaf


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What a head makes of n photos."""

    probabilities: Array  # (n, classes)
    familiar: Array  # (n,) bool: the photo is like some class that the head knows
    leaf: Array  # (n,) bool


@dataclass(frozen=True, eq=False)
class Head:
    """Two experts, built-in and taught, of which the one whose classes a photo is more like has the say."""

    recipe: HeadRecipe
    built_in: Expert | None
    taught: Expert | None
    built_in_gate: Linear
    gate: Linear  # the built-in gate, amended by the lessons
    lessons: Lessons

    @classmethod
    def untaught(
        cls, recipe: HeadRecipe, width: int, built_in: Expert | None = None, gate: Linear | None = None
    ) -> Head:
        gate = gate or open_gate(width)
        return cls(recipe, built_in, None, gate, gate, Lessons.none(width))

    @property
    def width(self) -> int:
        return len(self.gate.weight)

    @property
    def experts(self) -> list[Expert]:
        return [expert for expert in (self.built_in, self.taught) if expert]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for expert in self.experts for label in expert.labels))

    @cached_property
    def columns(self) -> list[Array]:
        """For each expert, where its classes stand among `labels`."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        return [np.array([numbers[label] for label in expert.labels]) for expert in self.experts]

    @cached_property
    def healthy(self) -> Array:
        """Which of `labels` name no disease."""
        return np.array([is_healthy(label) for label in self.labels])

    @cached_property
    def sure(self) -> Array:
        """For each class, the least probability of an `ok` answer."""
        return np.where(self.healthy, self.recipe.sure_healthy, self.recipe.sure)

    @cached_property
    def handicaps(self) -> list[Array]:
        """For each expert's prototypes. Where the taught expert knows a built-in class too, it is the better judge."""
        shared = set(self.taught.labels if self.taught else ())
        yields = [[e is self.built_in and e.labels[owner] in shared for owner in e.owners] for e in self.experts]
        return [self.recipe.precedence * np.array(each, np.float32) for each in yields]

    def judge(self, embeddings: Array) -> Verdicts:
        """Judge (n, d) embeddings, each alone."""
        features = self.recipe.features(embeddings)
        directions = unit(features)
        likeness = [directions @ expert.prototypes.T for expert in self.experts]
        claims = [(each - handicap).max(axis=1) for each, handicap in zip(likeness, self.handicaps, strict=True)]
        says = softmax(self.recipe.handover * np.stack(claims, axis=1))
        probabilities = np.zeros((len(features), len(self.labels)), np.float32)
        familiar = np.zeros(len(features), bool)
        for number, expert in enumerate(self.experts):
            probabilities[:, self.columns[number]] += says[:, [number]] * expert.probabilities(features)
            familiar |= (likeness[number] >= expert.floors(directions)).any(axis=1)
        return Verdicts(probabilities, familiar, self.gate(directions)[:, 0] <= 0)

    def with_lessons(self, lessons: Lessons) -> Head:
        """This head, taught exactly `lessons`."""
        not_leaf = np.array([is_not_a_leaf(label) for label in lessons.labels], bool)
        known_leaves = self.built_in.prototypes if self.built_in else lessons.embeddings[:0]
        gate = amend_gate(self.built_in_gate, self.recipe.features(lessons.embeddings), not_leaf, known_leaves)
        return replace(self, taught=fit_taught(self.recipe, lessons, self.built_in), gate=gate, lessons=lessons)

    def without(self, labels: Collection[str]) -> Head:
        head = replace(self, built_in=self.built_in and self.built_in.without(labels))
        return head.with_lessons(self.lessons.where([label not in labels for label in self.lessons.labels]))

    def renamed(self, old: str, new: str) -> Head:
        def rename(labels: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(new if label == old else label for label in labels)

        head = replace(self, built_in=self.built_in and replace(self.built_in, labels=rename(self.built_in.labels)))
        return head.with_lessons(replace(self.lessons, labels=rename(self.lessons.labels)))
