"""The default family: a frozen DINOv2-S under lesion-attention pooling."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from leafdx.model import Encoder, Model
from leafdx.model.fitting import fit_head
from leafdx.model.hub import HubTensors
from leafdx.nn.lesion import LesionEncoder, LesionPooling
from leafdx.nn.vit import MergingViT
from leafdx.photos import LabelledPhoto
from leafdx.training import loop
from leafdx.training.default_photos import spoilt_lots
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
from leafdx.training.lesion_loss import TeamLoss
from leafdx.training.lesion_views import Views, by_source
from leafdx.training.run import Run, stage_name
from leafdx.training.sampling import at_most
from leafdx.training.slim import in_bytes, without_tensors
from leafdx.training.token_bank import Lot, Reader, TokenBank

DINOV2_S = HubTensors(
    "timm/vit_small_patch14_dinov2.lvd142m",
    "4610ca143709d58a633b6397a74412c2c3842454",
    "model.safetensors",
    "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
)


@dataclass(frozen=True)
class DefaultRecipe:
    views: Views = field(default_factory=lambda: Views(faults=1.0))
    photos_a_source: int = 300  # that are read as they are
    turns: int = 5  # of spoilt views
    taps: tuple[int, ...] = (2, 5, 8, 11)
    merges: tuple[tuple[int, int], ...] = ((5, 128), (9, 64))
    teams: int = TEAMS
    dropout: float = 0.4
    kept: int = 32  # how many of a photo's groups a step sees
    steps: int = 2000
    batch: int = 64
    rate: float = 2e-3
    seed: int = 0


def train_default(photos: Sequence[LabelledPhoto], recipe: DefaultRecipe, run: Run) -> Model | None:
    """Read the photos, train the pooling and fit the head. Of several processes, only the main one returns a model."""
    sources, size, tensors = Sources(photos), recipe.views.size, load_file(DINOV2_S.fetch())
    transformer = MergingViT(tensors, size, recipe.taps, dict(recipe.merges))
    backbone = nn.Sequential(Normalise(), transformer)
    read = Reader(backbone, repr((DINOV2_S.sha256, recipe.taps, recipe.merges)), size, run.photo_cache)
    plain = [Lot(at_most(group, recipe.photos_a_source)) for group in sources.fitting]
    spoilt = [lot for turn in range(recipe.turns) for lot in spoilt_lots(sources.fitting, recipe.views, turn)]
    bank = TokenBank(track(plain + spoilt, "reading", console=Console(stderr=True), disable=not run.progress), read)

    torch.manual_seed(recipe.seed)
    objective = _Pooling(bank, transformer.width * len(recipe.taps), recipe)
    sampler, name = by_source(bank.photos, recipe.batch), stage_name("default", recipe, photos)
    loop.fit(objective, sampler, run, name, steps=recipe.steps, seed=recipe.seed, clip=2.0)
    if not run.is_main:
        return None

    network = objective.network
    fitted = bank.lessons(network)
    typical = fitted.where(np.arange(len(fitted)) < len(TokenBank(plain, read)))
    validation = TokenBank([Lot(group) for group in sources.validation], read)
    held_out = validation.lessons(network) if len(validation) else typical
    head = fit_head(HEAD, typical, fitted, held_out, None, fit_logistic)

    network.backbone = backbone
    frozen = {f"frozen.{MergingViT.slot(name)}": name for name in tensors}
    graph, inputs = without_tensors(export_encoder(network, size, fold=False).graph, frozen)
    encoder = Encoder(in_bytes(graph), size, replace(DINOV2_S, inputs=inputs), int8=True)
    description = "DINOv2-S (Meta AI, Apache-2.0) with lesion-attention pooling."
    card = sources.card("default", description, asdict(recipe), len({p for lot in plain + spoilt for p in lot.photos}))
    return Model(card, encoder, head, np.union1d(fitted.fingerprints, held_out.fingerprints))


class _Pooling(loop.Objective):
    """Tell a crop's conditions apart from stored tokens. The class token is left to name the species."""

    def __init__(self, bank: TokenBank, channels: int, recipe: DefaultRecipe) -> None:
        super().__init__()
        self.recipe, self.bank, width = recipe, bank, LESIONS // recipe.teams
        labels, targets = np.unique([photo.label for photo in bank.photos], return_inverse=True)
        self.targets = nn.Buffer(torch.from_numpy(targets), persistent=False)
        pooling = LesionPooling(channels, recipe.teams, width, recipe.dropout)
        # What all leaves share would make any two look alike, so the class token is standardised.
        species = nn.BatchNorm1d(SPECIES, momentum=0.02, affine=False)
        self.network = LesionEncoder(nn.Identity(), pooling, species, SPECIES_LENGTH)
        self.classes = TeamLoss(labels.tolist(), recipe.teams, width)

    def forward(self, indices: Tensor) -> dict[str, Tensor]:
        summary, groups, areas = self.bank.take(indices)
        kept = torch.randperm(groups.shape[1], device=indices.device)[: self.recipe.kept]
        lesions, _ = self.network.vectors(summary, groups[:, kept], areas[:, kept])
        return {"loss": self.classes(lesions, self.targets[indices])}

    def optimisation(self, steps: int) -> tuple[Optimizer, LRScheduler]:
        return one_cycle([(self.parameters(), self.recipe.rate)], steps)
