"""Which frequency channels to keep, learned by channel attention (Lin et al. 2022, sections 2.2 to 2.4)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from leafdx.nn.dct import zigzag

RANGES = ("all", "upper", "strict-upper", "luma")

# The 24 channels that suit ImageNet (Table 2, e13), for blocks of 8.
IMAGENET_CHANNELS = (*range(11), 14, 15, 20, *(plane + at for plane in (64, 128) for at in (0, 1, 2, 6, 9)))


def channel_range(among: str = "all", block_size: int = 8) -> tuple[int, ...]:
    """The channels of a named range.

    For blocks of 8, "all" has 192; "upper" has the 108 on or above the minor diagonal; "strict-upper" the 84 above
    it; and "luma" the 64 of Y.
    """
    if among not in RANGES:
        raise ValueError(f"The range is one of {', '.join(RANGES)}, not {among!r}.")
    diagonals = {"upper": block_size, "strict-upper": block_size - 1}.get(among, 2 * block_size)
    cells = zigzag(block_size) * (1 if among == "luma" else 3)
    return tuple(channel for channel, cell in enumerate(cells) if sum(cell) < diagonals)


def _mean_row(batches: Iterable[Tensor]) -> Tensor:
    """A running sum: a small tensor kept for each batch would pin that batch's freed memory in the C heap."""
    total, count = torch.zeros(()), 0
    for rows in batches:
        total, count = total + rows.float().sum(0), count + len(rows)
    if not count:
        raise ValueError("There are no batches to average over.")
    return total / count


class ChannelNorm(nn.Module):
    """Give each channel of (n, c, h, w) mean 0 and variance 1, by the statistics of the photos that `fit` saw."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels, 1, 1))
        self.register_buffer("deviation", torch.ones(channels, 1, 1))

    @torch.no_grad()
    def fit(self, batches: Iterable[Tensor]) -> ChannelNorm:
        mean, square = _mean_row(torch.stack([maps.mean((2, 3)), maps.square().mean((2, 3))], 1) for maps in batches)
        self.mean.copy_(mean[:, None, None])
        # The floor, far below one grey level, keeps an empty channel (the chroma of grey photos) from blowing up.
        self.deviation.copy_((square - mean**2).clamp(min=1e-8).sqrt()[:, None, None])
        return self

    def forward(self, maps: Tensor) -> Tensor:
        if maps.ndim != 4 or maps.shape[1] != len(self.mean):
            raise ValueError(f"Expected (n, {len(self.mean)}, h, w), got {tuple(maps.shape)}.")
        return (maps - self.mean) / self.deviation


class ChannelAttention(nn.Module):
    """Weights (n, c) in 0..1 for the channels of (n, c, h, w).

    It is squeeze-and-excitation (Hu et al. 2018); `with_peaks` makes it CBAM's channel attention (Woo et al. 2018).
    """

    def __init__(self, channels: int, reduction: int = 16, with_peaks: bool = False) -> None:
        super().__init__()
        hidden = max(channels // reduction, 4)
        last = nn.Linear(hidden, channels)
        # All channels start level, so their ranking owes nothing to the random start.
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.excite = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), last)
        self.with_peaks = with_peaks

    def forward(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.excite(maps.mean((2, 3)))
        if self.with_peaks:
            logits = logits + self.excite(maps.amax((2, 3)))
        return logits.float().sigmoid()


class FrequencySelector(nn.Module):
    """Normalise and weigh every channel of `BlockDCT`, to learn which ones a network leans on.

    Maps (n, 3 * block_size**2, h, w) to the same shape. Call `norm.fit` on the source photos, train the selector in
    front of a network, then pass what `select` returns to `BlockDCT(channels=...)`. `attention` is "se", "cbam", or any
    module from (n, c, h, w) to weights (n, c).
    """

    def __init__(self, block_size: int = 8, attention: str | nn.Module = "se") -> None:
        super().__init__()
        channels = 3 * block_size**2
        if isinstance(attention, str):
            if attention not in ("se", "cbam"):
                raise ValueError(f'The attention is "se", "cbam" or a module, not {attention!r}.')
            attention = ChannelAttention(channels, with_peaks=attention == "cbam")
        self.block_size = block_size
        self.norm = ChannelNorm(channels)
        self.attention = attention

    def forward(self, cubes: Tensor) -> Tensor:
        normalised: Tensor = self.norm(cubes)
        return normalised * self._weights(normalised)[:, :, None, None]

    @torch.no_grad()
    def importance(self, batches: Iterable[Tensor]) -> Tensor:
        """Each channel's weight (c,), averaged over batches of cubes."""
        return _mean_row(self._weights(self.norm(cubes)) for cubes in batches)

    def select(self, batches: Iterable[Tensor], top: int = 24, among: str = "all") -> tuple[int, ...]:
        """The `top` channels of a range by their `importance`, in ascending order."""
        return top_channels(self.importance(batches).tolist(), top, channel_range(among, self.block_size))

    def _weights(self, normalised: Tensor) -> Tensor:
        weights: Tensor = self.attention(normalised).flatten(1)
        if weights.shape != normalised.shape[:2]:
            raise ValueError(f"The attention must give weights {tuple(normalised.shape[:2])}: {tuple(weights.shape)}.")
        return weights


def top_channels(importance: list[float], top: int, candidates: tuple[int, ...]) -> tuple[int, ...]:
    """The `top` most important of `candidates`, in ascending order."""
    if not 1 <= top <= len(candidates):
        raise ValueError(f"Cannot keep the top {top} of {len(candidates)} channels.")
    return tuple(sorted(sorted(candidates, key=lambda channel: -importance[channel])[:top]))
