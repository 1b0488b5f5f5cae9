"""Multiple low-frequency attention (Li et al. 2023, section 2.2.3)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.nn.dct import dct_basis

# With one or two hidden units, the ReLU often shuts them all, and the attention never learns.
FEWEST_HIDDEN_UNITS = 8
_INPUTS_AT_FULL_RATE = 16


class MLFA(nn.Module):
    """Weigh each patch of each channel by what its lowest frequencies hold (equation 13 and figure 4b).

    Maps (n, channels, height, width) to the same shape. `size` is the map's side, or its (height, width): each patch
    has weights of its own, so it is fixed. `frequencies` is the paper's P. Where `patch_size` does not divide a side,
    the last patches are filled by repeating the edge. To train it with Adam, see `mlfa_parameter_groups`.
    """

    basis: Tensor

    def __init__(
        self,
        channels: int,
        size: int | tuple[int, int],
        patch_size: int = 16,
        frequencies: int = 5,
        reduction: int = 16,
    ) -> None:
        super().__init__()
        height, width = (size, size) if isinstance(size, int) else size
        if min(channels, height, width, patch_size, reduction) < 1:
            raise ValueError("channels, size, patch_size and reduction must all be at least 1.")
        if not 1 <= frequencies <= patch_size:
            raise ValueError(f"A patch of {patch_size} has 1 to {patch_size} frequencies a side, not {frequencies}.")
        self.shape = (channels, height, width)
        self.patch_size = patch_size
        self.grid = (-(-height // patch_size), -(-width // patch_size))
        count = channels * self.grid[0] * self.grid[1]
        hidden = max(count // reduction, FEWEST_HIDDEN_UNITS)
        self.register_buffer("basis", dct_basis(patch_size, frequencies))
        # A P x P convolution of a P x P input is one weighted sum, so the depthwise layer is only its kernels.
        self.depthwise = nn.Parameter(torch.empty(count, frequencies, frequencies))
        nn.init.uniform_(self.depthwise, -1 / frequencies, 1 / frequencies)
        self.mlp = nn.Sequential(nn.Linear(count, hidden, bias=False), nn.ReLU(), nn.Linear(hidden, count, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        strips = self._strips(x)
        lanes = self._lanes(strips)
        weights = _interleaved(self._weights(strips).repeat_interleave(self.patch_size, dim=3), lanes)
        weigh = _Weigh.apply if self.training and x.device.type == "cpu" else _Weigh.forward
        weighed: Tensor = weigh(strips, weights)
        return _apart(weighed.flatten(2, 3), lanes)[..., : self.shape[1], : self.shape[2]]

    def low_frequencies(self, x: Tensor) -> Tensor:
        """The top-left P x P of each patch's DCT: (n, channels, rows, columns, P, P)."""
        return self._low_frequencies(self._strips(x))

    def patch_weights(self, x: Tensor) -> Tensor:
        """What each patch of each channel is multiplied by, between 0 and 1: (n, channels, rows, columns)."""
        return self._weights(self._strips(x))

    def _strips(self, x: Tensor) -> Tensor:
        """Each row of patches as one matrix, (n, channels / lanes, rows, patch_size, width x lanes).

        The lanes are the channels that lie side by side in memory: all or one. So neither layout needs a copy, which
        would take a third of the time that a CPU needs to train MLFAnet.
        """
        if tuple(x.shape[1:]) != self.shape:
            raise ValueError(f"This MLFA takes (n, {', '.join(map(str, self.shape))}), not {tuple(x.shape)}.")
        lanes = self.shape[0] if x.stride(1) == 1 and not torch.compiler.is_exporting() else 1  # ONNX has no layouts.
        below, beside = (-side % self.patch_size for side in self.shape[1:])
        if below or beside:
            x = functional.pad(x, (0, beside, 0, below), mode="replicate")
        return torch.unflatten(_interleaved(x, lanes), 2, (self.grid[0], self.patch_size))

    def _lanes(self, strips: Tensor) -> int:
        return self.shape[0] // strips.shape[1]

    def _low_frequencies(self, strips: Tensor) -> Tensor:
        down = torch.unflatten(self.basis @ strips, 4, (self.grid[1], self.patch_size, -1))
        if self._lanes(strips) == 1:
            return (down.squeeze(6) @ self.basis.T).transpose(3, 4)
        return (self.basis @ down).squeeze(1).movedim(5, 1).transpose(3, 4)

    def _weights(self, strips: Tensor) -> Tensor:
        kernels = self.depthwise.unflatten(0, (-1, *self.grid))
        pooled = (self._low_frequencies(strips) * kernels).sum((4, 5))
        return torch.sigmoid(self.mlp(pooled.flatten(1))).reshape(pooled.shape)


def mlfa_parameter_groups(network: nn.Module, rate: float) -> list[dict[str, Any]]:
    """Groups for Adam or AdamW: `network` at `rate`, then the first dense layer of each MLFA in it at a lower one.

    Adam moves every weight by about the rate, and that layer's inputs keep their signs from photo to photo. So the
    moves add up over its inputs, and at the full rate a few steps shut most hidden units for good.
    """
    firsts = [block.get_parameter("mlp.0.weight") for block in network.modules() if isinstance(block, MLFA)]
    slowed = {weight: rate * min(1, _INPUTS_AT_FULL_RATE / weight.shape[1]) for weight in firsts}
    rest = [parameter for parameter in network.parameters() if parameter not in slowed]
    return [{"params": rest, "lr": rate}, *({"params": [weight], "lr": lower} for weight, lower in slowed.items())]


def _interleaved(x: Tensor, lanes: int) -> Tensor:
    """From (n, channels, height, width) to (n, channels / lanes, height, width x lanes)."""
    return x if lanes == 1 else x.movedim(1, 3).flatten(2).unsqueeze(1)


def _apart(x: Tensor, lanes: int) -> Tensor:
    """The inverse of `_interleaved`."""
    return x if lanes == 1 else torch.unflatten(x.squeeze(1), 2, (-1, lanes)).movedim(3, 1)


class _Weigh(torch.autograd.Function):
    """Strips times their weights. Autograd's own gradient fills one more whole map, a fifth of a CPU's time here."""

    generate_vmap_rule = True

    @staticmethod
    def forward(strips: Tensor, weights: Tensor) -> Tensor:
        return strips * weights.unsqueeze(3)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        strips, weights = ctx.saved_tensors
        total = torch.zeros_like(weights)
        for gradient_line, line in zip(upstream.unbind(3), strips.unbind(3), strict=True):
            total = torch.addcmul(total, gradient_line, line)
        return upstream * weights.unsqueeze(3), total
