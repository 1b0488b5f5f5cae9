"""Fit classes from a few photos each, in closed form."""

from dataclasses import dataclass

import numpy as np

from leafdx.model.expert import Expert
from leafdx.model.lessons import Lessons
from leafdx.model.linear import Array, Linear, balanced_weights, class_means, fit_sharpness, ridge, unit
from leafdx.model.recipe import HeadRecipe
from leafdx.photos import is_not_a_leaf, label_key, split_label

MOST_FOLDS = 100
LARGE_SET_FOLDS = 5


def fit_few(recipe: HeadRecipe, embeddings: Array, targets: Array, classes: int) -> Linear:
    """Fit on (n, d) embeddings and their class numbers. The result maps `recipe.features(...)` to scores."""
    if recipe.kind == "centroid":
        # Averaged first and calibrated after, as in equation 3 of Lin et al. 2022.
        centroids = unit(recipe.features(class_means(embeddings, targets, classes)))
        return Linear(centroids.T, np.zeros(classes, np.float32))
    return _fit_ridge(recipe, recipe.features(embeddings), targets, classes)


def _fit_ridge(recipe: HeadRecipe, features: Array, targets: Array, classes: int) -> Linear:
    """Class-balanced ridge regression onto one-hot labels, on centred rows of unit length."""
    weights = balanced_weights(targets).astype(np.float32)
    centre = weights @ features / len(features)
    centred = features - centre
    spread = max(float(np.sqrt(np.mean(centred**2) * centred.shape[1])), 1e-6)
    roots = np.sqrt(weights)[:, None]
    weight = ridge(centred * (roots / spread), np.eye(classes)[targets] * roots, recipe.ridge) / spread
    return Linear(weight, -centre @ weight)


@dataclass(frozen=True, eq=False)
class Support:
    """The rows that the taught classifier is fitted on: taught photos first, then built-in rivals."""

    labels: tuple[str, ...]
    embeddings: Array  # (n, d)
    targets: Array  # (n,)
    lesson_rows: Array  # which lesson each of the first rows is

    @classmethod
    def gather(cls, recipe: HeadRecipe, lessons: Lessons, built_in: Expert | None) -> Support:
        rows = np.flatnonzero(lessons.distinct() & np.array([not is_not_a_leaf(x) for x in lessons.labels], bool))
        names = [lessons.labels[row] for row in rows]
        embeddings = lessons.embeddings[rows]
        if built_in and names and recipe.calibration is None:
            # A class of a known crop must be told from that crop's other classes, so their prototypes join in.
            crops = {_crop_key(name) for name in names}
            owners = [built_in.labels[owner] for owner in built_in.owners]
            rivals = [row for row, owner in enumerate(owners) if _crop_key(owner) in crops]
            length = np.linalg.norm(embeddings, axis=1).mean()
            typical = built_in.prototypes[rivals]
            typical = recipe.whitening.inverse(typical) if recipe.whitening else typical
            embeddings = np.concatenate([embeddings, unit(typical) * length])
            names += [owners[row] for row in rivals]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        return cls(tuple(numbers), embeddings, np.array([numbers[name] for name in names], int), rows)

    def held_out_scores(self, recipe: HeadRecipe) -> tuple[Array, Array]:
        """Score each taught photo by a classifier fitted without it; return those rows and their scores.

        A class's only row cannot be held out. Past `MOST_FOLDS` photos, a fifth is held out at a time.
        """
        classes = len(self.labels)
        rows = np.flatnonzero(np.bincount(self.targets)[self.targets[: len(self.lesson_rows)]] > 1)
        rows = rows[np.argsort(self.targets[rows], kind="stable")]
        folds = len(rows) if len(rows) <= MOST_FOLDS else LARGE_SET_FOLDS
        scores = np.zeros((len(rows), classes), np.float32)
        for fold in range(folds):
            out = rows[fold::folds]
            classifier = fit_few(recipe, np.delete(self.embeddings, out, 0), np.delete(self.targets, out), classes)
            scores[fold::folds] = classifier(recipe.features(self.embeddings[out]))
        return rows, scores


def _crop_key(label: str) -> str:
    return label_key(split_label(label)[0] or "")


def fit_taught(recipe: HeadRecipe, lessons: Lessons, built_in: Expert | None) -> Expert | None:
    """The expert of the taught classes. It depends on nothing but its arguments, so forgetting is exact."""
    support = Support.gather(recipe, lessons, built_in)
    photos = len(support.lesson_rows)
    if not photos:
        return None
    rows, scores = support.held_out_scores(recipe)
    sharpness = fit_sharpness(scores, support.targets[rows], recipe.sharpness, trust=16)
    classifier = fit_few(recipe, support.embeddings, support.targets, len(support.labels)).scaled(sharpness)

    targets = support.targets[:photos]
    counts = np.bincount(targets)
    means = class_means(unit(recipe.features(support.embeddings[:photos])), targets, len(counts))
    usual = np.sqrt(_coherence(means, counts, recipe.coherence)).astype(np.float32)
    return Expert(
        support.labels,
        classifier,
        prototypes=means / usual[:, None],
        owners=np.arange(len(counts)),
        floors=Linear(np.zeros((means.shape[1], 1), np.float32), recipe.taught_likeness * usual),
        doubt=1 / (photos + 2),
    )


def _coherence(means: Array, counts: Array, expected: float) -> Array:
    """Each class's mean cosine between two of its photos: the squared length that its mean would have with many.

    With few photos the estimate is drawn towards that of the other classes, and theirs towards `expected`.
    """
    evidence = (means**2).sum(axis=1) * counts - 1  # the mean cosine of pairs, times (count - 1)
    overall = (evidence.sum() + 2 * expected) / ((counts - 1).sum() + 2)
    coherence: Array = np.maximum((evidence + 2 * overall) / (counts + 1), 0.01)
    return coherence
