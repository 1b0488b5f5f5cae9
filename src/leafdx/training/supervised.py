"""Train a backbone and a dense layer on clean, labelled photos (Li et al. 2023, section 2.3)."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from leafdx.errors import DataError, UsageError
from leafdx.model import Card, Linear, Model, assemble
from leafdx.nn.mlfa import mlfa_parameter_groups
from leafdx.photos import LabelledPhoto, is_not_a_leaf
from leafdx.training import loop
from leafdx.training.bank import PhotoBank, as_rgb
from leafdx.training.checkpoint import Checkpoint, Curves
from leafdx.training.crops import random_crops
from leafdx.training.export import export_encoder
from leafdx.training.networks import Backbone
from leafdx.training.run import Run, stage_name
from leafdx.training.sampling import balanced, hold_out

SIZES = range(32, 1025)
CROP_AREA = (0.5, 1.0)
WARM_UP_SHARE = 0.03
# A rate that spares pretrained weights is too low for the new dense layer on top of them.
NEW_LAYER_BOOST = 20


@dataclass(frozen=True)
class Schedule:
    """The paper gives the size, epochs, batch, validation share and an exponential decay. The rest is our choice.

    An epoch draws every class equally often, for `epoch_steps` batches: by default, as many photos as there are.
    The learning rate warms up briefly, and decays to `decay` times itself by the last step.
    """

    size: int = 224
    epochs: int = 100
    epoch_steps: int | None = None
    batch: int = 32
    learning_rate: float = 2e-3
    decay: float = 0.02
    validation: float = 0.2
    augment: bool = True
    seed: int = 0
    weight_decay: float = 0.05

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise UsageError(f"The size must be from {SIZES[0]} to {SIZES[-1]} px, not {self.size}.")
        if self.epochs < 1 or self.batch < 2 or (self.epoch_steps is not None and self.epoch_steps < 1):
            raise UsageError("Training needs at least one epoch, of one step, of two photos.")
        if not (0 < self.learning_rate < math.inf and 0 < self.decay <= 1 and self.weight_decay >= 0):
            raise UsageError("The learning rate must be above 0, and its decay above 0 and at most 1.")


class Design(Protocol):
    """Builds a backbone. Its `repr` names the checkpoint, so it must differ whenever the backbone does."""

    def build(self, size: int) -> Backbone: ...


class Classifier(nn.Module):
    """Maps RGB 0..1 (n, 3, size, size) to logits (n, labels). `curves` has each epoch's loss and accuracies."""

    def __init__(self, backbone: Backbone, labels: Sequence[str]) -> None:
        super().__init__()
        self.backbone, self.labels = backbone, list(labels)
        self.dense = nn.Linear(backbone.width, len(labels))
        self.curves: Curves = {}

    def forward(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.dense(self.backbone(rgb)[0])
        return logits


def class_labels(photos: Sequence[LabelledPhoto]) -> list[str]:
    labels = sorted({photo.label for photo in photos if not is_not_a_leaf(photo.label)})
    if len(labels) < 2:
        raise DataError(f"Training needs at least two classes of leaves, and there is {''.join(labels) or 'none'}.")
    return labels


def fit_classifier(design: Design, photos: Sequence[LabelledPhoto], schedule: Schedule, run: Run) -> Classifier:
    """Train, or go on training, and keep the epoch that is best on validation. The result is on the CPU."""
    classifier, stage = _untrained(design, photos, schedule)
    if finished := _finished(classifier, stage, run):
        return finished
    fitting, validation = _sides(photos, schedule)
    # A crop of a larger photo is not blurred by being enlarged.
    stored = round(schedule.size * 8 / 7) if schedule.augment else schedule.size
    bank = PhotoBank(fitting, stored, run.photo_cache, classifier.labels)
    if unread := sorted(set(classifier.labels) - {photo.label for photo in bank.photos}):
        raise DataError(f"No training photo of {unread[0]} can be read.")
    held_out = PhotoBank(validation, schedule.size, run.photo_cache, classifier.labels) if validation else None
    epoch_steps = schedule.epoch_steps or math.ceil(len(bank) / (schedule.batch * run.processes))
    classifier.curves = loop.fit(
        _CrossEntropy(classifier, bank, held_out, schedule),
        balanced(bank.targets, schedule.batch),
        run,
        stage,
        steps=schedule.epochs * epoch_steps,
        epoch_steps=epoch_steps,
        seed=schedule.seed,
        keep_best="val_accuracy" if held_out else None,
    )
    return classifier


def trained_classifier(
    design: Design, photos: Sequence[LabelledPhoto], schedule: Schedule, run: Run
) -> Classifier | None:
    """What `fit_classifier` gave, if it has finished in this run's folder."""
    return _finished(*_untrained(design, photos, schedule), run)


def _finished(classifier: Classifier, stage: str, run: Run) -> Classifier | None:
    checkpoint = Checkpoint.read(loop.checkpoint_file(run, stage))
    if not checkpoint.finished:
        return None
    nn.ModuleDict({"classifier": classifier}).load_state_dict(checkpoint.weights, strict=False)
    classifier.curves = checkpoint.curves
    return classifier.eval()


def _untrained(design: Design, photos: Sequence[LabelledPhoto], schedule: Schedule) -> tuple[Classifier, str]:
    """The classifier to start from, and the name of its checkpoint."""
    labels = class_labels(photos)
    torch.manual_seed(schedule.seed)
    classifier = Classifier(design.build(schedule.size), labels)
    if all(tensor.ndim != 5 for tensor in classifier.state_dict().values()):
        classifier.to(memory_format=torch.channels_last)
    # A checkpoint holds the optimiser's groups, so MLFA's rates belong in its name. Other networks add nothing.
    lower_rates = [group["lr"] for group in mlfa_parameter_groups(classifier, schedule.learning_rate)[1:]]
    return classifier, stage_name("classifier", (design, schedule, *lower_rates), photos)


def _sides(photos: Sequence[LabelledPhoto], schedule: Schedule) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """The leaves to fit on and to validate on: the same for every seed."""
    return hold_out([photo for photo in photos if not is_not_a_leaf(photo.label)], schedule.validation, seed=0)


def as_model(classifier: Classifier, card: Card, photos: Sequence[LabelledPhoto], schedule: Schedule) -> Model:
    """Export a trained classifier. Its dense layer answers until the first `teach`; non-leaves fit the gate."""
    validation = _sides(photos, schedule)[1]
    held = set(validation)
    accuracies = classifier.curves.get("val_accuracy")
    card = replace(
        card,
        encoder_labels=tuple(classifier.labels),
        recipe=card.recipe | asdict(schedule),
        figures={"validation accuracy": round(max(accuracies), 1)} if accuracies else {},
        extras={"curves": classifier.curves},
    )
    dense = Linear(classifier.dense.weight.detach().numpy().T.copy(), classifier.dense.bias.detach().numpy())
    encoder = export_encoder(classifier.backbone, schedule.size)
    fitting = [photo for photo in photos if photo not in held]
    return assemble(encoder, card, fitting, validation, dense=(classifier.labels, dense))


class _CrossEntropy(loop.Objective):
    def __init__(self, classifier: Classifier, bank: PhotoBank, held_out: PhotoBank | None, schedule: Schedule) -> None:
        super().__init__()
        self.classifier, self.bank, self.held_out, self.schedule = classifier, bank, held_out, schedule

    def forward(self, indices: Tensor) -> dict[str, Tensor]:
        pixels, targets = self.bank.take(indices)
        rgb = random_crops(pixels, self.schedule.size, CROP_AREA) if self.schedule.augment else as_rgb(pixels)
        logits = self.classifier(rgb.contiguous(memory_format=torch.channels_last)).float()
        accuracy = 100 * (logits.argmax(1) == targets).float().mean()
        return {"loss": functional.cross_entropy(logits, targets), "accuracy": accuracy}

    def optimisation(self, steps: int) -> tuple[Optimizer, LRScheduler]:
        schedule, warm_up = self.schedule, max(1.0, WARM_UP_SHARE * steps)
        backbone, dense = self.classifier.backbone, self.classifier.dense
        dense_rate = schedule.learning_rate * (NEW_LAYER_BOOST if backbone.pretrained else 1)
        groups = mlfa_parameter_groups(backbone, schedule.learning_rate)
        groups.append({"params": dense.parameters(), "lr": dense_rate})
        optimiser = AdamW(groups, schedule.learning_rate, weight_decay=schedule.weight_decay)
        return optimiser, LambdaLR(
            optimiser, lambda step: min(1, (step + 1) / warm_up) * schedule.decay ** (step / steps)
        )

    def validate(self, device: torch.device) -> dict[str, float]:
        if self.held_out is None:
            return {}
        answers = self.held_out.map(self.classifier, device).argmax(1).numpy()
        return {"val_accuracy": 100 * float((answers == self.held_out.targets).mean())}
