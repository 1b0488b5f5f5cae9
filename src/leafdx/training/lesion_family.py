"""What the default and compact families share: their photos, their optimiser and their head."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, OneCycleLR

from leafdx.model import Card, HeadRecipe, Linear, fit_few
from leafdx.model.linear import Array
from leafdx.photos import LabelledPhoto
from leafdx.training.lesion_views import source
from leafdx.training.sampling import at_most, hold_out
from leafdx.training.supervised import class_labels

LESIONS, SPECIES = 1024, 384
TEAMS = 4  # that share the lesions' values
SPECIES_LENGTH = 0.4  # beside lesions of length 1. More, and a few photos are told apart by their pose and light.
VALIDATION_SHARE = 0.08
VALIDATION_PHOTOS_A_SOURCE = 30
HEAD = HeadRecipe(species=SPECIES, damped=16, ridge=0.3, coherence=0.7, sure_healthy=0.9, strange_share=0.07)


class Sources:
    """Training photos by source. A share of each is held out, to calibrate the head."""

    def __init__(self, photos: Sequence[LabelledPhoto]) -> None:
        self.labels = class_labels(photos)
        groups = defaultdict(list)
        for photo in photos:
            groups[source(photo)].append(photo)
        splits = [hold_out(group, VALIDATION_SHARE, seed=0) for group in groups.values()]
        self.fitting = [fitting for fitting, _ in splits]
        self.validation = [at_most(held_out, VALIDATION_PHOTOS_A_SOURCE) for _, held_out in splits if held_out]

    def card(self, family: str, description: str, recipe: dict[str, Any], trained_on: int) -> Card:
        held_out = sum(map(len, self.validation))
        data = (f"{trained_on:,} photos of {len(self.labels)} classes; {held_out:,} more held out",)
        return Card(family, family, description, recipe=recipe, encoder_labels=tuple(self.labels), data=data)


def fit_logistic(recipe: HeadRecipe, embeddings: Array, targets: Array, classes: int) -> Linear:
    """With many photos, logistic regression is right more often than ridge, above all on field photos."""
    if classes < 3:  # scikit-learn would give no column for each class.
        return fit_few(recipe, embeddings, targets, classes)
    fitted = LogisticRegression(alpha=1 / 15, class_weight="balanced", max_iter=500)
    fitted.fit(recipe.features(embeddings), targets)
    return Linear(fitted.coef_.T, fitted.intercept_).scaled(1 / recipe.sharpness)


def one_cycle(rates: Sequence[tuple[Iterable[nn.Parameter], float]], steps: int) -> tuple[Optimizer, LRScheduler]:
    """AdamW in one cycle, with a highest rate for each group of tensors."""
    optimiser = AdamW([{"params": list(tensors)} for tensors, _ in rates], weight_decay=0.05)
    highest = [rate for _, rate in rates]
    return optimiser, OneCycleLR(optimiser, highest, max(steps, 20), pct_start=0.1, cycle_momentum=False)
