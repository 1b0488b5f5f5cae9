"""Give a trained encoder its built-in classes."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from leafdx.errors import DataError
from leafdx.model.card import Card
from leafdx.model.encoder import Encoder
from leafdx.model.expert import Expert
from leafdx.model.fewshot import fit_few
from leafdx.model.gate import fit_gate
from leafdx.model.head import Head
from leafdx.model.lessons import Lessons
from leafdx.model.linear import Array, Linear, fit_sharpness, ridge, unit
from leafdx.model.model import Model
from leafdx.model.recipe import HeadRecipe
from leafdx.model.teaching import Progress, study
from leafdx.model.whitening import Whitening
from leafdx.photos import LabelledPhoto, is_not_a_leaf

PROTOTYPES_A_CLASS = 3
LIKENESS_RIDGE = 1.0

Fit = Callable[[HeadRecipe, Array, Array, int], Linear]  # as `fit_few`


def assemble(
    encoder: Encoder,
    card: Card,
    fitting: Sequence[LabelledPhoto],
    validation: Sequence[LabelledPhoto],
    recipe: HeadRecipe | None = None,
    dense: tuple[Sequence[str], Linear] | None = None,
    progress: Progress | None = None,
    fit: Fit = fit_few,
    views: Lessons | None = None,
) -> Model:
    """Embed the photos and fit a head on them. With no photos, the model has no classes until it is taught.

    `dense` is a network's own last layer with its labels; it then stands in for the classifier that `fit` gives.
    `validation` photos, which the encoder has not seen, calibrate the probabilities and say what counts as strange.
    `views` of spoilt photos are learnt from too, but are not what a class typically looks like.
    """
    recipe = replace(recipe or HeadRecipe(), unit_length=dense is None)
    if not fitting:
        return Model(card, encoder, Head.untaught(recipe, encoder.width))
    fitted = _embed(encoder, fitting, progress)
    held_out = _embed(encoder, validation, progress) if validation else fitted
    head = fit_head(recipe, fitted, fitted + views if views else fitted, held_out, dense, fit)
    return Model(card, encoder, head, np.union1d(fitted.fingerprints, held_out.fingerprints))


def _embed(encoder: Encoder, photos: Sequence[LabelledPhoto], progress: Progress | None) -> Lessons:
    lessons, notes = study(encoder, [(photo.label, photo.file) for photo in photos], progress)
    for _, name, reason in notes.unreadable:
        logging.getLogger("leafdx").warning("Left out %r: %s", name, reason)
    return lessons


def fit_head(
    recipe: HeadRecipe,
    typical: Lessons,
    fitted: Lessons,
    held_out: Lessons,
    dense: tuple[Sequence[str], Linear] | None,
    fit: Fit,
) -> Head:
    not_leaf = np.array([is_not_a_leaf(label) for label in fitted.labels])
    labels = tuple(dense[0] if dense else sorted(set(fitted.where(~not_leaf).labels)))
    if not labels:
        raise DataError("There are no photos of leaves to fit classes on.")
    embeddings, targets = _numbered(fitted, labels)
    if recipe.damped:
        plain = replace(recipe, whitening=None).features(embeddings)
        recipe = replace(recipe, whitening=Whitening.fit(plain, targets, recipe.damped))
    classifier = dense[1] if dense else fit(recipe, embeddings, targets, len(labels))
    examples, kinds = _numbered(typical, labels)
    directions = unit(recipe.features(examples))
    prototypes, owners = _prototypes(directions, kinds)

    trial, truth = _numbered(held_out, labels)
    sharpness = fit_sharpness(classifier(recipe.features(trial)), truth, 1 if dense else recipe.sharpness, trust=1)
    floors = _floors(prototypes, directions, unit(recipe.features(trial)) if len(trial) else directions, recipe)
    expert = Expert(labels, classifier.scaled(sharpness), prototypes, owners, floors)
    gate = fit_gate(recipe.features(fitted.embeddings), not_leaf)
    return Head.untaught(recipe, embeddings.shape[1], expert, gate)


def _floors(prototypes: Array, fitted: Array, held_out: Array, recipe: HeadRecipe) -> Linear:
    """Field photos are less like their prototypes than laboratory ones, so the floor follows the photo's kind."""
    likeness = (fitted @ prototypes.T).max(axis=1, keepdims=True)
    usual = ridge(fitted - fitted.mean(axis=0), likeness - likeness.mean(), LIKENESS_RIDGE)
    floor = np.quantile((held_out @ (prototypes.T - usual)).max(axis=1), recipe.strange_share)
    return Linear(usual, np.full(len(prototypes), floor, np.float32))


def _numbered(lessons: Lessons, labels: Sequence[str]) -> tuple[Array, Array]:
    """The embeddings of the photos that have one of `labels`, and their class numbers."""
    numbers = defaultdict(lambda: -1, {label: number for number, label in enumerate(labels)})
    targets = np.array([numbers[label] for label in lessons.labels])
    return lessons.embeddings[targets >= 0], targets[targets >= 0]


def _prototypes(directions: Array, targets: Array) -> tuple[Array, Array]:
    """A few typical directions for each class, by spherical k-means: laboratory and field photos differ."""
    prototypes, owners = [], []
    for number in np.unique(targets):
        rows = directions[targets == number]
        count = int(np.clip(len(rows) // 20, 1, PROTOTYPES_A_CLASS))
        order = np.argsort(rows @ rows.mean(axis=0), kind="stable")
        groups = [rows[part] for part in np.array_split(order, count)]
        for _ in range(10):
            centres = unit(np.stack([group.mean(axis=0) for group in groups]))
            nearest = (rows @ centres.T).argmax(axis=1)
            groups = [rows[nearest == centre] for centre in np.unique(nearest)]
        prototypes.append(centres)
        owners += [number] * len(centres)
    return np.concatenate(prototypes), np.array(owners)
