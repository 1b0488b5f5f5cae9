"""What each stage of the frequency pipeline minimises. The schedules follow meta-baseline (Chen et al. 2021)."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import SGD, Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from leafdx.nn import FrequencySelector
from leafdx.training.bank import PhotoBank, as_rgb
from leafdx.training.crops import random_crops
from leafdx.training.frequency_network import Branch, FrequencyEncoder, centre_view
from leafdx.training.frequency_recipe import FrequencyRecipe
from leafdx.training.loop import Objective

_MOMENTUM, _WEIGHT_DECAY, _WARM_UP, _FIRST_TEMPERATURE = 0.9, 5e-4, 0.05, 10.0
_VIEWS_AT_ONCE = 8


def training_maps(branches: Sequence[Branch], pixels: Tensor, recipe: FrequencyRecipe, spatial: bool) -> list[Tensor]:
    """What each branch's front makes of one random view of each uint8 photo."""
    # A few views at a time stay in a CPU's cache, where a whole batch of them would be 100 MB of fresh memory.
    pieces = pixels.split(_VIEWS_AT_ONCE) if pixels.device.type == "cpu" else [pixels]
    views = (_training_views(piece, recipe, spatial) for piece in pieces)
    return [
        torch.cat(maps) for maps in zip(*([branch.front(rgb) for branch in branches] for rgb in views), strict=True)
    ]


def _training_views(pixels: Tensor, recipe: FrequencyRecipe, spatial: bool) -> Tensor:
    """From uint8 photos to RGB views of the recipe's size. Only the paper's augmentation differs between domains."""
    if recipe.augmentation == "full":
        return random_crops(pixels, recipe.size, area=(0.4, 1.0))
    if spatial:
        return random_crops(pixels, recipe.size, area=(0.08, 1.0), turns=False)
    return centre_view(as_rgb(pixels), recipe.size)


class WholeClass(Objective):
    """Pre-training: one branch and a dense layer over all the source classes."""

    def __init__(self, branch: Branch, bank: PhotoBank, recipe: FrequencyRecipe, spatial: bool = False) -> None:
        super().__init__()
        self.branch, self.bank, self.recipe, self.spatial = branch, bank, recipe, spatial
        with torch.no_grad():
            width = branch.eval()(torch.zeros(1, 3, recipe.size, recipe.size)).shape[1]
        self.dense = nn.Linear(width, len(bank.labels))

    def prepare(self, device: torch.device) -> None:
        self.branch.fit_norm(self._plain_views(device))

    def forward(self, indices: Tensor) -> dict[str, Tensor]:
        pixels, targets = self.bank.take(indices)
        (maps,) = training_maps([self.branch], pixels, self.recipe, self.spatial)
        logits = self.dense(self.branch.embed(maps))
        accuracy = 100 * (logits.argmax(1) == targets).float().mean()
        return {"loss": F.cross_entropy(logits.float(), targets), "accuracy": accuracy}

    def optimisation(self, steps: int) -> tuple[Optimizer, LRScheduler]:
        def share(step: int) -> float:
            return min(1, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

        optimiser = SGD(self.parameters(), self.recipe.learning_rate, _MOMENTUM, weight_decay=_WEIGHT_DECAY)
        return optimiser, LambdaLR(optimiser, share)

    def _plain_views(self, device: torch.device) -> Iterator[Tensor]:
        return (
            centre_view(rgb, self.recipe.size)
            for rgb in self.bank.batches(device, _VIEWS_AT_ONCE if device.type == "cpu" else 64)
        )


class Selection(WholeClass):
    """The same behind channel attention, whose mean weights over the source photos end up in `importance`."""

    importance: Tensor

    def __init__(self, branch: Branch, bank: PhotoBank, recipe: FrequencyRecipe) -> None:
        super().__init__(branch, bank, recipe)
        self.register_buffer("importance", torch.zeros(3 * recipe.block_size**2))

    def conclude(self, device: torch.device) -> None:
        assert isinstance(self.branch.norm, FrequencySelector)
        self.importance.copy_(self.branch.norm.importance(map(self.branch.front, self._plain_views(device))))


class Episodes(Objective):
    """The episodic stage (equations 2 to 4): the cosine from each query to each centroid, both calibrated."""

    def __init__(
        self, encoder: FrequencyEncoder, calibrator: nn.Module, bank: PhotoBank, recipe: FrequencyRecipe
    ) -> None:
        super().__init__()
        self.encoder, self.calibrator, self.bank, self.recipe = encoder, calibrator, bank, recipe
        self.temperature = nn.Parameter(torch.tensor(_FIRST_TEMPERATURE))

    def train(self, mode: bool = True) -> Self:
        # An episode holds only a few classes, so its batch statistics would mislead: keep those of pre-training.
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, indices: Tensor) -> dict[str, Tensor]:
        branches = [branch for branch in self.encoder.modules() if isinstance(branch, Branch)]
        maps = training_maps(branches, self.bank.take(indices)[0], self.recipe, spatial=self.recipe.domains == ["s"])
        embeddings = torch.cat(list(map(Branch.embed, branches, maps, strict=True)), dim=1)
        embeddings = embeddings.float().unflatten(0, (self.recipe.ways, -1))
        with torch.autocast(indices.device.type, enabled=False):
            return {"loss": self.loss(embeddings[:, : self.recipe.shots], embeddings[:, self.recipe.shots :])}

    def loss(self, support: Tensor, queries: Tensor) -> Tensor:
        """From the embeddings of the support (ways, shots, d) and of the queries (ways, queries, d)."""
        centroids, asked = (F.normalize(self.calibrator(rows)) for rows in (support.mean(1), queries.flatten(0, 1)))
        truth = torch.arange(len(asked), device=asked.device) // queries.shape[1]
        return F.cross_entropy(self.temperature * asked @ centroids.T, truth)

    def optimisation(self, steps: int) -> tuple[Optimizer, LRScheduler]:
        optimiser = SGD(self.parameters(), self.recipe.episode_rate, _MOMENTUM, weight_decay=_WEIGHT_DECAY)
        return optimiser, LambdaLR(optimiser, lambda step: 1.0)
