"""The photos of the default and compact families: which are drawn, and how each is shown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leafdx.photos import LabelledPhoto, is_healthy, is_not_a_leaf
from leafdx.training.bank import PhotoBank, as_rgb
from leafdx.training.degrade import defocus, degrade
from leafdx.training.sampling import Sampler, weighted
from leafdx.training.views import reframe, relight, restage


@dataclass(frozen=True)
class Views:
    size: int = 224
    restaged: float = 0.25  # the share of photos that get another background, and are seen from farther away
    faults: float = 0.4  # how many faults of `degrade` a photo gets on average

    @property
    def reading_size(self) -> int:
        """The side at which photos are decoded, which leaves room to crop a view."""
        return self.size * 8 // 7


def source(photo: LabelledPhoto) -> tuple[str, str]:
    """A class as one folder has it. Its laboratory and its field photos are two sources."""
    return photo.label, str(photo.file.parent)


def by_source(photos: Sequence[LabelledPhoto], batch: int) -> Sampler:
    """Draw small sources almost as often as large ones, so that a few field photos count beside a laboratory's many."""
    counts = Counter(map(source, photos))
    return weighted([counts[source(photo)] ** -0.85 for photo in photos], batch)


class Viewer:
    """Maps a batch of indices to a fresh view of each photo, RGB 0..1 (n, 3, size, size), and their targets."""

    def __init__(self, bank: PhotoBank, views: Views) -> None:
        self.bank, self.views = bank, views
        # A background must not show a disease. Non-leaves and healthy leaves are drawn about equally often.
        kinds = np.array([[is_not_a_leaf(label), is_healthy(label)] for label in bank.labels])[bank.targets]
        self.scenery = torch.tensor((kinds / np.maximum(kinds.sum(axis=0), 1)).sum(axis=1) + 1e-9, dtype=torch.float32)

    def __call__(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        pixels, targets = self.bank.take(indices)
        size, restaged = self.views.size, int(len(indices) * self.views.restaged)
        with torch.autocast(indices.device.type, enabled=False):
            photos = as_rgb(pixels)
            framed = reframe(photos, size)
            if restaged:
                self.scenery = self.scenery.to(indices.device)
                behind = as_rgb(self.bank.take(self.scenery.multinomial(restaged, replacement=True))[0])
                framed[:restaged] = restage(photos[:restaged], defocus(reframe(behind, size, closest=0.3)).clamp(0, 1))
            return degrade(relight(framed), self.views.faults), targets
