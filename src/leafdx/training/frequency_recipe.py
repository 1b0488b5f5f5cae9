"""Every choice of the frequency few-shot pipeline (Lin et al. 2022). It imports nothing heavy."""

import math
from dataclasses import dataclass

from leafdx.errors import UsageError

VARIANTS = ("s", "s+GC", "f", "f+GC", "s+f+GC")
LEAST_MAP, MOST_SIZE = 16, 2560


@dataclass(frozen=True)
class FrequencyRecipe:
    """The defaults take about an hour on two cores.

    `variant` names the domains (s, spatial; f, frequency) and whether features are calibrated (GC).
    """

    variant: str = "f+GC"

    size: int = 256  # the side that the DCT sees; the network's maps are size / block_size a side
    photo_size: int | None = None  # the side at which photos are read, if not `size`
    block_size: int = 8
    full_resolution: bool = False  # the spatial branch gets each block's pixels as channels, and not their mean

    channels: str | tuple[int, ...] = "learned"  # or "imagenet", a range to keep whole, or the numbers themselves
    top: int = 24
    among: str = "all"
    attention: str = "se"  # or "cbam", or "package.module:factory", which is called with the number of channels

    network: str = "resnet12"  # or any name of timm's
    width: int = 64  # of ResNet12's first block; each later block doubles it
    pretrained: bool = False  # start from timm's weights on the hub, at `revision`
    revision: str | None = None
    weights: str | None = None  # or from this file of them

    augmentation: str = "full"  # or "paper"
    selection_steps: int = 400
    steps: int = 2400
    batch: int = 128
    learning_rate: float = 0.1

    episodes: int = 200
    ways: int = 5
    shots: int = 5
    queries: int = 15
    episode_rate: float = 1e-3

    beta: float = 0.5
    slide: bool = True
    power: bool = True
    normalise: bool = True
    centre: bool = True
    normalise_first: bool = False

    validation: float = 0.1  # the share of leaves held out to set the head's probabilities
    seed: int = 0

    def __post_init__(self) -> None:
        size, block = self.size, self.block_size
        for is_met, otherwise in (
            (self.variant in VARIANTS, f"The variant is one of {', '.join(VARIANTS)}, not {self.variant!r}."),
            (4 <= block <= 32, f"The block size is from 4 to 32, not {block}."),
            (block and size % block == 0, f"A block of {block} px does not divide a size of {size} px."),
            (size >= LEAST_MAP * block, f"With blocks of {block} px the size is at least {LEAST_MAP * block} px."),
            (self.reading_size >= LEAST_MAP and max(size, self.reading_size) <= MOST_SIZE, _SIZES),
            (self.augmentation in ("full", "paper"), f"The augmentation is full or paper, not {self.augmentation!r}."),
            (
                self.network != "resnet12" or not (self.pretrained or self.weights),
                "Only timm's networks come pretrained.",
            ),
            (self.pretrained or not self.revision, "A revision names pretrained weights. Add --pretrained."),
            (min(self.steps, self.selection_steps, self.width, self.shots, self.queries) >= 1, _COUNTS),
            (min(self.batch, self.ways) >= 2, "A batch needs at least 2 photos, and an episode 2 ways."),
            (min(self.episodes, self.seed) >= 0, "The episodes and the seed cannot be negative."),
            (self.learning_rate > 0 and self.episode_rate > 0, "The learning rates must be above zero."),
            (math.isfinite(self.beta), "Beta must be a number."),
        ):
            if not is_met:
                raise UsageError(otherwise)

    @property
    def domains(self) -> list[str]:
        return [part for part in self.variant.split("+") if part != "GC"]

    @property
    def calibrated(self) -> bool:
        return self.variant.endswith("GC")

    @property
    def reading_size(self) -> int:
        return self.size if self.photo_size is None else self.photo_size


_SIZES = f"The size and the photo size are from {LEAST_MAP} to {MOST_SIZE} px."
_COUNTS = "The steps, selection steps, width, shots and queries must each be at least 1."
