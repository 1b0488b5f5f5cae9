"""The loss that makes a pooling look at lesions rather than at the species."""

from collections.abc import Hashable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.photos import label_key, split_label

SCALE = 12.0


class WithinCropLoss(nn.Module):
    """Cross-entropy of a cosine classifier among the classes of the photo's own crop, plus `among_all` of it among all.

    A class's weight is its own vector plus one that every crop shares for that condition.
    """

    def __init__(self, labels: Sequence[str], width: int, among_all: float = 0.3) -> None:
        super().__init__()
        self.among_all = among_all
        crops, conditions = zip(*map(split_label, labels), strict=True)
        crop_numbers = _numbers(crops)
        self.other_crop = nn.Buffer(crop_numbers[:, None] != crop_numbers, persistent=False)
        kinds = ["rust" if "rust" in condition.split() else label_key(condition) for condition in conditions]
        self.condition = nn.Buffer(_numbers(kinds), persistent=False)
        self.own = nn.Parameter(0.02 * torch.randn(len(labels), width))
        self.shared = nn.Parameter(0.02 * torch.randn(len(set(kinds)), width))

    def logits(self, lesions: Tensor) -> Tensor:
        """Maps unit vectors (n, width) to (n, labels)."""
        return SCALE * (lesions @ functional.normalize(self.own + self.shared[self.condition]).T).float()

    def forward(self, lesions: Tensor, targets: Tensor) -> Tensor:
        logits = self.logits(lesions)
        within_crop = functional.cross_entropy(logits.masked_fill(self.other_crop[targets], -1e4), targets)
        return within_crop + self.among_all * functional.cross_entropy(logits, targets)


class TeamLoss(nn.Module):
    """Each team of a pooling must name the class on its own, through layers that are then thrown away.

    Those layers take up what is particular to the training classes, so the pooling keeps more that serves a new crop.
    """

    def __init__(self, labels: Sequence[str], teams: int, width: int) -> None:
        super().__init__()
        self.projectors = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, 2 * width), nn.BatchNorm1d(2 * width), nn.ReLU(), nn.Linear(2 * width, width)
            )
            for _ in range(teams)
        )
        self.losses = nn.ModuleList(WithinCropLoss(labels, width, among_all=1.0) for _ in range(teams))

    def forward(self, lesions: Tensor, targets: Tensor) -> Tensor:
        parts = zip(lesions.chunk(len(self.losses), dim=1), self.projectors, self.losses, strict=True)
        return torch.stack([loss(functional.normalize(layers(own)), targets) for own, layers, loss in parts]).mean()


def _numbers(names: Sequence[Hashable]) -> Tensor:
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return torch.tensor([numbers[name] for name in names])
