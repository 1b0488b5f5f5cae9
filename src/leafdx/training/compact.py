"""The compact family: a small CNN that learns to give the default encoder's embeddings."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from operator import add

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from leafdx.errors import UsageError
from leafdx.model import Encoder, Model, assemble
from leafdx.model.hub import HubTensors
from leafdx.model.lessons import Lessons
from leafdx.model.teaching import study
from leafdx.nn.lesion import ConvTokens, LesionEncoder, LesionPooling
from leafdx.parallel import ordered_map
from leafdx.photos import LabelledPhoto, label_key
from leafdx.photos.twins import fingerprint
from leafdx.training import loop
from leafdx.training.bank import PhotoBank, as_pixels
from leafdx.training.export import Normalise, export_encoder
from leafdx.training.lesion_family import (
    HEAD,
    LESIONS,
    SPECIES,
    SPECIES_LENGTH,
    TEAMS,
    Sources,
    fit_logistic,
    one_cycle,
)
from leafdx.training.lesion_loss import WithinCropLoss
from leafdx.training.lesion_views import Viewer, Views, by_source
from leafdx.training.run import Run, stage_name
from leafdx.training.sampling import at_most
from leafdx.training.slim import in_bytes

NETWORK = "mobilenetv3_large_100"
STARTING_WEIGHTS = HubTensors(
    "timm/mobilenetv3_large_100.ra_in1k",
    "96f46a1c52932f27492dff66c72378eb99b443a7",
    "model.safetensors",
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
)


@dataclass(frozen=True)
class CompactRecipe:
    views: Views = field(default_factory=lambda: Views(size=192, restaged=0.2, faults=0.45))
    smaller: tuple[int, ...] = (128, 128, 160)  # sizes that come first, each for as many steps as the full one
    photos_a_source: int = 300  # that the teacher embeds, and that the head is fitted on
    steps: int = 4400
    batch: int = 48
    backbone_rate: float = 1e-3
    pooling_rate: float = 2e-3
    imitation: float = 2.0  # the weight of matching the teacher, beside that of naming the class
    seed: int = 0


def train_compact(photos: Sequence[LabelledPhoto], teacher: Model, recipe: CompactRecipe, run: Run) -> Model | None:
    """Distil `teacher`, export, and fit the head. Of several processes, only the main one returns a model."""
    _check(teacher, photos)
    sources, size = Sources(photos), recipe.views.size
    fitting = [photo for group in sources.fitting for photo in group]
    bank = PhotoBank(fitting, recipe.views.reading_size, run.photo_cache)
    readable = set(bank.photos)
    sample = [p for group in sources.fitting for p in at_most(group, recipe.photos_a_source) if p in readable]
    torch.manual_seed(recipe.seed)
    objective = _Distillation(bank, sample, teacher, recipe)
    name = stage_name("compact", (recipe, teacher.encoder.identity), bank.photos)
    loop.fit(objective, by_source(bank.photos, recipe.batch), run, name, steps=recipe.steps, seed=recipe.seed, clip=2.0)
    if not run.is_main:
        return None
    encoder = Encoder(in_bytes(export_encoder(objective.network, size).graph), size)
    description = "MobileNetV3-L (timm's ImageNet weights, Apache-2.0), distilled from a default encoder."
    card = sources.card("compact", description, asdict(recipe), len(bank))
    validation = [photo for group in sources.validation for photo in group]
    views = _spoilt(encoder, bank, set(sample[::4]))
    model = assemble(encoder, card, sample, validation, HEAD, fit=fit_logistic, views=views)
    trained_on = np.fromiter(ordered_map(fingerprint, bank.pixels), np.uint64)
    return replace(model, fitted_on=np.union1d(model.fitted_on, trained_on))


def _spoilt(encoder: Encoder, bank: PhotoBank, chosen: Collection[LabelledPhoto]) -> Lessons:
    """A badly taken view of each chosen photo."""
    viewer = Viewer(bank, Views(encoder.size, faults=1.2))
    rows = torch.tensor([row for row, photo in enumerate(bank.photos) if photo in chosen])
    torch.manual_seed(0)
    parts = []
    for batch in rows[torch.randperm(len(rows))].split(48):
        views, targets = viewer(batch)
        pairs = [(bank.labels[target], view) for target, view in zip(targets, as_pixels(views), strict=True)]
        parts.append(study(encoder, pairs)[0])
    return reduce(add, parts)


def _check(teacher: Model, photos: Sequence[LabelledPhoto]) -> None:
    if teacher.head.width != LESIONS + SPECIES or teacher.head.recipe.species != HEAD.species:
        raise UsageError("The teacher must be a model of the default family.")
    ours = {label_key(photo.label) for photo in photos}
    if extra := [label for label in teacher.card.encoder_labels if label_key(label) not in ours]:
        raise UsageError(
            f"The teacher was trained on {extra[0]}, which these photos leave out, and would pass it on. "
            "Run 'leafdx train default' on the same photos, and name its output with --teacher."
        )


class _Distillation(loop.Objective):
    """Name the class of a spoilt view, and give the embedding that the teacher gives the clean photo.

    The teacher is far slower than the student, so it embeds a sample of each source, once.
    """

    def __init__(self, bank: PhotoBank, sample: Sequence[LabelledPhoto], teacher: Model, recipe: CompactRecipe) -> None:
        super().__init__()
        self.recipe, self.bank, self.sample, self.teacher = recipe, bank, sample, teacher
        self.viewers = [Viewer(bank, replace(recipe.views, size=size)) for size in (*recipe.smaller, recipe.views.size)]
        network = timm.create_model(NETWORK)
        network.load_state_dict(load_file(STARTING_WEIGHTS.fetch()))
        width = int(network.num_features)  # type: ignore[arg-type]
        network.conv_head = network.classifier = nn.Identity()
        backbone = nn.Sequential(Normalise(), ConvTokens(network))
        pooling = LesionPooling(width, TEAMS, LESIONS // TEAMS, dropout=0.1)
        species = nn.Sequential(nn.BatchNorm1d(width, affine=False), nn.Linear(width, SPECIES))
        self.network = LesionEncoder(backbone, pooling, species, SPECIES_LENGTH)
        self.network.to(memory_format=torch.channels_last)
        self.classes = WithinCropLoss(bank.labels, LESIONS)
        self.wanted: Tensor | None = None

    def _ask_teacher(self) -> Tensor:
        """An embedding for each photo of the bank: the teacher's, or zeros."""
        rows = {photo: row for row, photo in enumerate(self.bank.photos)}
        wanted = torch.zeros(len(self.bank), LESIONS + SPECIES)
        embeddings = self.teacher.embed([photo.file for photo in self.sample])
        wanted[[rows[photo] for photo in self.sample]] = torch.from_numpy(embeddings)
        return wanted

    def forward(self, indices: Tensor) -> dict[str, Tensor]:
        if self.wanted is None:
            self.wanted = self._ask_teacher().to(indices.device)
        views, targets = self.viewers[self.step * len(self.viewers) // self.recipe.steps](indices)
        tokens = self.network.backbone(views.contiguous(memory_format=torch.channels_last))
        lesions, species = self.network.vectors(tokens.summary, tokens.groups, tokens.areas)
        naming, wanted = self.classes(lesions, targets), self.wanted[indices]
        pairs = zip(wanted.split([LESIONS, SPECIES], dim=1), (lesions, species), strict=True)
        gaps = torch.stack([1 - functional.cosine_similarity(theirs, ours) for theirs, ours in pairs]).sum(dim=0)
        embedded = wanted.any(dim=1)
        gap = (gaps * embedded).sum() / embedded.sum().clamp_min(1)
        return {"loss": naming + self.recipe.imitation * gap, "naming": naming, "gap": gap}

    def optimisation(self, steps: int) -> tuple[Optimizer, LRScheduler]:
        new = nn.ModuleList([self.network.pooling, self.network.species, self.classes]).parameters()
        pretrained = self.network.backbone.parameters()
        rates = [(pretrained, self.recipe.backbone_rate), (new, self.recipe.pooling_rate)]
        return one_cycle(rates, steps)
